/** A run's figures and ending, read from its log. */
import { decide } from '../conversation/decide.js';
import { lostOf } from '../conversation/lost-attempts.js';
import type { ResultRecord } from '../log/records.js';
import type { Ending, LiveStatus, Overview, Totals } from './result.js';
import type { Attempt, RunState } from '../log/run-state.js';
import { paidByOthers, withSideSpend } from '../log/side-runs.js';
import { promptTokens, toMicros, toUsd } from '../usage.js';

/** The attempt that a worker is making now, if the run is live. */
export function attemptInFlight(run: RunState, status: Overview['status']): Attempt | undefined {
  const last = run.attemptsAtNext.at(-1);
  const isCurrent = status === 'running' && last?.execution === run.execution?.token && !last?.failure;
  return isCurrent ? last : run.result ? undefined : run.openMessageBatch;
}

export function totalsOf(run: RunState, inFlight?: Attempt): Totals {
  const { segments, usage, micros, last } = run.loop;
  const lost = lostOf(run, inFlight);
  const own = {
    id: run.id,
    stopReason: last?.stopReason ?? null,
    stopSequence: run.conversation.at(-1)?.message.stop_sequence ?? null,
    segments,
    continuations: Math.max(0, segments - 1),
    elapsedMs: run.elapsedMs,
    usage,
    costUsd: toUsd(micros + toMicros(lost.costUsd)),
    lost,
  };
  return withSideSpend(own, run.sideRuns.all);
}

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
  const decided = decide(run.loop, run.job.policy).ending;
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

/** Whether the research is done, although its tasks may not be. */
export function hasAnswer(run: RunState): boolean {
  if (run.job.deep) return run.sideRuns.resultOf({ task: 'write' })?.isWhole ?? false;
  return decide(run.loop, run.job.policy).ending?.status === 'completed';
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
