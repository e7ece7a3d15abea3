/** The jobs of a batch, each read from the run that the manifest names. */
import type { BatchJobResult, JobStatus } from '../core/job/batch-result.js';
import { attemptInFlight, paidByOthers, totalsOf } from '../core/job/totals.js';
import type { ManifestJob } from '../core/log/batch.js';
import { hasExecution, isOpen } from '../core/log/executions.js';
import { hasNotStarted } from '../core/pool/halt.js';
import { overviewOf } from '../core/job/outcome.js';
import type { LiveStatus, Totals } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { sumUsd } from '../core/usage.js';
import type { BatchLog, RunLog, Store } from '../store/store.js';
import { problemWith, type Reader, streamInOrder } from './reader.js';
import { runAsItStands } from './side-spend.js';

export interface JobView {
  entry: ManifestJob;
  row: BatchJobResult;
  /** The run's own figures, whoever paid. Undefined if it has not started or cannot be read. */
  totals?: Totals;
  /** What batches that reuse it have paid of that, by batch. */
  paidBy?: Record<string, number>;
  /** Its log. Unless `whole` was asked for, a completed or refused run is known from its last record alone. */
  run?: RunState;
}

export interface JobQuery {
  /** @default all jobs of the current manifest */
  entries?: AsyncIterable<ManifestJob> | Iterable<ManifestJob>;
  /** Whether to read all of a finished run, and not just its last record. */
  whole?: boolean | ((entry: ManifestJob) => boolean);
  /** The current execution has no children, because it is about to begin or to end. */
  isIdle?: boolean;
}

export function readJobs(reader: Reader, log: BatchLog, query: JobQuery = {}): AsyncIterable<JobView> {
  const { entries = reader.store.jobsOf(log), whole = false, isIdle = false } = query;
  const { state: batch } = log;
  let batchStatus: Promise<LiveStatus> | undefined;

  /** A job that was resumed by its own id is live or not by itself. */
  const liveStatusOf = async (run: RunLog): Promise<LiveStatus> => {
    const token = run.state.execution?.token ?? '';
    if (!hasExecution(batch, token)) return reader.liveStatus(run);
    return isIdle || !isOpen(batch, token) ? 'interrupted' : (batchStatus ??= reader.liveStatus(log));
  };

  return streamInOrder(entries, async (entry) => {
    const run = reader.store.run(entry.run.id);
    try {
      const finished = (typeof whole === 'boolean' ? whole : whole(entry))
        ? undefined
        : await finishedJob(entry, run);
      return charged(
        finished ?? (await loadedJob(reader.store, entry, await run.sync(), liveStatusOf)),
        batch.id,
      );
    } catch (error) {
      return withProblem(entry, problemWith(run, error));
    }
  });
}

async function finishedJob(entry: ManifestJob, log: RunLog): Promise<JobView | undefined> {
  const last = await log.peek();
  if (!last) return notStarted(entry);
  const isFinished = last.type === 'result' && ['completed', 'refused'].includes(last.outcome.status);
  if (!isFinished || last.overview.batch !== entry.run.batch) return undefined;
  return { entry, row: rowOf(entry, last.overview), totals: last.outcome, paidBy: last.paidBy };
}

async function loadedJob(
  store: Store,
  entry: ManifestJob,
  log: RunLog,
  liveStatusOf: (run: RunLog) => Promise<LiveStatus>,
): Promise<JobView> {
  const { id, header, result } = log.state;
  if (header && header.fingerprint !== entry.run.fingerprint) {
    return withProblem(
      entry,
      `The id ${id} belongs to another job. To free it, delete that run: longhaul prune ${id}`,
    );
  }
  if (hasNotStarted(log.state)) return notStarted(entry);
  const status = result ? 'interrupted' : await liveStatusOf(log);
  const run = await runAsItStands(store, log, status);
  const overview = run.result?.overview ?? overviewOf(run, { status });
  const totals = run.result?.outcome ?? totalsOf(run, attemptInFlight(run, overview.status));
  return { entry, row: rowOf(entry, overview), totals, run, paidBy: paidByOthers(run) };
}

/** A batch pays for its own runs, and for the side runs that it has added to reused ones. */
function charged(view: JobView, batch: string): JobView {
  const { entry, row, paidBy = {} } = view;
  const costUsd = entry.reused
    ? (new Map(Object.entries(paidBy)).get(batch) ?? 0)
    : sumUsd([row.costUsd, -sumUsd(Object.values(paidBy))]);
  return { ...view, row: { ...row, costUsd } };
}

function notStarted(entry: ManifestJob): JobView {
  if (entry.reused)
    return withProblem(
      entry,
      `The run ${entry.run.id} is gone. Restore it from a backup, or run the batch's command again.`,
    );
  return { entry, row: rowOf(entry, { status: 'not_started', reason: null, costUsd: 0 }) };
}

function withProblem(entry: ManifestJob, problem: string): JobView {
  return { entry, row: { ...rowOf(entry, { status: 'failed', reason: 'damaged', costUsd: 0 }), problem } };
}

function rowOf(
  { key, run, reused }: ManifestJob,
  { status, reason, costUsd }: { status: string; reason: string | null; costUsd: number },
): BatchJobResult {
  return {
    key,
    id: run.id,
    status: status as JobStatus,
    reason,
    costUsd,
    ...(reused && { reused }),
  };
}
