import { describeCall, isResult, isServerCall, queriesOf } from '../core/blocks.js';
import { deadEndOf, LIMIT_FLAGS } from '../core/carry-on.js';
import type { Placement } from '../core/executions.js';
import type { Limits } from '../core/limits.js';
import { spendOf } from '../core/loop-state.js';
import { attemptInFlight, overviewOf, totalsOf } from '../core/outcome.js';
import type {
  AbortReason,
  AttemptDetails,
  FailedLookup,
  LiveStatus,
  RunDetails,
  SegmentDetails,
} from '../core/result.js';
import type { Attempt, RunState, Segment } from '../core/run-state.js';
import { cacheHitRate, toUsd } from '../core/usage.js';
import { resultOf } from './run-result.js';

/** `liveStatus` applies if the run has not ended. */
export function detailsOf(run: RunState, liveStatus: LiveStatus): RunDetails {
  const outcome = run.result?.outcome;
  const status = outcome?.status ?? liveStatus;
  const inFlight = attemptInFlight(run, status);
  const totals = totalsOf(run, inFlight);
  const attempts = [
    ...run.segments.map(storedAttempt),
    ...[...run.unstored.values()].map((attempt) => unstoredAttempt(attempt, attempt === inFlight)),
  ];
  return {
    ...overviewOf(run, outcome ?? { status: liveStatus }),
    status,
    model: run.job.params.model,
    totals,
    result: outcome ? resultOf(run, outcome) : null,
    segments: run.segments.map(segmentDetails),
    attempts: attempts.sort((a, b) => a.startedAt.localeCompare(b.startedAt)),
    sources: [...run.transcript.sources.values()],
    failedLookups: failedLookups(run),
    cache: {
      hitRate: cacheHitRate(totals.usage),
      savedUsd: toUsd(run.segments.reduce((sum, { bill }) => sum + bill.savedMicros, 0)),
    },
    refusal:
      status === 'refused'
        ? { input: run.job.params.messages, details: run.segments.at(-1)?.message.stop_details ?? null }
        : null,
    nextCommand: status === 'running' ? null : nextCommand(run),
    advice: deadEndOf(run) ?? null,
    url: urlOf(run),
  };
}

/** The page of a run or batch in the Temporal UI. */
export function urlOf({ id, execution }: { id: string; execution?: Placement }): string | null {
  return execution?.workflowsUrl ? `${execution.workflowsUrl}/${encodeURIComponent(id)}` : null;
}

function nextCommand(run: RunState): string | null {
  const outcome = run.result?.outcome;
  const resume = `longhaul resume ${run.id}`;
  if (outcome?.status === 'completed' || outcome?.status === 'refused' || deadEndOf(run)) return null;
  if (outcome?.status === 'needs_approval') return `longhaul approve ${run.id}`;
  if (outcome?.status !== 'aborted' || !run.execution) return resume;
  return `${resume} ${LIMIT_FLAGS[outcome.reason]} ${doubled(run, run.execution.limits)[outcome.reason]}`;
}

/** Twice the limit, or twice what was used if the last request went past it. */
function doubled(run: RunState, limits: Limits): Record<AbortReason, string | number> {
  const { micros, tokens } = spendOf(run.loop);
  const reserve = run.loop.last?.reserve;
  return {
    max_continuations: 2 * Math.max(limits.maxContinuations, run.segments.length - 1, 1),
    wall_budget: `${Math.ceil(limits.wallBudgetMs / 30_000)}m`,
    max_cost: Math.ceil(200 * Math.max(limits.maxCostUsd, toUsd(micros + (reserve?.micros ?? 0)))) / 100,
    max_total_tokens: 2 * Math.max(limits.maxTotalTokens ?? 0, tokens + (reserve?.tokens ?? 0)),
  };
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

/** Server tools fail inside a successful response. A call and its result can be in different segments. */
function failedLookups(run: RunState): FailedLookup[] {
  const blocks = run.conversation.flatMap(({ message }) => message.content);
  const calls = new Map(blocks.filter(isServerCall).map((call) => [call.id, call]));
  return blocks.flatMap((block) => {
    if (!isResult(block)) return [];
    const { content, is_error: isError } = block as { content?: { error_code?: string }; is_error?: boolean };
    const errorCode = content?.error_code ?? (isError ? 'error' : undefined);
    const call = calls.get(block.tool_use_id);
    return errorCode === undefined ? [] : { query: call ? describeCall(call) : block.type, errorCode };
  });
}
