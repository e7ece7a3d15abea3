import type { JobStatus } from '../core/batch-result.js';
import type { AbortReason, TruncationReason } from '../core/result.js';
import { dollars, excerpt, plural } from '../core/text.js';
import { readWhole, type Report, type ReportJob } from './report.js';

export interface Attention {
  job: ReportJob;
  /** Whole sentences on one line. They can quote a server, so they are untrusted text. */
  why: string;
  command: string | null;
}

const URGENCY: Record<JobStatus, number> = {
  failed: 0,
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

const REASONS = new Map<string, string>(
  Object.entries({
    max_continuations: 'Stopped at its limit of continuations.',
    wall_budget: 'Stopped when its time ran out.',
    max_cost: 'Stopped at its cost limit.',
    max_total_tokens: 'Stopped at its token limit.',
    max_tokens: 'Cut off at the length limit of a response.',
    context_window: "Cut off when the model's context window was full.",
    empty_response: 'The model ended without an answer.',
    schema: 'The answer did not fit the output schema.',
    unknown_stop_reason: 'The model stopped for a reason that Longhaul does not know.',
  } satisfies Record<AbortReason | TruncationReason, string>),
);

/** With fewer jobs than this, there is no "rest" to stand out from. */
const FEWEST_TO_COMPARE = 5;

/**
 * The jobs that a person should look at, each once, the most urgent first. Jobs that never started share
 * the entry of the first of them, whose command is `batchCommand`.
 */
export function needsAttention(jobs: ReportJob[], batchCommand: string | null = null): Attention[] {
  const outlierNotes = outliersAmong(jobs);
  const entries = jobs.flatMap((job): Attention[] => {
    if (job.status === 'not_started') return [];
    const why = [whyUnfinished(job), ...outlierNotes(job), lookupNote(job)].filter(Boolean).join(' ');
    return why ? [{ job, why, command: commandFor(job) }] : [];
  });

  const [first, ...others] = jobs.filter(({ status }) => status === 'not_started');
  if (first) {
    const who =
      others.length > 0
        ? `${others.length + 1} jobs never started, beginning with this one`
        : 'Never started';
    entries.push({ job: first, why: `${who}${inBrackets(first.reason)}.`, command: batchCommand });
  }
  return entries.sort((a, b) => URGENCY[a.job.status] - URGENCY[b.job.status]);
}

export function commandFor(job: ReportJob): string {
  return job.details?.nextCommand ?? `longhaul show ${job.id}`;
}

export function whyUnfinished({ status, reason, details }: ReportJob): string | undefined {
  const result = details?.result;
  switch (status) {
    case 'completed':
    case 'running':
    case 'not_started':
      return undefined;
    case 'aborted':
    case 'truncated':
      return REASONS.get(reason ?? '') ?? `Stopped early${inBrackets(reason)}.`;
    case 'failed':
      return result?.status === 'failed'
        ? `Failed${inBrackets(reason)}: ${excerpt(result.error, 300).replace(/(?<![.!?…])$/, '.')}`
        : `Failed${inBrackets(reason)}.`;
    case 'needs_approval': {
      const tools = result?.status === 'needs_approval' ? result.pending.map(({ name }) => name) : [];
      return `Waits for approval to call ${excerpt([...new Set(tools)].join(', '), 100) || 'a tool'}.`;
    }
    case 'interrupted':
      return 'Interrupted, with no worker to carry it on.';
    case 'cancelled':
      return 'Cancelled before it finished.';
    case 'refused':
      return 'The model declined this job. It will not be tried again.';
  }
}

function lookupNote({ status, details }: ReportJob): string | undefined {
  if (status !== 'completed' || !details?.failedLookups.length) return undefined;
  const codes = [...new Set(details.failedLookups.map(({ errorCode }) => errorCode))].join(', ');
  return `${plural(details.failedLookups.length, 'lookup')} failed (${excerpt(codes, 100)}), so the answer may have gaps.`;
}

/** Medians are of these jobs: one that never got a response says nothing of what is usual. */
export function hasAnswered({ details }: ReportJob): boolean {
  return (details?.totals.segments ?? 0) > 0;
}

function outliersAmong(jobs: ReportJob[]): (job: ReportJob) => string[] {
  const continuationsOf = (job: ReportJob): number => job.details?.totals.continuations ?? 0;
  const answered = jobs.filter(hasAnswered);
  if (answered.length < FEWEST_TO_COMPARE) return () => [];
  const continuations = usualRange(answered.map(continuationsOf), 5);
  const cost = usualRange(
    answered.map(({ costUsd }) => costUsd),
    0.1,
  );
  return (job) => {
    const notes = [];
    if (continuationsOf(job) > continuations.highest)
      notes.push(`Took ${continuationsOf(job)} continuations; the median is ${continuations.median}.`);
    if (job.costUsd > cost.highest)
      notes.push(`Cost ${dollars(job.costUsd)}; the median is ${dollars(cost.median)}.`);
    return notes;
  };
}

/**
 * Medians, so that runaways cannot hide each other by raising a mean. Where most jobs are alike the
 * deviation is 0, so an outlier must also be three times the median, and `leastGap` above it.
 */
function usualRange(values: number[], leastGap: number): { median: number; highest: number } {
  const median = medianOf(values);
  const deviation = medianOf(values.map((value) => Math.abs(value - median)));
  return { median, highest: median + Math.max(7 * deviation, 2 * median, leastGap) };
}

/** The lower of two middle values, so that it is always one that a job had. */
export function medianOf(values: number[]): number {
  return values.toSorted((a, b) => a - b)[(values.length - 1) >> 1] ?? 0;
}

function inBrackets(reason: string | null): string {
  return reason ? ` (${excerpt(reason, 60)})` : '';
}

export async function attentionOf(report: Report): Promise<Attention[]> {
  return needsAttention((await readWhole(report)).jobs, report.nextCommand);
}
