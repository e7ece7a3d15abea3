/** What passes between a workflow that starts runs and its activities. The rules of `protocol.ts` apply. */
import type { Job } from './job.js';
import type { Ref, WorkflowTimings } from './protocol.js';

/** Where the job comes from, for a run that no client has stored. */
export type Origin =
  { job: Job; economy?: boolean } | { batch: string; index: number; maxCostMicros: number };

/** A batch's money, and what has become of its jobs in this execution. */
export interface BatchLedger {
  /** The position of the next job to consider. */
  next: number;
  done: number;
  spentMicros: number;
  /** The jobs that have run, for the average cost of one. */
  jobsRun: number;
  accountFailures: number;
  warnings: string[];
}

export interface BatchInput {
  execution?: string;
  /** The stored template of a schedule, from which this night's batch is made. */
  schedule?: string;
  /** Carried through continue-as-new. */
  ledger?: BatchLedger;
}

export interface OpenedBatch {
  jobs: number;
  budgetMicros: number | null;
  concurrency: number;
  spentMicros: number;
  jobsRun: number;
  searchable: boolean;
  hasOut: boolean;
  hasWebhook: boolean;
  pace: WorkflowTimings;
}

/** A job that has work left. */
export interface PlannedJob {
  index: number;
  id: string;
  label: string;
  limitMicros: number;
  /** By earlier executions. */
  spentMicros: number;
}

/** How an execution of a batch ends. Without a `status`, its jobs decide. */
export interface BatchEnd extends Ref {
  status?: 'cancelled' | 'failed';
  warnings: string[];
}

export const PROGRESS_QUERY = 'progress';

export interface BatchProgress {
  jobs: number;
  done: number;
  /** The ids of the runs in flight. */
  running: string[];
  spentUsd: number;
  budgetUsd: number | null;
  warnings: string[];
}
