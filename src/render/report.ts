import type { BatchJobResult, BatchResult } from '../core/batch-result.js';
import type { RunDetails } from '../core/result.js';

export interface ReportJob extends BatchJobResult {
  title: string;
  /** The values that fill its prompt. */
  vars?: Record<string, string>;
  /** Null when the job has not started, or has a `problem`. */
  details: RunDetails | null;
}

export interface Report {
  id: string;
  kind: 'run' | 'batch';
  title: string;
  status: string;
  startedAt: string;
  generatedAt: string;
  budgetUsd: number | null;
  /** What it bought itself, so without reused jobs. */
  costUsd: number;
  counts: BatchResult['counts'];
  lost: BatchResult['lost'];
  warnings: string[];
  /** Carries the batch on, such as for jobs that have not started. */
  nextCommand: string | null;
  url: string | null;
  demo: boolean;
  /** One short entry a job, with no text. */
  jobs: BatchJobResult[];
  /** Every job in full and in order, read from the store a few at a time. */
  readJobs(): AsyncIterable<ReportJob>;
  /** What code execution produced in one run. */
  readFile(runId: string, index: number): Promise<Buffer>;
}
