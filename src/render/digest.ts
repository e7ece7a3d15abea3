/** The totals and one line for each job of a batch, gathered in one pass that keeps no job's text. */
import type { BatchJobResult } from '../core/job/batch-result.js';
import type { Difference } from '../core/job/changes.js';
import type { Verdict } from '../core/job/claims.js';
import { excerpt } from '../core/text.js';
import { addUsage, NO_USAGE, sumUsd } from '../core/usage.js';
import { digestOfJob, type JobLine } from './job-digest.js';
import type { Report } from './report.js';
import type { ReportJob } from './report-job.js';
import { type CellCounts, supportLine, type VerdictCounts } from './support.js';
import { commandsFor } from './trouble.js';

export interface JobSummary extends BatchJobResult, JobLine {
  /** In the batch, from 1. */
  position: number;
  commands: string[];
  goesOnWithBatch?: boolean;
}

const MOST_JOBS_WITH_DIFFERENCES = 100;

export class Digest {
  readonly jobs: JobSummary[] = [];
  readonly verdicts: VerdictCounts = {};
  /** How many statements with a number cite nothing. */
  uncited = 0;
  readonly cells: CellCounts = { revised: 0, disputed: 0 };
  /** The old and new values of the first jobs that changed, by their position. */
  readonly differences = new Map<number, Difference[]>();
  /** The checks that this batch paid for, including those of reused jobs. */
  readonly check = { models: new Set<string>(), costUsd: 0 };
  /** The figures from here on leave out reused jobs, as the batch's cost does. */
  usage = NO_USAGE;
  cacheSavedUsd = 0;
  failedLookups = 0;
  /** A model had no price. */
  isCostEstimated = false;

  constructor(private readonly report: Pick<Report, 'id' | 'kind'>) {}

  /** Such as "41 of 44 claims supported", if any claim was checked. */
  get support(): string | undefined {
    return supportLine(this.verdicts, this.uncited, this.cells);
  }

  /** `part` is given for a job that was read from its outline, because such a job has no details. */
  add(job: ReportJob, part = digestOfJob(job, this.report)): JobSummary {
    const { key, id, status, reason, costUsd, reused, change } = job;
    const { line, differences, verdicts, uncited, cells, check, bought } = part;
    const summary = {
      key,
      id,
      status,
      reason,
      costUsd,
      reused,
      ...line,
      position: this.jobs.length + 1,
      commands: commandsFor(job),
      goesOnWithBatch: job.goesOnWithBatch,
      ...(change && { change }),
    };
    this.jobs.push(summary);
    if (differences && this.differences.size < MOST_JOBS_WITH_DIFFERENCES)
      this.differences.set(summary.position, differences);
    for (const [verdict, count] of Object.entries(verdicts) as [Verdict, number][])
      this.verdicts[verdict] = (this.verdicts[verdict] ?? 0) + count;
    this.uncited += uncited;
    this.cells.revised += cells.revised;
    this.cells.disputed += cells.disputed;
    if (check.model !== undefined) this.check.models.add(check.model);
    this.check.costUsd = sumUsd([this.check.costUsd, check.costUsd]);
    if (!bought) return summary;

    this.usage = addUsage(this.usage, bought.usage);
    this.cacheSavedUsd = sumUsd([this.cacheSavedUsd, bought.cacheSavedUsd]);
    this.failedLookups += bought.failedLookups;
    this.isCostEstimated ||= bought.isCostEstimated;
    return summary;
  }
}

export type DigestedReport = Report & { digest: Digest };

/** Reads each job once, adds it to the digest, and passes it to `visit`. */
export async function digested(
  report: Report,
  visit?: (job: ReportJob, summary: JobSummary) => Promise<void>,
): Promise<DigestedReport> {
  const digest = new Digest(report);
  const read = await report.readJobs(async (job) => {
    const summary = digest.add(job);
    await visit?.(job, summary);
  });
  return { ...read, digest };
}

/** A job's key. A key that is only a position tells a reader nothing, so the job's label is added to it. */
export function nameOf({ key, label }: JobSummary): string {
  return /^\d+$/.test(key) && label && label !== key ? `${key} · ${excerpt(label, 40)}` : excerpt(key, 40);
}
