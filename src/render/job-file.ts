import type { ReportJob } from './report.js';

/** A file of the output folder that has a part for every job, and is made in the one pass over them. */
export interface JobFile {
  /** `answerFile` is the name of the job's own Markdown file. */
  add(job: ReportJob, answerFile: string): Promise<void>;
  finish(): Promise<void>;
  /** Removes its drafts, whether or not it has finished. */
  close(): Promise<void>;
}
