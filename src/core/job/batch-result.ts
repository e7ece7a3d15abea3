import type { ChangeKind } from './changes.js';
import type { Cell } from './columns.js';
import type { Note } from './notes.js';
import type { LiveStatus, Lost, Status } from './result.js';

export type JobStatus = Status | LiveStatus | 'not_started';

const JOB_STATUSES: Record<JobStatus, true> = {
  completed: true,
  aborted: true,
  truncated: true,
  needs_approval: true,
  cancelled: true,
  refused: true,
  failed: true,
  running: true,
  waiting: true,
  interrupted: true,
  not_started: true,
};

export function isJobStatus(text = ''): boolean {
  return Object.hasOwn(JOB_STATUSES, text);
}

export interface BatchJobResult {
  key: string;
  id: string;
  status: JobStatus;
  reason: string | null;
  costUsd: number;
  /** Its run belongs to an earlier batch, which paid for it. */
  reused?: true;
  /** Why its run cannot be read. Such a job is `failed`, with the reason `damaged`. */
  problem?: string;
  /** Pruning the job's run would remove the `problem`, and let the job be bought again. */
  canPrune?: true;
  /** With `maxAge`, for a job that has not completed: the earlier run that its row shows, and when that ended. */
  lastAnswer?: { id: string; asOf: string };
  /** By column, if the job has `columns` and has completed, or has a `lastAnswer`. */
  cells?: Record<string, Cell>;
  /** With `since`. */
  change?: ChangeKind;
}

export interface BatchResult {
  id: string;
  /** What the batch bought itself, so without reused jobs. */
  costUsd: number;
  budgetUsd: number | null;
  /** Attempts that gave no segment. The budget counts them at their estimate. */
  lost: Omit<Lost, 'usage'>;
  /** With `first`: what all jobs would cost, at the average of those that ran. */
  estimatedTotalUsd?: number;
  /** How many cells of completed jobs have not been filled, for lack of money or after an error. Undefined if none. */
  unfilledCells?: number;
  counts: Partial<Record<JobStatus, number>>;
  jobs: BatchJobResult[];
  notes: Note[];
  /** The notes in words, one for each. */
  warnings: string[];
}

/** A batch's result as the read model gives it, without words. */
export type BatchData = Omit<BatchResult, 'warnings'>;
