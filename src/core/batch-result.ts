import type { LiveStatus, Status } from './result.js';

export type JobStatus = Status | LiveStatus | 'not_started';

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
}

export interface BatchResult {
  id: string;
  costUsd: number;
  budgetUsd: number | null;
  counts: Partial<Record<JobStatus, number>>;
  jobs: BatchJobResult[];
  warnings: string[];
}
