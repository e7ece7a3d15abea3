/** A job's summary. It is stored at every ending. For a run that has not ended, it is made from the log. */
import { decide } from '../conversation/decide.js';
import type { Attempt } from '../log/conversation-records.js';
import type { ResultRecord, Summary } from '../log/records.js';
import type { RunState } from '../log/run-state.js';
import { promptTokens } from '../usage.js';
import { paidByOthers } from './charges.js';
import type { Note } from './notes.js';
import { answeredAt, hasAnswer } from './research-rules.js';
import type { Ending, LiveStatus, Overview, Totals } from './result.js';
import { spendingOf } from './spending.js';
import { attemptInFlight } from './totals.js';

/** `live` applies if the run's newest execution has not ended. */
export function summaryOf(run: RunState, live: LiveStatus): Summary {
  if (run.result) return summaryWith(run, run.result.outcome, run.result.notes);
  const inFlight = attemptInFlight(run, live);
  const totals = run.totals(inFlight);
  if (!run.hasCompleted) return { ...summaryWith(run, { status: live, ...totals }, [], inFlight), live };
  const summary = summaryWith(run, { status: 'completed', ...totals }, [], inFlight);
  return { ...summary, overview: { ...summary.overview, tasks: live }, live };
}

/**
 * The record that ends an execution. A finished answer beats any limit, and a refusal is final, even when the
 * response was stored in the instant that something else stopped the run.
 */
export function resultRecord(run: RunState, stoppedAs: Ending, notes: Note[] = []): ResultRecord {
  const decided = decide(run.conversation.loop, run.job.policy).ending;
  let ending = decided?.status === 'refused' ? decided : stoppedAs;
  if (hasAnswer(run)) ending = { status: 'completed' };
  const totals = run.totals();
  // A run that is cancelled while it waits for approval has not been working since its last result.
  const elapsedMs = totals.elapsedMs + (run.result ? 0 : Math.max(0, Date.now() - run.lastRecordAt));
  const outcome = { ...ending, ...totals, elapsedMs };
  return { type: 'result', ...summaryWith(run, outcome, notes), outcome };
}

/**
 * Whether a batch's job is `not_started` although it has a log: it ended without sending anything, because of the cap
 * or an outage, or its worker died between its first two records. A stored summary needs no `run`.
 */
export function hasNotStarted({ overview, spending }: Summary, run?: RunState): boolean {
  if (overview.batch === null || overview.task !== undefined) return false;
  if (run && !run.execution) return true;
  return (overview.reason === 'wall_budget' || overview.reason === 'spend_cap') && spending.requests === 0;
}

function summaryWith(run: RunState, outcome: Summary['outcome'], notes: Note[], inFlight?: Attempt): Summary {
  return {
    overview: overviewOf(run, outcome),
    outcome,
    answeredAt: outcome.status === 'refused' ? (run.result?.at ?? new Date().toISOString()) : answeredAt(run),
    tasksDone: run.sideRuns.done,
    spending: spendingOf(run),
    paidBy: paidByOthers(run, inFlight),
    notes,
  };
}

function overviewOf({ id, job, header }: RunState, outcome: Summary['outcome']): Overview {
  return {
    id,
    kind: 'run',
    title: job.title,
    status: outcome.status,
    reason: 'reason' in outcome ? outcome.reason : null,
    costUsd: outcome.costUsd,
    continuations: outcome.continuations,
    startedAt: header?.at ?? '',
    batch: header?.batch ?? null,
    tag: job.tag,
    ...(header?.parent && { parent: header.parent.id, task: header.parent.task }),
  };
}

export const RUN_ENDED = 'Run ended';

/** The fields of the one line that every ending logs. */
export function endingFields(outcome: Ending & Totals): Record<string, string | number | null> {
  return {
    id: outcome.id,
    status: outcome.status,
    ...('reason' in outcome && { reason: outcome.reason }),
    stopReason: outcome.stopReason,
    continuations: outcome.continuations,
    inputTokens: promptTokens(outcome.usage),
    outputTokens: outcome.usage.outputTokens,
    searches: outcome.usage.webSearchRequests,
    costUsd: outcome.costUsd,
  };
}
