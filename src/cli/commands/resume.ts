/** `resume`, `check` and `repair`: the commands that carry stored work on. */
import type { LeftUndone } from '../../client/connect.js';
import { locate, type Located, locateOrNight, locateTable } from '../../client/locate.js';
import { LonghaulError, messageOf } from '../../core/errors.js';
import { lacksWorker } from '../../core/job/result.js';
import type {
  BatchHandle,
  BatchResult,
  Longhaul,
  Overview,
  ResumeOptions,
  RunHandle,
  RunResult,
} from '../../index.js';
import { EXIT, exitCodeOf } from '../exit-codes.js';
import { asItWasStarted, assertFlagsFit, type ResumeFlags } from '../resuming.js';
import { handleOf, nowFollowing, withSession } from '../session.js';
import { print, printJson, say, warn } from '../terminal.js';
import { batchLine, followBatch } from '../views/batch.js';
import { finishIfStored } from '../views/detach.js';
import { callOwedWebhook } from '../views/owed-webhook.js';
import { describeEnding, followRun, printAnswer } from '../views/run.js';

export async function resume(id: string | undefined, flags: ResumeFlags): Promise<number> {
  if ((id === undefined) === (flags.all === undefined))
    throw new LonghaulError('Give either an id or --all. `longhaul ls` lists the ids.');
  const found = id === undefined ? undefined : await locate(id);
  if (flags.wrapUp && found?.kind !== 'run')
    throw new LonghaulError(
      "--wrap-up writes up one run. Give its id, which `longhaul show` lists for a batch's jobs.",
    );
  return found ? carryOn(found, flags, (handle, options) => handle.resume(options)) : resumeAll(flags);
}

export async function check(name: string, flags: ResumeFlags & { model?: string }): Promise<number> {
  const { model } = flags;
  return carryOn(await locateOrNight(name), flags, (handle, options) => handle.check({ ...options, model }));
}

export async function repair(name: string, flags: ResumeFlags & { column?: string[] }): Promise<number> {
  const { column: columns } = flags;
  return carryOn(await locateTable(name), flags, (handle, options) => handle.repair({ ...options, columns }));
}

/** Lets `start` begin a new execution of a run or a batch, and follows it. */
function carryOn(
  found: Located,
  flags: ResumeFlags,
  start: (handle: RunHandle | BatchHandle, options: ResumeOptions) => Promise<void>,
): Promise<number> {
  assertFlagsFit(found, flags);
  return asItWasStarted(found, flags, async ({ longhaul, options, out }) => {
    if (found.kind === 'run') {
      const handle = await longhaul.getRun(found.id);
      await start(handle, options);
      return followRun(longhaul, handle, { ...flags, out });
    }
    const handle = await longhaul.getBatch(found.id);
    await start(handle, options);
    return followBatch(handle, { ...flags, out });
  });
}

/** `resume --all`. Each run or batch gets its own worker, because they may need different tools. */
async function resumeAll(flags: ResumeFlags): Promise<number> {
  const { interrupted, written } = await withSession({ standing: true }, async (longhaul) => {
    const all = await longhaul.list();
    const left = await longhaul.leftUndone(all);
    const written: ({ id: string }[] | 'error')[] = [];
    // Oldest first, so that a folder which several share ends up with the newest.
    for (const each of left.toReversed())
      written.push(await deliver(longhaul, each).catch(reportErrorOf(each)));
    const lists = left.filter(({ undone }) => undone.includes('table'));
    return { interrupted: [...(await withoutEdited(longhaul, toResume(all))), ...lists], written };
  });
  if (interrupted.length + written.length === 0) say('Nothing is interrupted.');

  const results = await Promise.all(
    interrupted.map((overview) => resumeQuietly(overview, flags).catch(reportErrorOf(overview))),
  );
  results.unshift(...written);
  const resumed = results.filter((result) => result !== 'error').flat();
  const ended = resumed.filter((result) => 'costUsd' in result);
  if (flags.json) printJson(resumed);
  if (results.includes('error')) return EXIT.failed;
  return ended.every((result) => exitCodeOf(result) === EXIT.ok) ? EXIT.ok : EXIT.unfinished;
}

function reportErrorOf({ id }: Overview): (error: unknown) => 'error' {
  return (error) => {
    warn(`error: ${id}: ${messageOf(error)}`);
    return 'error';
  };
}

/** For work that was killed just after its result. It is not resumed, since it may have stopped for a reason. */
async function deliver(longhaul: Longhaul, ended: LeftUndone): Promise<{ id: string }[]> {
  const { id, status, undone } = ended;
  const opening = `${id} had ended (${status}) without`;
  const page = undone.includes('folder') ? await longhaul.writeOwedFolder(ended) : undefined;
  if (page !== undefined) say(`${opening} its files. Report: ${page}`);
  else if (undone.includes('folder'))
    warn(
      `${opening} its files, and a later batch has its folder. To write them elsewhere: longhaul report ${id}`,
    );
  if (undone.includes('webhook')) await callOwedWebhook(await longhaul.getRun(id), page);
  // A list is resumed for its table, and gives its result then.
  return undone.includes('table') ? [] : [{ id }];
}

/** The runs and batches to resume. A job of a batch is resumed only through its batch, so that the budget applies. */
function toResume(all: Overview[]): Overview[] {
  const byId = new Map(all.map((overview) => [overview.id, overview]));
  const owners = all
    .filter(({ status, tasks }) => lacksWorker(tasks ?? status))
    .flatMap((overview) => {
      const batch = byId.get(overview.batch ?? '');
      if (!batch || lacksWorker(batch.status) || batch.status === 'incomplete') return batch ?? overview;
      if (batch.status !== 'running')
        warn(
          `${overview.id} is left as it is, because its batch is ${batch.status}. To continue: longhaul resume ${batch.id}`,
        );
      return [];
    });
  return [...new Set(owners)];
}

/** Leaves out batches whose file was edited and run again. Resuming one would buy its jobs a second time. */
async function withoutEdited(longhaul: Longhaul, overviews: Overview[]): Promise<Overview[]> {
  const kept: Overview[] = [];
  for (const overview of overviews) {
    const { id, kind } = overview;
    const successor = kind === 'batch' ? await longhaul.successorOf(id) : undefined;
    if (successor === undefined) kept.push(overview);
    else
      warn(
        `${id} is left as it is, because its file was edited and run as ${successor}. To close it: longhaul cancel ${id}`,
      );
  }
  return kept;
}

/** Returns its result, and for a list its table's too. Detached work, and work on a standing queue, gives only its id. */
async function resumeQuietly(
  { id, kind }: Overview,
  flags: ResumeFlags,
): Promise<(RunResult | BatchResult | { id: string })[]> {
  return asItWasStarted(await locate(id), flags, async ({ longhaul, options, out, isStanding }) => {
    const handle = await handleOf(longhaul, { id, kind });
    await handle.resume(options);
    if (isStanding || flags.detach) {
      if (!isStanding) await finishIfStored(handle, out);
      if (!flags.json) print(id);
      say(`To collect the result: longhaul wait ${id}`);
      return [{ id }];
    }
    nowFollowing(id);
    const list = 'table' in handle ? handle.table : undefined;
    const ending = list?.searched() ?? handle.result();
    if (out !== undefined) say(`Report: ${(await handle.deliver(out, ending)).page}`);
    await ending;
    const table = await list?.start();
    if (table && out !== undefined) await table.deliver(out, table.ended());
    const filled = await table?.result();
    if (filled) say(batchLine(filled));
    const result = await (list?.searched() ?? ending);
    if ('jobs' in result) {
      say(batchLine(result));
    } else {
      if (!flags.json && result.status === 'completed') print(`# ${id}\n`);
      if (!flags.json) printAnswer(result, flags);
      await describeEnding(await longhaul.getRun(id), result);
    }
    return filled ? [result, filled] : [result];
  });
}
