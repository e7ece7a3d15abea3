/** The library's handle of a batch. */
import { setTimeout as delay } from 'node:timers/promises';
import { type BatchProgress, type PoolProgress, PROGRESS_QUERY } from '../core/pool/protocol.js';
import type { BatchResult } from '../core/job/batch-result.js';
import type { Overview } from '../core/job/result.js';
import type { AuditResult, AuditSample } from '../core/job/audit.js';
import type { CorrectionsResult } from '../core/job/corrections.js';
import { toUsd } from '../core/usage.js';
import type { BatchSettingOptions } from '../lifecycle/batch-plan.js';
import { type BatchResumeOptions, resumeBatch } from '../lifecycle/batches.js';
import { cancel } from '../lifecycle/cancel.js';
import { checkBatchJobs, type CheckOptions } from '../lifecycle/check.js';
import type { Context } from '../lifecycle/context.js';
import { refreshFolder } from '../lifecycle/delivery.js';
import { awaitEndAndCollect } from '../lifecycle/left-behind.js';
import { promptly } from '../lifecycle/temporal/liveness.js';
import { repairBatchJobs, type RepairOptions } from '../lifecycle/repair.js';
import { retryInOutage, syncUnlessOutage } from '../lifecycle/store-outage.js';
import { wait, type WaitOptions, type WaitOutcome } from '../lifecycle/wait.js';
import { readBatch } from '../queries/batch-summary.js';
import { mapInOrder } from '../queries/reader.js';
import { urlOf } from '../queries/run-details.js';
import type { Digest } from '../render/digest.js';
import { commandOf } from '../render/next-step.js';
import { withWarnings } from '../render/notes.js';
import { digestedReport } from '../render/read-report.js';
import type { Report } from '../render/report.js';
import { type HistoryEntry, historyOf } from '../series/history.js';
import type { SampleOptions } from '../review/audit-sample.js';
import type { BatchLog, RunLog } from '../store/store.js';
import { type FolderWriter, folderWriter, sayWhatMoved } from './folder.js';
import { waitingReason } from './progress.js';

const PROGRESS_EVERY_MS = 500;
const PROGRESS_MS_PER_RUN = 5;
/** How often to retry reading the result while the store is down. The batch has ended, so giving up loses nothing. */
const RESULT_RETRIES = 30;

export interface BatchDetails extends Overview {
  /** As far as the batch has come. */
  result: BatchResult;
  /** The tags of its jobs, each once. Undefined stands for jobs that have none. */
  tags: (string | undefined)[];
  /** The shell command that carries the batch on, if one can. */
  nextCommand: string | null;
}

export interface BatchHandle extends FolderWriter {
  readonly id: string;
  /** The batch's page in the Temporal UI, if its address is known. */
  readonly url: string | null;
  /** Waits for the batch to end. Each job's text is in its own run: `getRun(job.id)`. */
  result(): Promise<BatchResult>;
  /** Waits for work that another process does, and never takes it over. After `ended`, `result` returns at once. */
  wait(options?: WaitOptions): Promise<WaitOutcome>;
  /** Snapshots, about two a second, until the batch ends. */
  progress(): AsyncIterable<BatchProgress>;
  /** What the store knows, without waiting. */
  details(): Promise<BatchDetails>;
  cancel(): Promise<BatchResult>;
  /** Carries on every job that can go on. Settings that are not given stay as they were. */
  resume(options?: BatchResumeOptions): Promise<void>;
  /** Checks the claims of every completed job, under the batch's budget. It does no research. */
  check(options?: CheckOptions & BatchSettingOptions): Promise<void>;
  /** The row with this key through all batches of the series, newest first. */
  history(key: string): Promise<HistoryEntry[]>;
  /** Researches again the cells that are empty, in doubt or disputed, under the batch's budget. Each gets one try. */
  repair(options?: RepairOptions & BatchSettingOptions): Promise<void>;
  /** Makes each cell that a person has changed in this sheet a correction of the series. It buys nothing. */
  correct(file: string): Promise<CorrectionsResult>;
  /** Draws filled cells at random, and writes them as a sheet for a person to judge. */
  sample(options: SampleOptions): Promise<AuditSample>;
  /** Scores the batch by a sample that has been judged, or by a table of known values. It buys nothing. */
  audit(file: string): Promise<AuditResult>;
  /** @internal Waits for the end, and reads no job. */
  ended(): Promise<void>;
  /** @internal All that is said of the batch, with no job's text. */
  gather(query?: { withCells?: boolean }): Promise<Report & { digest: Digest }>;
  /** @internal Writes again the folder that a command wrote for it, if that still shows it. Returns the page's path. */
  refresh(): Promise<string | undefined>;
}

export function batchHandle(context: Context, log: BatchLog): BatchHandle {
  const result = async (): Promise<BatchResult> => {
    await awaitEndAndCollect(context, log);
    return withWarnings(
      (await retryInOutage(context, () => readBatch(context, log, { withCells: true }), RESULT_RETRIES))
        .result,
    );
  };
  return {
    ...folderWriter(context, log),
    id: log.state.id,
    get url() {
      return urlOf(log.state);
    },
    result,
    wait: (options) => wait(context, log, options),
    progress: () => progressOf(context, log),
    details: () => detailsOf(context, log),
    cancel: () => cancel(context, log).then(result),
    resume: (options = {}) => resumeBatch(context, log, options),
    check: (options = {}) => checkBatchJobs(context, log, options),
    history: async (key) => historyOf(context.store, await log.sync(), key, context.config.onNotice),
    repair: (options = {}) => repairBatchJobs(context, log, options),
    correct: async (file) => (await import('../review/correct.js')).correct(context, log, file),
    sample: async (options) => (await import('../review/audit-sample.js')).drawSample(context, log, options),
    audit: async (file) => (await import('../review/audit.js')).audit(context, log, file),
    ended: () => awaitEndAndCollect(context, log),
    gather: async (query) => digestedReport(context, await log.sync(), query),
    refresh: async () => {
      const report = await refreshFolder(context, log, (await log.sync()).state.plan.clientOut ?? null);
      return report && sayWhatMoved(context, report).id === log.state.id ? report.page : undefined;
    },
  };
}

async function detailsOf(context: Context, log: BatchLog): Promise<BatchDetails> {
  const { overview, result, nextStep } = await readBatch(context, await log.sync(), { withCells: true });
  const tags = new Set<string | undefined>();
  for await (const { job } of context.store.jobsOf(log)) tags.add(job.tag);
  return { ...overview, result: withWarnings(result), tags: [...tags], nextCommand: commandOf(nextStep) };
}

/** The workflow knows what finished jobs cost. What the running ones have added since is read from their logs. */
async function* progressOf(context: Context, log: BatchLog): AsyncGenerator<BatchProgress> {
  let followed = new Map<string, RunLog>();
  for (;;) {
    await syncUnlessOutage(context, log);
    if (log.state.result || context.closed.aborted) return;
    const { client } = await context.temporal();
    const query = (): Promise<PoolProgress> =>
      client.workflow.getHandle(log.state.id).query<PoolProgress>(PROGRESS_QUERY);
    // A query needs a worker, and there may be none for a while.
    const progress = await promptly(client, query)
      .then((sealed) => context.store.sealedText.open(sealed))
      .catch(() => undefined);
    if (progress) {
      const sync = (id: string): Promise<RunLog> => {
        const run = followed.get(id) ?? context.store.run(id);
        return run.sync().catch(() => run);
      };
      const jobs = await mapInOrder(progress.running, sync);
      const sides = await mapInOrder(
        jobs.flatMap(({ state }) => state.sideRuns.all),
        ({ id }) => sync(id),
      );
      const runs = [...jobs, ...sides];
      followed = new Map(runs.map((run) => [run.state.id, run]));
      const token = log.state.execution?.token;
      const segments = runs.flatMap(({ state }) =>
        state.conversation.segments.filter(
          ({ sent }) => sent.execution === token && sent.at >= (state.execution?.at ?? ''),
        ),
      );
      yield {
        ...withWarnings({ ...progress, notes: progress.notes ?? [] }),
        waiting: await waitingReason(
          context,
          runs.map(({ state }) => state),
        ),
        spentUsd: progress.spentUsd + toUsd(segments.reduce((sum, { bill }) => sum + bill.micros, 0)),
      };
    }
    // An economy batch has thousands of runs open, for hours.
    await pause(context, log, followed.size * PROGRESS_MS_PER_RUN);
  }
}

/** Waits for about `ms`, but not past the batch's end. */
async function pause(context: Context, log: BatchLog, ms: number): Promise<void> {
  await delay(PROGRESS_EVERY_MS);
  for (let leftMs = ms - PROGRESS_EVERY_MS; leftMs > 0; leftMs -= PROGRESS_EVERY_MS) {
    await syncUnlessOutage(context, log);
    if (log.state.result || context.closed.aborted) return;
    await delay(PROGRESS_EVERY_MS);
  }
}
