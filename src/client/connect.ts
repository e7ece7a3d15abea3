/** `connect`, the entry point of the library. */
import { toJSONSchema, type ZodType } from 'zod';
import { LonghaulError, messageOf } from '../core/errors.js';
import type { BatchJob, Job, JsonSchema } from '../core/job/job.js';
import type { Overview, RunResult } from '../core/job/result.js';
import { covers } from '../core/log/spend-cap.js';
import { leftUndone, type LeftUndone, writeOwedFolder } from '../lifecycle/after-result.js';
import { ask, type AskOptions } from '../lifecycle/ask.js';
import { type BatchOptions, startBatch } from '../lifecycle/batches.js';
import { cancelStray } from '../lifecycle/cancel.js';
import { type ConnectOptions, Context } from '../lifecycle/context.js';
import { dryRun, type DryRun, dryRunJob, type JobDryRun } from '../lifecycle/costs/dry-run.js';
import { type FindOptions, startFind } from '../lifecycle/find.js';
import { awaitBeginning } from '../lifecycle/follow.js';
import { prune, type PruneOptions } from '../lifecycle/prune.js';
import { prepareRun, type RunOptions, startRun } from '../lifecycle/runs.js';
import { type Schedules, schedulesOf } from '../lifecycle/schedules/commands.js';
import { setSpendCap, type SpendCapOptions } from '../lifecycle/costs/spend-cap.js';
import { load, notFound } from '../queries/reader.js';
import { spend, type SpendOptions, type SpendRow } from '../queries/spend.js';
import { readSpendCaps, type SpendCap } from '../queries/spend-caps.js';
import { withWarnings } from '../render/notes.js';
import { successorOf } from '../series/carry-on.js';
import type { Log } from '../store/store.js';
import { batchHandle, type BatchHandle } from './batch-handle.js';
import { type Browser, browserOf } from './browse.js';
import { listHandle } from './list-handle.js';
import { runHandle, type RunHandle } from './run-handle.js';

/** How long to wait for a batch that is just beginning. A worker writes even a large list of jobs in less time. */
const BEGINNING_MS = 5000;

/** A job whose `outputSchema` may also be a zod schema, which then types the result's `output`. */
export interface TypedJob<Output> extends Omit<Job, 'outputSchema'> {
  outputSchema?: ZodType<Output> | JsonSchema;
}

export type { LeftUndone };

export interface Longhaul extends Browser {
  /** Starts a job, or carries on the run that it already has. */
  start<Output = unknown>(job: TypedJob<Output>, options?: RunOptions): Promise<RunHandle<Output>>;
  /** `start`, then `result`. */
  run<Output = unknown>(job: TypedJob<Output>, options?: RunOptions): Promise<RunResult<Output>>;
  getRun(id: string): Promise<RunHandle>;
  /** Starts a follow-up question about a run or a batch that has ended. Its result has `parent`. */
  ask(id: string, question: string, options?: AskOptions): Promise<RunHandle>;
  /** Starts the search for a list, or carries it on. Its result has `items`. With `columns`, `result` fills their table too. */
  find(description: string, options?: FindOptions): Promise<RunHandle>;
  /** Starts many jobs under one budget, or carries on the batch that they already have. */
  batch(jobs: readonly BatchJob[], options?: BatchOptions): Promise<BatchHandle>;
  getBatch(id: string): Promise<BatchHandle>;
  /** What `batch` would reuse and buy. It spends and writes nothing. */
  dryRunBatch(jobs: readonly BatchJob[], options?: BatchOptions): Promise<DryRun>;
  /** The same for `start`. */
  dryRun(job: Job, options?: RunOptions): Promise<JobDryRun & { warnings: string[] }>;
  /** What the runs in the store have cost, by tag, model or day. */
  spend(options?: SpendOptions): Promise<SpendRow[]>;
  /** Where this month stands against each cap, or against those that apply to work with one `tag`. */
  spendCaps(options?: SpendCapOptions): Promise<SpendCap[]>;
  /** Limits what a calendar month may spend, or with null removes the limit. Returns all caps. */
  setSpendCap(usd: number | null, options?: SpendCapOptions): Promise<SpendCap[]>;
  /** Deletes finished runs and batches that nothing else needs, and returns them. */
  prune(options: PruneOptions): Promise<Overview[]>;
  readonly schedules: Schedules;
  /** @internal Ends a workflow of Longhaul's whose log is not in the store, if `force` says so. Says whether there was one. */
  cancelStray(id: string, force: boolean): Promise<boolean>;
  /** @internal The batch that an edit of this one's file was run as. */
  successorOf(id: string): Promise<string | undefined>;
  /** @internal Those of these whose process was killed after their result, before their folder, webhook or table. */
  leftUndone(overviews: Overview[]): Promise<LeftUndone[]>;
  /** @internal Writes such a folder, and returns its page, unless a later batch has taken the folder. */
  writeOwedFolder(overview: Overview): Promise<string | undefined>;
  /** Lets the calls in flight on the client's own worker finish, and disconnects. It cancels nothing. */
  close(): Promise<void>;
}

/** Opens the store. Temporal is reached, and the embedded server started, when something first needs it. */
export async function connect(options: ConnectOptions = {}): Promise<Longhaul> {
  const context = await Context.open(options);
  const { store } = context;
  async function open<L extends Log>(log: L): Promise<L> {
    if (log.state.id === '' || !(await log.exists())) throw notFound(store, `${log.kind} ${log.state.id}`);
    // The store is worth reading even when Temporal does not answer.
    await awaitBeginning(context, await load(log), BEGINNING_MS).catch(() => undefined);
    return log;
  }

  async function start<Output>(
    job: TypedJob<Output>,
    runOptions: RunOptions = {},
  ): Promise<RunHandle<Output>> {
    const schema = isZod(job.outputSchema) ? job.outputSchema : undefined;
    const plain = schema ? { ...job, outputSchema: jsonSchemaOf(schema) } : (job as Job);
    return runHandle(
      context,
      await startRun(context, await prepareRun(plain, runOptions), runOptions),
      schema,
    );
  }

  return {
    ...browserOf(context),
    start,
    run: async (job, runOptions) => (await start(job, runOptions)).result(),
    getRun: async (id) => {
      const log = await open(store.run(id));
      return log.state.header?.job.research.kind === 'list'
        ? listHandle(context, log)
        : runHandle(context, log);
    },
    find: async (description, findOptions = {}) => {
      const log = await startFind(context, description, findOptions);
      return listHandle(context, log, { taskQueue: findOptions.taskQueue });
    },
    ask: async (id, question, askOptions = {}) => {
      const log = await store.find(id);
      if (!log) throw notFound(store, `run or batch ${id}`);
      return runHandle(context, await ask(context, await load(log), question, askOptions));
    },
    batch: async (jobs, batchOptions = {}) =>
      batchHandle(context, await startBatch(context, jobs, batchOptions)),
    getBatch: async (id) => batchHandle(context, await open(store.batch(id))),
    dryRunBatch: (jobs, batchOptions = {}) => dryRun(context, jobs, batchOptions),
    dryRun: async (job, runOptions = {}) => withWarnings(await dryRunJob(context, job, runOptions)),
    spend: (spendOptions = {}) => spend(store, spendOptions, context.config.onNotice),
    spendCaps: async ({ tag } = {}) =>
      (await readSpendCaps(context)).filter((cap) => tag === undefined || covers(cap.tag, tag)),
    setSpendCap: (usd, capOptions = {}) => setSpendCap(context, usd, capOptions),
    prune: (pruneOptions) => prune(context, pruneOptions),
    schedules: schedulesOf(context),
    cancelStray: (id, force) => cancelStray(context, id, force),
    successorOf: async (id) => successorOf(store, await store.batch(id).sync()),
    leftUndone: (overviews) => leftUndone(context, overviews),
    writeOwedFolder: (overview) => writeOwedFolder(context, store.log(overview)),
    close: () => context.close(),
  };
}

function isZod<Output>(schema: TypedJob<Output>['outputSchema']): schema is ZodType<Output> {
  return typeof schema?.safeParseAsync === 'function';
}

function jsonSchemaOf(schema: ZodType): JsonSchema {
  try {
    return toJSONSchema(schema, { io: 'input' });
  } catch (cause) {
    throw new LonghaulError(
      `outputSchema must be a Zod 4 schema that JSON Schema can express: ${messageOf(cause)}`,
      { cause },
    );
  }
}
