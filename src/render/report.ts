import type { ColumnAudit } from '../core/job/audit.js';
import type { BatchJobResult, BatchResult } from '../core/job/batch-result.js';
import type { Change, LeftJob } from '../core/job/changes.js';
import type { Cell } from '../core/job/columns.js';
import type { Note } from '../core/job/notes.js';
import type { CompletedResult, RunDetails } from '../core/job/result.js';
import type { RowName } from '../jobs/row-identity.js';
import type { RunsLink } from '../queries/runs-link.js';
import type { SheetLayout } from './sheet/layout.js';

export interface ReportJob extends BatchJobResult {
  title: string;
  /** The values that fill its prompt. */
  vars?: Record<string, string>;
  /** What it is known by in its series, if it has columns. */
  rowName?: RowName;
  /** Its cells in the user's own sheet. */
  row?: [title: string, value: string][];
  /** All that is known of its `change`. */
  comparison?: Change;
  /** Null when the job has not started, or has a `problem`. */
  details: RunDetails | null;
  /** If a repair could help one of its cells. */
  repairCommand?: string | null;
  /** The result of its `lastAnswer`. */
  lastResult?: CompletedResult;
  /** For a job with columns: its cells as its last few answers had them, newest first. */
  readEarlier?(): Promise<Map<string, Cell>[]>;
}

/** Reading every job can find damage that last records do not show, so `readJobs` corrects the totals at its end. */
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
  notes: Note[];
  /** Carries the batch on, such as for jobs that have not started. */
  nextCommand: string | null;
  url: string | null;
  /** For a batch: the Temporal UI's list of these runs, if its address is known. */
  linkToRuns?(ids: string[]): Promise<RunsLink | null>;
  demo: boolean;
  /** With `first`: what all jobs would cost. */
  estimatedTotalUsd?: number;
  /** For a batch with `since`. */
  compared?: { since: string | null; left: LeftJob[] };
  /** The columns of a batch's sheet. */
  layout?: SheetLayout;
  /** The latest audit of each column that has had one, by its name. */
  audits?: Map<string, ColumnAudit>;
  /** Where its page has been written. */
  page?: string;
  /** One short entry a job, with no text. */
  jobs: BatchJobResult[];
  /** Every job in full and in order, read from the store a few at a time. */
  readJobs(): AsyncIterable<ReportJob>;
  /** What code execution produced in one run. */
  readFile(runId: string, index: number): Promise<Buffer>;
}
