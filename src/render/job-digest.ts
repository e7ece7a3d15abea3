/** One job's part of a digest. It is plain data, since a batch stores it in the job's outline. */
import { z } from 'zod';
import type { Difference } from '../core/job/changes.js';
import { labelOf } from '../core/text.js';
import { sumUsd, type Usage } from '../core/usage.js';
import { isUnpriced } from './money.js';
import type { ReportJob } from './report-job.js';
import type { Report } from './report.js';
import {
  type CellCounts,
  cellCountsOf,
  claimsIn,
  countVerdicts,
  uncitedOf,
  type VerdictCounts,
} from './support.js';
import { type Trouble, troubleOf } from './trouble.js';

const MOST_DIFFERENCES = 10;

/** What is said of a job in a list of jobs. */
export interface JobLine extends Trouble {
  label: string;
  segments: number;
  continuations: number;
  /** What changed, if anything did. */
  changeSummary?: string;
}

export interface JobDigest {
  line: JobLine;
  /** Its old and new values, if it changed. */
  differences?: Difference[];
  verdicts: VerdictCounts;
  uncited: number;
  cells: CellCounts;
  /** The checks that the report's run or batch paid for. */
  check: { model?: string; costUsd: number };
  /** Undefined for a job that was reused, or has not started. */
  bought?: { usage: Usage; cacheSavedUsd: number; failedLookups: number; isCostEstimated: boolean };
}

const someObject = z.object({});
const storedDigest = z.object({
  line: z.object({
    label: z.string(),
    why: z.string(),
    disputes: z.array(someObject),
    calls: z.array(z.string()),
  }),
  differences: z.array(someObject).optional(),
  verdicts: someObject,
  uncited: z.number(),
  cells: z.object({ revised: z.number(), disputed: z.number() }),
  check: z.object({ costUsd: z.number() }),
  bought: z.object({ usage: someObject, cacheSavedUsd: z.number(), failedLookups: z.number() }).optional(),
});

/** Whether what an outline holds has the parts that a digest adds up. */
export function isJobDigest(stored: unknown): boolean {
  return storedDigest.safeParse(stored).success;
}

export function digestOfJob(job: ReportJob, report: Pick<Report, 'id' | 'kind'>): JobDigest {
  const { details, reused, change, comparison } = job;
  const digest: JobDigest = {
    line: {
      segments: details?.responses ?? 0,
      continuations: details?.continuations ?? 0,
      ...troubleOf(job),
      label: labelOf(job),
      ...(change === 'changed' && { changeSummary: comparison?.summary }),
    },
    verdicts: countVerdicts(claimsIn(details?.result)),
    uncited: uncitedOf(details?.result).length,
    cells: cellCountsOf(details?.result),
    check: paidCheckOf(job, report),
  };
  if (comparison?.kind === 'changed') digest.differences = comparison.differences.slice(0, MOST_DIFFERENCES);
  if (details && !reused)
    digest.bought = {
      usage: details.totals.usage,
      cacheSavedUsd: details.cache.savedUsd,
      failedLookups: details.failedLookups.length,
      isCostEstimated: isUnpriced(details.result),
    };
  // In V8 a slice of a string keeps the whole string in memory. A copy does not.
  return structuredClone(digest);
}

function paidCheckOf(
  { details, reused }: ReportJob,
  { id, kind }: Pick<Report, 'id' | 'kind'>,
): JobDigest['check'] {
  const paid = (details?.sideRuns ?? []).filter(
    ({ task, paidBy }) =>
      task === 'check' && (kind === 'run' || (paidBy === undefined ? !reused : paidBy === id)),
  );
  return {
    model: paid.length > 0 ? details?.result?.check?.model : undefined,
    costUsd: sumUsd(paid.map(({ costUsd }) => costUsd)),
  };
}
