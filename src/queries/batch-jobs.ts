/** The jobs of a batch, each read from the run that the manifest names. */
import { DamageError } from '../core/errors.js';
import type { BatchJobResult, JobStatus } from '../core/job/batch-result.js';
import { NO_CHARGE, remainderOf } from '../core/job/charges.js';
import { hasNotStarted } from '../core/job/summary.js';
import type { ManifestJob } from '../core/log/batch.js';
import { hasExecution, isOpen } from '../core/log/executions.js';
import { JOB_ID } from '../core/log/ids.js';
import type { LiveStatus } from '../core/job/result.js';
import type { Summary } from '../core/log/records.js';
import type { RunState } from '../core/log/run-state.js';
import type { Charge } from '../core/log/side-runs.js';
import { rowNameOf } from '../jobs/row-identity.js';
import { type CorrectionLog, correctionsOf } from '../store/corrections.js';
import { type Outline, Outlines } from '../store/outlines.js';
import type { BatchLog, Log, RunLog, Store } from '../store/store.js';
import { lacksCells } from '../tasks/cells/filling.js';
import { problemWith, type Reader, streamInOrder } from './reader.js';
import { storedSummaryIn, summariseRun } from './summary.js';

export interface JobView {
  entry: ManifestJob;
  row: BatchJobResult;
  /** The summary of the job's run, whichever batch paid for it. Undefined if it has not started or cannot be read. */
  summary?: Summary;
  /** The part of the summary's cost that this batch pays. */
  charge?: Charge;
  /** The fold of the run's log. For a completed or refused run, it is read only if the query asks for `whole`. */
  run?: RunState;
  /** With `outlined`, this is given in place of `run`. */
  outline?: Outline;
  /** The earlier answer that the row shows, if it has no new one or that lacks its cells. Only with `whole`. */
  last?: RunState;
}

export interface JobQuery {
  /** @default all jobs of the current manifest */
  entries?: AsyncIterable<ManifestJob> | Iterable<ManifestJob>;
  /** Whether to read all of a finished run, and not just its summary. */
  whole?: boolean | ((entry: ManifestJob, summary: Summary) => boolean);
  /**
   * Use a job's outline, if it has one, in place of its whole run. Outlines are valid only for the batch's stored
   * terms.
   */
  outlined?: boolean | ((outline: Outline) => boolean);
  /** The current execution has no children, because it is about to begin or to end. */
  isIdle?: boolean;
}

export function readJobs(reader: Reader, log: BatchLog, query: JobQuery = {}): AsyncIterable<JobView> {
  const { entries = reader.store.jobsOf(log), whole = false, outlined = false, isIdle = false } = query;
  const outlines = outlined ? new Outlines(reader.store.storage, log) : undefined;
  const { state: batch } = log;
  let batchStatus: Promise<LiveStatus> | undefined;
  let corrections: Promise<CorrectionLog> | undefined;

  /** A job is live if its batch is, unless it was resumed by its own id. */
  const liveStatus = async (run: Log): Promise<LiveStatus> => {
    const token = run.state.execution?.token ?? '';
    if (!hasExecution(batch, token)) return reader.liveStatus(run);
    return isIdle || !isOpen(batch, token) ? 'interrupted' : (batchStatus ??= reader.liveStatus(log));
  };

  /** Reads only the job's last record and its outline. Undefined if the query needs more than those. */
  const storedJob = async (entry: ManifestJob, run: RunLog): Promise<JobView | undefined> => {
    if (whole === true && !outlines) return undefined;
    const last = await run.peek();
    if (!last) return notStarted(entry);
    const summary = storedSummaryIn(last);
    if (summary?.answeredAt === undefined || summary.overview.batch !== entry.run.batch) return undefined;
    const view = { entry, row: rowOf(entry, summary.overview), summary };
    const needsMore = typeof whole === 'function' ? whole(entry, summary) : whole;
    if (!needsMore) return view;
    const outline = await outlines?.find(entry, last.at);
    const serves = outline && (typeof outlined !== 'function' || outlined(outline));
    return serves ? { ...view, outline } : undefined;
  };

  const readJob = async (entry: ManifestJob): Promise<JobView> => {
    const run = reader.store.run(entry.run.id);
    try {
      const view =
        (await storedJob(entry, run)) ??
        (await loadedJob({ store: reader.store, liveStatus }, entry, await run.sync()));
      return charged(view, batch.id);
    } catch (error) {
      return withProblem(entry, problemWith(run, error), error instanceof DamageError);
    }
  };
  return streamInOrder(entries, async (entry) => {
    if (!whole) return readJob(entry);
    // The batch of a dry run has not begun, and so is in no series.
    if (entry.job.columns && batch.execution) corrections ??= correctionsOf(reader.store, batch);
    return withLastAnswer(reader, await readJob(withCorrections(entry, await corrections)));
  });
}

/** A batch's job has its id before it has a log. This gives the id of that batch. */
export async function batchWithJob(store: Store, id: string): Promise<string | undefined> {
  const [, batchId, digits] = JOB_ID.exec(id) ?? [];
  const position = Number(digits);
  const batch = await store.begunBatch(batchId);
  if (!batch || position < 1 || position > batch.state.plan.jobs) return undefined;
  const [job] = await store.allJobsOf(batch, position - 1, position);
  return job?.run.id === id ? batchId : undefined;
}

export function withCorrections(entry: ManifestJob, log: CorrectionLog | undefined): ManifestJob {
  const edits = log && log.length > 0 ? log.state.inForce(rowNameOf(entry)) : [];
  if (edits.length === 0) return entry;
  return {
    ...entry,
    corrections: edits.map(({ row, replaces, batch, ...correction }) => correction),
  };
}

/** Under a max age, a row keeps its earlier answer until it has a new one, and its cells until it has new ones. */
async function withLastAnswer({ store }: Reader, view: JobView): Promise<JobView> {
  const { previous, showsPrevious } = view.entry;
  const isCompleted = view.row.status === 'completed';
  if (!previous || !showsPrevious || (isCompleted && !(view.run && lacksCells(view.run)))) return view;
  const { id, fingerprint, asOf } = previous;
  const last = await store.readRunIfIntact(id);
  if (last?.header?.fingerprint !== fingerprint) return view;
  return { ...view, last, row: isCompleted ? view.row : { ...view.row, lastAnswer: { id, asOf } } };
}

async function loadedJob(reader: Reader, entry: ManifestJob, log: RunLog): Promise<JobView> {
  const { id, header } = log.state;
  if (header && header.fingerprint !== entry.run.fingerprint) {
    return withProblem(
      entry,
      `The id ${id} belongs to another job. To free it, delete that run: longhaul prune ${id}`,
      true,
    );
  }
  if (!header) return notStarted(entry);
  const { summary, run } = await summariseRun(reader, log);
  return hasNotStarted(summary, run)
    ? notStarted(entry)
    : { entry, row: rowOf(entry, summary.overview), summary, run };
}

/** A batch pays for what was sent for it: its own runs, and what it has added to reused ones. */
function charged(view: JobView, batch: string): JobView {
  const { entry, row, summary } = view;
  if (!summary) return view;
  const { outcome, paidBy = {} } = summary;
  const charge = entry.reused
    ? (new Map(Object.entries(paidBy)).get(batch) ?? NO_CHARGE)
    : remainderOf(outcome, paidBy);
  return { ...view, row: { ...row, costUsd: charge.costUsd }, charge };
}

function notStarted(entry: ManifestJob): JobView {
  if (entry.reused)
    return withProblem(
      entry,
      `The run ${entry.run.id} is gone. Restore it from a backup, or run the batch's command again.`,
    );
  return { entry, row: rowOf(entry, { status: 'not_started', reason: null, costUsd: 0 }) };
}

function withProblem(entry: ManifestJob, problem: string, canPrune = false): JobView {
  const row = rowOf(entry, { status: 'failed', reason: 'damaged', costUsd: 0 });
  return { entry, row: { ...row, problem, ...(canPrune && { canPrune }) } };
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
