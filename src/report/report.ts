import type { BatchJobResult, RunDetails } from '../core/result.js';

export interface ReportJob extends BatchJobResult {
  title: string;
  /** Null when the job has not started. */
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
  costUsd: number;
  warnings: string[];
  /** Carries the batch on, such as for jobs that have not started. */
  nextCommand: string | null;
  url: string | null;
  demo: boolean;
  jobs: ReportJob[];
}
