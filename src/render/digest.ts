/** All that is said about a batch as a whole, gathered in one pass that keeps no job's text. */
import type { BatchJobResult } from '../core/job/batch-result.js';
import type { Difference } from '../core/job/changes.js';
import { dollars, excerpt, labelOf, plural } from '../core/text.js';
import { addUsage, NO_USAGE, sumUsd } from '../core/usage.js';
import { countVerdicts, supportLine, type VerdictCounts } from '../evidence/verdicts.js';
import { claimsIn, uncitedOf } from './markdown/answer.js';
import { isUnpriced } from './money.js';
import type { Report } from './report.js';
import type { ReportJob } from './report-job.js';
import { commandsFor, type Trouble, troubleOf } from './trouble.js';

export interface JobSummary extends BatchJobResult, Trouble {
  /** In the batch, from 1. */
  position: number;
  label: string;
  segments: number;
  continuations: number;
  commands: string[];
  /** What changed, if anything did. */
  changeSummary?: string;
}

const MOST_DIFFERENCES = { jobs: 100, each: 10 };

export class Digest {
  readonly jobs: JobSummary[] = [];
  readonly verdicts: VerdictCounts = {};
  /** How many statements with a number cite nothing. */
  uncited = 0;
  /** Old beside new, for the first jobs that changed, by position. */
  readonly differences = new Map<number, Difference[]>();
  /** The checks that it paid for, which may be of reused jobs. */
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
    return supportLine(this.verdicts, this.uncited);
  }

  add(job: ReportJob): JobSummary {
    const { key, id, status, reason, costUsd, reused, details, change, comparison } = job;
    const [segments, continuations] = [details?.responses ?? 0, details?.continuations ?? 0];
    // An excerpt keeps the whole of its text alive, unless it is copied.
    const summary = structuredClone({
      key,
      id,
      status,
      reason,
      costUsd,
      reused,
      segments,
      continuations,
      ...troubleOf(job),
      position: this.jobs.length + 1,
      label: labelOf(job),
      commands: commandsFor(job),
      ...(change && { change }),
      ...(change === 'changed' && { changeSummary: comparison?.summary }),
    });
    this.jobs.push(summary);
    if (comparison?.kind === 'changed' && this.differences.size < MOST_DIFFERENCES.jobs)
      this.differences.set(
        summary.position,
        structuredClone(comparison.differences.slice(0, MOST_DIFFERENCES.each)),
      );
    countVerdicts(claimsIn(details?.result), this.verdicts);
    this.uncited += uncitedOf(details?.result).length;
    this.#addCheck(job);
    if (!details || reused) return summary;

    const { totals, result } = details;
    this.usage = addUsage(this.usage, totals.usage);
    this.cacheSavedUsd = sumUsd([this.cacheSavedUsd, details.cache.savedUsd]);
    this.failedLookups += details.failedLookups.length;
    this.isCostEstimated ||= isUnpriced(result);
    return summary;
  }

  #addCheck({ details, reused }: ReportJob): void {
    const { id, kind } = this.report;
    const paid = (details?.sideRuns ?? []).filter(
      ({ task, paidBy }) =>
        task === 'check' && (kind === 'run' || (paidBy === undefined ? !reused : paidBy === id)),
    );
    if (paid.length > 0 && details?.result?.check) this.check.models.add(details.result.check.model);
    this.check.costUsd = sumUsd([this.check.costUsd, ...paid.map(({ costUsd }) => costUsd)]);
  }
}

export type DigestedReport = Report & { digest: Digest };

/** Reads each job once, for the digest and for whoever else has a use for it. */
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

/** A key that is only a position says nothing by itself. */
export function nameOf({ key, label }: JobSummary): string {
  return /^\d+$/.test(key) && label ? `${key} · ${excerpt(label, 40)}` : excerpt(key, 40);
}

export function lostLine({ attempts, estimatedCostUsd }: Report['lost']): string | undefined {
  return attempts > 0
    ? `${plural(attempts, 'lost attempt')}, estimated at ${dollars(estimatedCostUsd)}`
    : undefined;
}
