/** A run's figures and ending, read from its log. */
import { decide } from '../conversation/decide.js';
import type { ResultRecord } from '../log/records.js';
import { hasAnswer } from './research-rules.js';
import type { Ending, LiveStatus, Overview, Totals } from './result.js';
import type { RunState } from '../log/run-state.js';
import { promptTokens } from '../usage.js';
import { attemptInFlight, paidByOthers, totalsOf } from './totals.js';

export function overviewOf(run: RunState, ending: Ending | { status: LiveStatus }): Overview {
  const { costUsd, continuations } = totalsOf(run, attemptInFlight(run, ending.status));
  return {
    id: run.id,
    kind: 'run',
    title: run.job.title,
    status: ending.status,
    reason: 'reason' in ending ? ending.reason : null,
    costUsd,
    continuations,
    startedAt: run.header?.at ?? '',
    batch: run.header?.batch ?? null,
    tag: run.job.tag,
    ...(run.header?.parent && { parent: run.header.parent.id, task: run.header.parent.task }),
  };
}

/**
 * The record that ends an execution. A finished answer beats any limit, and a refusal is final, even when the
 * response was stored in the instant that something else stopped the run.
 */
export function resultRecord(run: RunState, stoppedAs: Ending, warnings: string[] = []): ResultRecord {
  const decided = decide(run.conversation.loop, run.job.policy).ending;
  const ending: Ending = hasAnswer(run)
    ? { status: 'completed' }
    : decided?.status === 'refused'
      ? decided
      : stoppedAs;
  const totals = totalsOf(run);
  return {
    type: 'result',
    outcome: {
      ...ending,
      ...totals,
      elapsedMs: totals.elapsedMs + Math.max(0, Date.now() - run.lastRecordAt),
    },
    overview: overviewOf(run, ending),
    warnings,
    paidBy: paidByOthers(run),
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

/** Without the totals that an outcome also has. */
export function endingIn(outcome: Ending): Ending {
  const { status, reason, error } = outcome as Ending & { reason?: string; error?: string };
  return { status, reason, error } as Ending;
}
