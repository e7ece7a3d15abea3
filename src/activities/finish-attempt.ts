/** Writes the end of an attempt into the log, and tells Temporal what to do next. */
import {
  activityInfo,
  ApplicationFailure,
  cancellationDetails,
  cancellationSignal,
  cancelled,
} from '@temporalio/activity';
import { billOf } from '../claude/bill.js';
import { contextAfter } from '../claude/context-size.js';
import { type Fault, withAdvice } from '../claude/errors.js';
import { dropAfter, reasonToGiveUp } from '../claude/recovery.js';
import { reserveAfter } from '../claude/reserve.js';
import { needsSecondTry } from '../claude/short-calls.js';
import type { Reply } from '../claude/stream.js';
import { queriesOf, textAfterTools, textOf } from '../core/conversation/blocks.js';
import type { Attempt, FailureRecord, Segment, SegmentRecord } from '../core/log/conversation-records.js';
import type { Spend } from '../core/job/limits.js';
import type { Step } from '../core/protocol.js';
import type { RunState } from '../core/log/run-state.js';
import { excerpt, isBlank } from '../core/text.js';
import { readableText } from '../core/conversation/transcript.js';
import { shortfallAfter } from '../evidence/answer/shortfall.js';
import { outputProblem } from '../jobs/output-schema.js';
import { worstCaseOfRead } from '../jobs/page-reads.js';
import type { RunLog } from '../store/store.js';
import type { Dependencies } from './dependencies.js';
import { countAttempt, countSegment } from './metrics.js';
import { persist, type Heartbeat } from './heartbeat.js';
import { withoutConnectorTokens } from './redaction.js';
import { showsPreviews } from '../core/log/executions.js';

const PREVIEW_CHARACTERS = 120;
const PREVIEW_QUERIES = 6;
/** In an outage, a retry waits at most this many times `firstRetryMs`, or until the next probe. */
const OUTAGE_BACKOFF = 8;

/** An attempt that has been claimed in the log. */
export interface Call {
  log: RunLog;
  heartbeat: Heartbeat;
  attempt: string;
}

export async function finishAttempt(deps: Dependencies, call: Call, reply: Reply): Promise<Step> {
  const { state: run } = call.log;
  const attempt = await record(deps, call, reply);

  // Of two overlapping attempts, the loser returns the winner's response.
  const stored = run.conversation.segments[attempt.segment - 1];
  if (stored) return segmentStep(run, stored);
  if (cancellationSignal().aborted || !reply.fault) return cancelled();
  if (attempt.failure?.concession) {
    throw ApplicationFailure.create({
      message: attempt.failure.error,
      type: reply.fault.errorClass,
      nextRetryDelay: 1,
    });
  }
  const hopeless = reasonToGiveUp(run, { hasReached: deps.pacer.hasReached, provider: deps.claude.provider });
  throw hopeless
    ? ApplicationFailure.nonRetryable(hopeless.error, hopeless.reason)
    : faultFailure(deps, run, reply.fault);
}

export async function record(deps: Dependencies, call: Call, reply: Reply): Promise<Attempt> {
  const { state: run } = call.log;
  const attempt =
    run.conversation.unstored.get(call.attempt) ??
    run.conversation.segments.find(({ sent }) => sent.attempt === call.attempt)?.sent;
  if (!attempt) throw new Error(`The log of ${run.id} has no attempt ${call.attempt}.`);

  let end = reply.fault
    ? failureRecord(deps, call, attempt, reply)
    : segmentRecord(deps, run, attempt, reply);
  const propose = (): typeof end | undefined => {
    // Two workers can collect one Message Batch.
    if (attempt.failure || !run.conversation.unstored.has(attempt.attempt)) return undefined;
    if (end.type === 'segment' && run.conversation.segments.length >= attempt.segment) end = duplicateOf(end);
    return end;
  };
  if (await persist(call.heartbeat, () => call.log.append(propose))) {
    await persist(call.heartbeat, () => deps.capKeeper.charge(run, attempt));
    count(end);
    if (end.type === 'segment') deps.usualCosts.add(run, end.bill);
  }
  return attempt;
}

/** What an attempt counts for if it is lost before the run has a segment. Other runs are no guide to a PDF. */
export function lostEstimateFor({ usualCosts, prices }: Dependencies, run: RunState): Spend | undefined {
  return run.job.expectsPdf
    ? worstCaseOfRead(run, run.execution?.economy ?? false, prices)
    : usualCosts.estimateFor(run);
}

/** A segment as the history shows it. */
export function segmentStep(run: RunState, { turn, requestId, message }: Segment): Step {
  const step = { outcome: 'segment', turn, lost: run.conversation.loop.lost, requestId } as const;
  if (!showsPreviews(run) || turn.stopReason === 'refusal') return step;
  const queries = queriesOf(message.content).slice(0, PREVIEW_QUERIES);
  const preview = excerpt(textAfterTools(message.content) || textOf(message.content), PREVIEW_CHARACTERS);
  return { ...step, queries: queries.map((query) => excerpt(query, 64)), preview };
}

export function faultFailure(deps: Dependencies, run: RunState, fault: Fault): ApplicationFailure {
  if (!fault.retry)
    return ApplicationFailure.nonRetryable(withAdvice(fault, deps.claude.provider), fault.errorClass);
  const { firstRetryMs, longestRetryMs } = deps.timings;
  // In an outage the worker's queue already spaces requests out. A long backoff would only make the run resume late.
  const outage = deps.pacer.queueFor(run.job.params.model).outage;
  const longestMs = outage ? Math.max(firstRetryMs * OUTAGE_BACKOFF, outage.probeEveryMs) : Infinity;
  const backoffMs = Math.min(firstRetryMs * 2 ** (activityInfo().attempt - 1), longestMs, longestRetryMs);
  // Runs that were turned away together must not all come back together.
  const jitterMs = Math.random() * backoffMs;
  const isCrowded =
    fault.retryAfterMs !== undefined || ['rate_limit', 'overloaded'].includes(fault.errorClass);
  return ApplicationFailure.create({
    message: fault.message,
    type: fault.errorClass,
    nextRetryDelay: isCrowded
      ? Math.ceil(Math.max(fault.retryAfterMs ?? 0, backoffMs / 2) + jitterMs)
      : Math.ceil(backoffMs),
  });
}

function segmentRecord(
  deps: Dependencies,
  run: RunState,
  attempt: Attempt,
  reply: Exclude<Reply, { fault: Fault }>,
): SegmentRecord {
  const { prices } = deps;
  const { job, conversation } = run;
  const { carried } = conversation;
  const message = { ...reply.message, content: withoutConnectorTokens(deps, job, reply.message.content) };
  const viaBatch = attempt.messageBatchId !== undefined;
  const text = textAfterTools(message.content);
  const isOutput = attempt.ask === 'format' || (job.policy.output === 'direct' && attempt.ask !== 'wrap_up');
  // A blank turn is nudged first; a format call that stays blank has failed.
  const isJudged =
    message.stop_reason === 'stop_sequence' ||
    (message.stop_reason === 'end_turn' && (attempt.ask === 'format' || !isBlank(text)));
  const contextBefore =
    attempt.ask === 'format' ? 0 : contextAfter(carried.map((earlier) => earlier.message));
  const bill = billOf(message, prices, viaBatch, contextBefore);
  const segment: SegmentRecord = {
    type: 'segment',
    attempt: attempt.attempt,
    requestId: reply.requestId,
    bill,
    asksAgain: needsSecondTry(conversation, attempt.ask, message) || undefined,
    reserve: job.policy.wrapUp ? reserveAfter(carried, { message, bill }, { prices, viaBatch }) : undefined,
    outputProblem:
      job.outputSchema && isOutput && isJudged ? outputProblem(job.outputSchema, text) : undefined,
    message,
  };
  return { ...segment, shortfall: shortfallAfter(run, attempt, segment) };
}

function failureRecord(
  deps: Dependencies,
  call: Call,
  attempt: Attempt,
  reply: Extract<Reply, { fault: Fault }>,
): FailureRecord {
  const { fault, lost, partial } = reply;
  const base = {
    type: 'failure',
    attempt: attempt.attempt,
    outcome: lost ? 'lost' : 'rejected',
    requestId: fault.requestId,
    bill: partial && billOf(partial, deps.prices, false),
    estimate: lost ? lostEstimateFor(deps, call.log.state) : undefined,
  } as const;
  if (!cancellationSignal().aborted) {
    const dropped = dropAfter(call.log.state, attempt, fault);
    return { ...base, errorClass: fault.errorClass, error: fault.message, ...dropped };
  }
  const content = withoutConnectorTokens(deps, call.log.state.job, partial?.content ?? []);
  const isStop = cancellationDetails()?.cancelRequested;
  return {
    ...base,
    errorClass: 'cancelled',
    error: isStop
      ? 'The call was stopped by the wall budget or by a cancel'
      : 'The worker lost the call, or shut down',
    text: isStop && partial ? readableText({ ...partial, content }) : undefined,
  };
}

function duplicateOf({ attempt, requestId, bill }: SegmentRecord): FailureRecord {
  const error = 'Another attempt was stored first';
  return { type: 'failure', attempt, outcome: 'duplicate', errorClass: 'duplicate', error, requestId, bill };
}

function count(end: FailureRecord | SegmentRecord): void {
  countAttempt(end.type === 'segment' ? 'none' : end.errorClass, end.bill);
  if (end.type === 'segment') countSegment(String(end.message.stop_reason));
}
