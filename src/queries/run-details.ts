import { queriesOf } from '../core/conversation/blocks.js';
import { branchesOf } from '../core/job/deep.js';
import { hasNotStarted, summaryOf } from '../core/job/summary.js';
import { attemptInFlight } from '../core/job/totals.js';
import type { Attempt, Segment } from '../core/log/conversation-records.js';
import type { Placement } from '../core/log/executions.js';
import { type NextStep, nextStepOfRun } from '../core/job/next-step.js';
import { asWritten } from '../core/job/house-rules.js';
import { questionOf } from '../core/job/question.js';
import {
  type AttemptDetails,
  isLive,
  type LiveStatus,
  type Outcome,
  type RunDetails,
  type SegmentDetails,
} from '../core/job/result.js';
import type { Summary } from '../core/log/records.js';
import type { RunState } from '../core/log/run-state.js';
import { statusAndCostOf } from '../core/log/side-runs.js';
import { cacheHitRate, toUsd } from '../core/usage.js';
import { sourcesOf } from '../evidence/claims.js';
import { failedLookups } from '../evidence/lookups.js';
import { askedIn } from '../tasks/follow-up.js';
import { additionsOf, termsFor } from '../tasks/index.js';
import type { RowView } from '../tasks/task.js';
import { type ResultData, resultOf } from './run-result.js';

export interface DetailsData extends Omit<RunDetails, 'result' | 'nextCommand' | 'advice'> {
  result: ResultData | null;
  nextStep: NextStep | undefined;
}

/** `liveStatus` applies if the run has not ended. */
export function detailsOf(run: RunState, liveStatus: LiveStatus, view?: RowView): DetailsData {
  const summary = summaryOf(run, liveStatus);
  const { overview, outcome, live, spending } = summary;
  const { status } = outcome;
  const inFlight = attemptInFlight(run, live ?? status);
  const totals = run.totals(inFlight);
  const terms = run.execution && termsFor(run, run.execution);
  // Only its parent can resume a side run, so it has no next step of its own.
  const nextStep = run.header?.parent?.task ? undefined : nextStepOfRun(run, live ?? status, terms);
  const attempts = [
    ...run.conversation.segments.map(storedAttempt),
    ...[...run.conversation.unstored.values()].map((attempt) =>
      unstoredAttempt(attempt, attempt === inFlight),
    ),
  ];
  const result = hasEnded(outcome) ? resultOf(run, outcome, additionsOf(run, view)) : null;
  const question = questionOf(asWritten(run.job));
  return {
    ...overview,
    status: hasNotStarted(summary, run) ? 'not_started' : status,
    model: run.model,
    totals,
    responses: spending.responses,
    prompt: run.header?.parent && !run.header.parent.task ? askedIn(question) : question,
    result,
    segments: run.conversation.segments.map(segmentDetails),
    attempts: attempts.sort((a, b) => a.startedAt.localeCompare(b.startedAt)),
    sources: result?.sources ?? sourcesOf(run, []),
    failedLookups: failedLookups(run),
    cache: {
      hitRate: cacheHitRate(totals.usage),
      savedUsd: toUsd(spending.savedMicros),
    },
    refusal:
      status === 'refused'
        ? {
            input: run.job.params.messages,
            details: run.conversation.segments.at(-1)?.message.stop_details ?? null,
          }
        : null,
    ...(run.job.research.kind !== 'conversation' && { branches: branchesOf(run, liveStatus) }),
    sideRuns: run.sideRuns.all.map(({ id, task, label, paidBy, spend }) => ({
      id,
      task,
      label,
      paidBy,
      ...statusAndCostOf(spend, liveStatus),
    })),
    decisions: [
      ...run.planReviews,
      ...run.conversation.segments.flatMap(({ approval }) => approval ?? []),
    ].map(({ approved, reason = null, by = null }) => ({ approved, reason, by })),
    nextStep,
    url: urlOf(run),
  };
}

/** The page of a run or batch in the Temporal UI. */
export function urlOf({ id, execution }: { id: string; execution?: Placement }): string | null {
  return execution?.workflowsUrl ? `${execution.workflowsUrl}/${encodeURIComponent(id)}` : null;
}

function hasEnded(outcome: Summary['outcome']): outcome is Outcome {
  return !isLive(outcome.status);
}

function segmentDetails(segment: Segment): SegmentDetails {
  return {
    number: segment.number,
    stopReason: segment.turn.stopReason,
    startedAt: segment.sent.at,
    durationMs: Date.parse(segment.at) - Date.parse(segment.sent.at),
    usage: segment.bill.usage,
    costUsd: toUsd(segment.bill.micros),
    requestId: segment.requestId ?? null,
    queries: queriesOf(segment.message.content),
    tools: segment.calls.map(({ block, output }) => ({
      name: block.name,
      outcome: output ? (output.isError ? 'error' : 'ok') : 'not_run',
    })),
  };
}

function storedAttempt(segment: Segment): AttemptDetails {
  const { number, startedAt, durationMs, costUsd, requestId } = segmentDetails(segment);
  return { segment: number, startedAt, durationMs, outcome: 'stored', error: null, costUsd, requestId };
}

function unstoredAttempt({ segment, at, failure, bill }: Attempt, isInFlight: boolean): AttemptDetails {
  return {
    segment,
    startedAt: at,
    durationMs: failure ? Date.parse(failure.at) - Date.parse(at) : null,
    outcome: failure?.outcome ?? (isInFlight ? 'in_flight' : 'lost'),
    error: failure?.error ?? (isInFlight ? null : 'The worker stopped before the response ended'),
    costUsd: toUsd(bill?.micros ?? 0),
    requestId: failure?.requestId ?? null,
  };
}
