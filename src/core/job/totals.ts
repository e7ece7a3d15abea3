/** What a job has spent, its side runs included, and what its limits leave. */
import { countedMicros } from '../conversation/lost-attempts.js';
import type { Attempt } from '../log/conversation-records.js';
import type { RunTerms } from '../log/executions.js';
import type { RunState } from '../log/run-state.js';
import { toMicros, totalTokens, toUsd } from '../usage.js';
import { writerMicros } from './deep.js';
import type { Limits, Spend } from './limits.js';
import type { Overview } from './result.js';

/** The attempt that a worker is making now, if the run is live. */
export function attemptInFlight(run: RunState, status: Overview['status']): Attempt | undefined {
  const last = run.conversation.attemptsAtNext.at(-1);
  const isCurrent = status === 'running' && last?.execution === run.execution?.token && !last?.failure;
  if (isCurrent) return last;
  return run.result ? undefined : run.conversation.openMessageBatch;
}

export function spentBy(run: RunState): Spend {
  const totals = run.totals();
  return {
    micros: countedMicros(totals),
    tokens: totalTokens(totals.usage) + run.conversation.loop.lost.tokens,
  };
}

/** What a job's limits leave, its side runs counted. */
export function leftOf(run: RunState, { maxCostUsd, maxTotalTokens }: Limits): Spend {
  const { micros, tokens } = spentBy(run);
  return {
    micros: Math.max(0, toMicros(maxCostUsd) - micros),
    tokens: Math.max(0, (maxTotalTokens ?? Infinity) - tokens),
  };
}

const HELD_BACK = { share: 0.1, mostMicros: 250_000 };

/** The limits of a job's research, which leaves a part of the cost limit for the tasks after it. */
export function researchLimits({ limits, tasks }: RunTerms): Limits {
  if (tasks.length === 0) return limits;
  const limit = toMicros(limits.maxCostUsd);
  const heldBack = Math.min(HELD_BACK.mostMicros, Math.round(limit * HELD_BACK.share));
  return { ...limits, maxCostUsd: toUsd(limit - heldBack) };
}

export function leftForBranches(run: RunState, terms: RunTerms): Spend {
  const { micros, tokens } = leftOf(run, researchLimits(terms));
  return { micros: Math.max(0, micros - writerMicros(terms.limits)), tokens };
}
