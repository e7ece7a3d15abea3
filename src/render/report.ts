import type { ColumnAudit } from '../core/job/audit.js';
import type { BatchData } from '../core/job/batch-result.js';
import type { LeftJob } from '../core/job/changes.js';
import type { RunsLink } from '../queries/runs-link.js';
import type { ReportJob } from './report-job.js';
import type { SheetLayout } from './sheet/layout.js';

/** A run or a batch as a whole. It holds no job's text, and does not change. */
export interface Report extends Readonly<BatchData> {
  readonly kind: 'run' | 'batch';
  readonly title: string;
  readonly status: string;
  readonly startedAt: string;
  readonly generatedAt: string;
  /** Carries the batch on, such as for jobs that have not started. */
  readonly nextCommand: string | null;
  readonly url: string | null;
  /** For a batch: the Temporal UI's list of these runs, if its address is known. */
  linkToRuns?(ids: string[]): Promise<RunsLink | null>;
  readonly demo: boolean;
  /** For a batch with `since`. */
  readonly compared?: { since: string | null; left: LeftJob[] };
  /** The columns of a batch's sheet. */
  readonly layout?: SheetLayout;
  /** The latest audit of each column that has had one, by its name. */
  readonly audits?: Map<string, ColumnAudit>;
  /** Where its page has been written. */
  readonly page?: string;
  /**
   * Visits every job in full and in order, reading a few at a time. Reading a whole run can find damage that its last
   * record does not show, so it returns a new report with the totals of the jobs as they were read.
   */
  readJobs(visit: (job: ReportJob) => Promise<void> | void): Promise<Report>;
  /** What code execution produced in one run. */
  readFile(runId: string, index: number): Promise<Buffer>;
}

/** A file of the output folder that has a part for every job, and is made in the one pass over them. */
export interface JobFile {
  /** `answerFile` is the name of the job's own Markdown file. */
  add(job: ReportJob, answerFile: string): Promise<void>;
  /** `report` has the totals of the jobs that were added. */
  finish(report: Report): Promise<void>;
  /** Removes its drafts, whether or not it has finished. */
  close?(): Promise<void>;
}
