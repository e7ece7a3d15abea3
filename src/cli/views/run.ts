/** Follows a run on standard error, and prints its result. */
import { locate, lookUp } from '../../client/locate.js';
import { describeSearch } from '../../core/job/list.js';
import { endingFields } from '../../core/job/summary.js';
import { dollars, duration, excerpt, isBlank, logfmt, plural, visibleJson } from '../../core/text.js';
import type { Longhaul, RunHandle, RunResult } from '../../index.js';
import { planIn } from '../../render/branches.js';
import { countedUsd } from '../../render/money.js';
import { supportOf } from '../../render/support.js';
import { adviceAfterError } from '../../render/trouble.js';
import { EXIT, exitCodeOf } from '../exit-codes.js';
import type { FollowFlags } from '../flags.js';
import { nowFollowing } from '../session.js';
import { print, printJson, say, warn } from '../terminal.js';
import { followBatch } from './batch.js';
import { cellTable } from './cells.js';
import { detach } from './detach.js';
import { withLiveLines } from './live.js';
import { tryOwedWebhook } from './owed-webhook.js';
import { RunView } from './run-progress.js';

export async function followRun(
  longhaul: Longhaul,
  handle: RunHandle,
  flags: FollowFlags & { out?: string },
): Promise<number> {
  if (flags.detach) return detach(handle, flags);
  nowFollowing(handle.id);
  say(`Run ${handle.id}`);
  const ending = handle.table?.searched() ?? handle.result();
  // The answer is printed even if the folder cannot be written.
  const [ended, [written]] = await Promise.all([
    watchRun(handle, ending),
    Promise.allSettled(flags.out === undefined ? [] : [handle.deliver(flags.out, ending)]),
  ]);
  await tryOwedWebhook(handle, written?.status === 'fulfilled' ? written.value.page : undefined);
  const table = written?.status === 'rejected' ? undefined : await handle.table?.start();
  const workerOut = table && (await locate(table.id)).execution?.out;
  const tableCode = table ? await followBatch(table, { ...flags, workerOut, isOfList: true }) : EXIT.ok;
  const result = table ? { ...ended, table: table.id } : ended;
  if (flags.json) printJson(result);
  else printAnswer(result, flags);
  const { batch } = await handle.details();
  if (batch !== null) await updateBatch(longhaul, batch);
  if (written?.status === 'rejected') throw written.reason;
  if (written && !table) say(`Report: ${written.value.page}`);
  await describeEnding(handle, result);
  return exitCodeOf(result) || tableCode;
}

/** Shows a run's progress until it has ended. */
export async function watchRun(handle: RunHandle, ending = handle.result()): Promise<RunResult> {
  const view = new RunView();
  await withLiveLines(
    () => view.lines(),
    async () => {
      // An error in the progress is ignored here, because `ending` fails with the same error.
      await Promise.all([ending, view.watch(handle.progress()).catch(() => undefined)]);
    },
  );
  return ending;
}

export function printAnswer(result: RunResult, { text }: FollowFlags): void {
  if (result.status !== 'completed') return;
  if (result.output === undefined) print(text ? result.answer : result.markdown);
  else printJson(result.output);
}

/** Why it stopped and what to do, then one summary line and the link. */
export async function describeEnding(handle: RunHandle, result: RunResult): Promise<void> {
  const details = await handle.details();
  const [nextCommand, advice] = [details.nextCommand, adviceAfterError(details)];
  for (const warning of result.warnings) warn(`warning: ${warning}`);
  const { items, stopped = null, unseen = 0 } = result;
  if (items) say(describeSearch({ items, stopped, unseen }));
  if (result.status === 'failed') warn(`error: ${result.error}`);
  if (result.status === 'refused') warn(result.message);
  if (result.status === 'needs_approval') {
    const questions = planIn(result.pending);
    if (questions)
      warn('The plan:', ...questions.map((question, index) => `  ${index + 1}. ${excerpt(question, 600)}`));
    else
      for (const { name, input } of result.pending)
        warn(`Waiting for approval: ${name} ${visibleJson(input)}`);
    const deny = questions
      ? `To plan again: longhaul deny ${result.id} --reason "…"`
      : `To refuse: longhaul deny ${result.id}`;
    warn(`To approve: longhaul approve ${result.id}`, deny);
  } else if ('partial' in result) {
    if (result.writeUp)
      warn(
        `The run stopped early, and wrote up what it had. To read the write-up: longhaul show ${result.id}`,
      );
    else if (!isBlank(result.partial))
      warn(`The answer is unfinished, so it is not printed. To read it: longhaul show ${result.id}`);
    if (nextCommand !== null) warn(`To continue: ${nextCommand}`);
    if (advice !== null) warn(advice);
  }
  const cells = cellTable(result);
  if (cells) say(...cells.split('\n'));
  const support = supportOf(result);
  if (support !== undefined) say(support);
  if (result.status === 'completed' && nextCommand !== null) warn(`To get what is missing: ${nextCommand}`);
  if (result.files.length > 0)
    say(`To export ${plural(result.files.length, 'file')}: longhaul report ${result.id}`);
  const summary = logfmt({ ...endingFields(result), elapsed: duration(result.elapsedMs).replace(' ', '') });
  (result.status === 'completed' ? say : warn)(summary);
  if (handle.url !== null) say(handle.url);
}

/** After a job of a batch has run by its own id: warns if the batch is over its budget, and updates its folder. */
async function updateBatch(longhaul: Longhaul, id: string): Promise<void> {
  if (!(await lookUp(id))) return;
  const handle = await longhaul.getBatch(id);
  const { costUsd, budgetUsd, lost } = await handle.gather();
  const spentUsd = countedUsd({ costUsd, lost });
  if (budgetUsd !== null && spentUsd > budgetUsd)
    warn(
      `warning: The batch ${id} has now spent ${dollars(spentUsd)}, which is past its budget of ${dollars(budgetUsd)}.`,
    );
  const page = await handle.refresh();
  say(
    page === undefined
      ? `For its batch's report: longhaul report ${id}`
      : `Its batch's report is up to date: ${page}`,
  );
}
