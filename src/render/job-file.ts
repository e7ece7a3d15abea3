import type { Report } from './report.js';
import type { ReportJob } from './report-job.js';

/** A file of the output folder that has a part for every job, and is made in the one pass over them. */
export interface JobFile {
  /** `answerFile` is the name of the job's own Markdown file. */
  add(job: ReportJob, answerFile: string): Promise<void>;
  /** `report` has the totals of the jobs that were added. */
  finish(report: Report): Promise<void>;
  /** Removes its drafts, whether or not it has finished. */
  close(): Promise<void>;
}
