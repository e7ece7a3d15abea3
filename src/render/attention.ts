/** Which jobs a person should look at, and in what order. */
import type { JobStatus } from '../core/job/batch-result.js';
import { lacksWorker } from '../core/job/result.js';
import { type Group, groupBy } from '../core/mapping.js';
import { dollars } from '../core/text.js';
import type { RunsLink } from '../queries/runs-link.js';
import type { Digest, JobSummary } from './digest.js';
import { webUrl } from './links.js';

/** Jobs with the same problem, such as eight refusals. They differ only in their names and commands. */
export type Attention = Group<JobSummary>;

const URGENCY: Record<JobStatus, number> = {
  failed: 0,
  waiting: 1,
  interrupted: 1,
  needs_approval: 2,
  aborted: 3,
  truncated: 3,
  cancelled: 4,
  refused: 5,
  not_started: 6,
  running: 7,
  completed: 7,
};

/** Outliers are looked for only among at least this many jobs. */
const FEWEST_TO_COMPARE = 5;

/** Each job once, the most urgent first. A job that stands out by its cost or length says so in its `why`. */
export function needsAttention(jobs: JobSummary[]): Attention[] {
  const outlierNotes = outliersAmong(jobs);
  const troubled = jobs.flatMap((job) => {
    const why = [job.why, ...outlierNotes(job)].filter(Boolean).join(' ');
    return why ? { ...job, why } : [];
  });
  const groups = groupBy(troubled, ({ status, why, calls, disputes, position }) =>
    JSON.stringify([status, why, calls, disputes.length > 0 && position]),
  );
  return [...groups.values()].sort(([a], [b]) => urgencyOf(a) - urgencyOf(b));
}

/** A disputed answer comes before a missing one, because a reader would not notice it otherwise. */
function urgencyOf({ status, disputes: [worst] }: JobSummary): number {
  if (!worst) return URGENCY[status];
  return worst.verdict === 'contradicted' ? -2 : -1;
}

/** Only a job that got a response counts for medians, and not a reused one, which has cost this batch little or nothing. */
export function wasBought({ segments, reused }: JobSummary): boolean {
  return segments > 0 && !reused;
}

function outliersAmong(jobs: JobSummary[]): (job: JobSummary) => string[] {
  const bought = jobs.filter(wasBought);
  if (bought.length < FEWEST_TO_COMPARE) return () => [];
  const continuations = usualRange(
    bought.map((job) => job.continuations),
    5,
  );
  const cost = usualRange(
    bought.map((job) => job.costUsd),
    0.1,
  );
  return (job) => {
    const notes = [];
    if (job.continuations > continuations.highest)
      notes.push(`Took ${job.continuations} continuations; the median is ${continuations.median}.`);
    if (job.costUsd > cost.highest)
      notes.push(`Cost ${dollars(job.costUsd)}; the median is ${dollars(cost.median)}.`);
    return notes;
  };
}

/**
 * The highest value that is no outlier. It uses medians, because outliers would raise a mean. Where most jobs are
 * alike the deviation is 0, so an outlier must also be three times the median, and `leastGap` above it.
 */
function usualRange(values: number[], leastGap: number): { median: number; highest: number } {
  const median = medianOf(values);
  const deviation = medianOf(values.map((value) => Math.abs(value - median)));
  return { median, highest: median + Math.max(7 * deviation, 2 * median, leastGap) };
}

/** Of two middle values it takes the lower, so that the median is always a value that occurred. */
export function medianOf(values: number[]): number {
  return values.toSorted((a, b) => a - b)[(values.length - 1) >> 1] ?? 0;
}

/**
 * Whether to offer the batch's command for these jobs. Resuming the batch covers them all, and keeps them under its
 * budget.
 */
export function needsBatchCommand(group: Attention): boolean {
  return group.every(
    ({ status, goesOnWithBatch }) => status === 'not_started' || lacksWorker(status) || goesOnWithBatch,
  );
}

/** The Temporal UI's list of a batch's runs that need attention. If not all fit in a link, it has the most urgent. */
export async function attentionLink(
  report: { id: string; linkToRuns?(ids: string[]): Promise<RunsLink | null> },
  { jobs }: Digest,
): Promise<{ url: string; text: string } | undefined> {
  const started = needsAttention(jobs)
    .flat()
    .filter(({ status }) => status !== 'not_started');
  const link = await report.linkToRuns?.(started.map(({ id }) => id));
  if (!link || !webUrl(link.url)) return undefined;
  const { url, listed, unlisted } = link;
  const runs = unlisted > 0 ? `The first ${listed} of these runs` : listed === 1 ? 'This run' : 'These runs';
  return { url, text: `${runs} in Temporal` };
}
