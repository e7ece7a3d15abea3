/** Edited batches: the jobs that an earlier batch has finished are not bought again. */
import type { ManifestEntry, RunReference } from '../core/log/batch.js';
import { LonghaulError } from '../core/errors.js';
import { type JobView, readJobs } from '../queries/batch-jobs.js';
import { load, notFound, problemWith } from '../queries/reader.js';
import { fileLog } from '../store/commands.js';
import type { BatchLog } from '../store/store.js';
import { type BatchPlan, identityOf } from '../lifecycle/batch-plan.js';
import { type IdOptions, isOnQueue, isRecent } from '../lifecycle/choose-id.js';
import type { Context } from '../lifecycle/context.js';

export interface ReuseOptions extends IdOptions {
  /** The path of the file that the jobs came from. Batches of one file within 12 hours share their finished jobs. */
  file?: string;
  /** A batch, of any age, whose finished jobs to reuse. */
  reuse?: string;
}

export interface Reuse {
  /** With the runs to reuse. */
  entries: ManifestEntry[];
  /** How many were found now, and in which batches. */
  reused: number;
  from: string[];
  /** Jobs that an earlier batch had begun, and not finished. */
  unfinished: number;
}

/** `own` is the log of this very batch, if it has begun. What it has run or reused stays as it is. */
export async function findReuse(
  context: Context,
  plan: BatchPlan,
  own: BatchLog | undefined,
  options: ReuseOptions,
): Promise<Reuse> {
  const reuse: Reuse = { entries: [...plan.entries], reused: 0, from: [], unfinished: 0 };
  const sources = await sourcesOf(context, plan, own, options);
  // A baseline is never the new answer too.
  const taken = new Set(plan.entries.flatMap(({ baseline }) => baseline?.id ?? []));
  const assign = (index: number, run: RunReference, reused?: true): void => {
    const entry = plan.entries[index];
    if (entry) reuse.entries[index] = { ...entry, run, reused };
    taken.add(run.id);
  };
  if (own?.state.execution) {
    for await (const { index, run, reused } of context.store.jobsOf(own))
      if ((reused ?? sources.length > 0) && !taken.has(run.id) && (await context.store.run(run.id).exists()))
        assign(index, run, reused);
  }

  // Equal rows wait in line, so that each gets a run of its own.
  const waiting = new Map<string | undefined, number[]>();
  for (const [index, { identity, run }] of reuse.entries.entries())
    if (!run)
      waiting
        .set(identity, waiting.get(identity) ?? [])
        .get(identity)
        ?.push(index);
  const begun = new Set<string>();
  for (const source of sources) {
    if (!source.state.result && (await context.liveStatus(source)) === 'running')
      context.noteOnce(
        `${source.state.id} is still running, so both batches buy its unfinished jobs. To stop it: longhaul cancel ${source.state.id}`,
      );
    const toolsModule = source.state.plan.setup?.toolsModule;
    for await (const job of earlierJobs(context, source)) {
      if (source.state.id !== options.reuse && hasAged(job, source)) continue;
      const { entry, row } = job;
      const identity = entry.identity ?? identityOf(entry, toolsModule);
      const isFinished = row.status === 'completed' || row.status === 'refused';
      if (!isFinished && row.status !== 'not_started') begun.add(identity);
      const isFree = isFinished && !taken.has(entry.run.id) && entry.run.batch !== own?.state.id;
      const index = isFree ? waiting.get(identity)?.shift() : undefined;
      if (index === undefined) continue;
      assign(index, entry.run, true);
      reuse.reused += 1;
      if (!reuse.from.includes(source.state.id)) reuse.from.push(source.state.id);
    }
  }
  reuse.unfinished = [...begun].reduce((count, identity) => count + (waiting.get(identity)?.length ?? 0), 0);
  return reuse;
}

/** The earlier batches of a file that are still there and readable, newest first. */
export async function* batchesOfFile(context: Context, options: ReuseOptions): AsyncGenerator<BatchLog> {
  if (options.file === undefined) return;
  const { entries, damage } = (await fileLog(context.store, options.file).sync()).state;
  if (damage)
    context.noteOnce(`${damage.message} It named this file's last batch. To use that, add --reuse ID.`);
  for (const { id, taskQueue = null } of entries) {
    if (!isOnQueue(context, taskQueue, options)) continue;
    const log = context.store.batch(id);
    const isWhole = await log.sync().catch((error: unknown) => passOver(context, log, error));
    if (isWhole && log.state.execution && log.state.header?.file === options.file) yield log;
  }
}

/** Damage in an earlier batch must not block a new one. */
function passOver(context: Context, log: BatchLog, error: unknown): undefined {
  context.noteOnce(`The earlier batch ${log.state.id} is not used. ${problemWith(log, error)}`);
}

/** The jobs of an earlier batch, as far as its list of them can be read. */
export async function* earlierJobs(context: Context, log: BatchLog): AsyncGenerator<JobView> {
  try {
    yield* readJobs(context, log, { whole: true });
  } catch (error) {
    passOver(context, log, error);
  }
}

/** A chain of edits must not keep an answer young. One that was old already is there because `reuse` asked for it. */
function hasAged({ entry, run }: JobView, { state: { header: batch } }: BatchLog): boolean {
  if (!entry.reused || !run?.header || !batch) return false;
  return isRecent(run.header, Date.parse(batch.at)) && !isRecent(run.header);
}

async function sourcesOf(
  context: Context,
  plan: BatchPlan,
  own: BatchLog | undefined,
  options: ReuseOptions,
): Promise<BatchLog[]> {
  const { reuse, again } = options;
  if (again && reuse !== undefined)
    throw new LonghaulError('--again buys everything again, so it cannot go with --reuse.');
  if (again) return [];
  const sources: BatchLog[] = [];
  if (reuse !== undefined) {
    const log = await context.store.find(reuse);
    if (log?.kind !== 'batch') throw notFound(context.store, `batch ${reuse} to reuse`);
    if (reuse !== own?.state.id) sources.push(await load(log));
  }
  for await (const log of batchesOfFile(context, options)) {
    const { plan: earlier, id } = log.state;
    if (!isRecent(earlier)) break;
    // Work for the same comparison was researched afresh. Anything else was not.
    const isFresh = plan.since === undefined || earlier.since === plan.since;
    if (isFresh && earlier.fingerprint !== plan.fingerprint && id !== reuse) sources.push(log);
    // Whoever asked for everything anew wanted nothing older.
    if (earlier.again) break;
  }
  return sources;
}

/** The batch that was made from this one's file after an edit, and has bought its unfinished jobs anew. */
export async function successorOf(
  context: Context,
  { state: { id, plan } }: BatchLog,
): Promise<string | undefined> {
  const taskQueue = plan.owner ? undefined : plan.taskQueue;
  for await (const { state: later } of batchesOfFile(context, { file: plan.file, taskQueue })) {
    if (later.id === id) return undefined;
    const isEdit = later.plan.fingerprint !== plan.fingerprint && later.plan.tag === plan.tag;
    if (isEdit && isRecent(plan, Date.parse(later.plan.at))) return later.id;
  }
  return undefined;
}
