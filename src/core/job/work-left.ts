/** Whether another execution of a run or a batch would do any good. */
import type { PoolLedger } from '../pool/protocol.js';
import type { BatchState, BatchTerms } from '../log/batch.js';
import { Budget, type Spender } from '../pool/budget.js';
import { decide } from '../conversation/decide.js';
import { writerMicros } from './deep.js';
import type { RunExecution, RunTerms } from '../log/executions.js';
import { countedMicros } from '../conversation/lost-attempts.js';
import type { Limits, Spend } from './limits.js';
import { limitAhead } from '../conversation/loop-state.js';
import { hasAnswer, totalsOf } from './outcome.js';
import type { AbortReason } from './result.js';
import type { RunState } from '../log/run-state.js';
import { missingTasks, researchLimits } from '../log/side-runs.js';
import { toMicros, totalTokens } from '../usage.js';

/** An ending that only a changed job gets past. */
export type DeadEnd = 'context_window' | 'max_tokens' | 'unknown_stop_reason';

export type Obstacle =
  | { kind: 'completed' | 'refused' | 'needs_approval' | 'nothing_to_write_up' | 'no_work' | 'budget' }
  | { kind: 'dead_end'; reason: DeadEnd }
  | { kind: 'limit'; reason: AbortReason }
  /** It could go on, but someone has to ask for that. */
  | { kind: 'needs_resume' };

/** Why a run gets no new execution on these terms, if there is a reason. `resumed` is true if a user asks for one. */
export function obstacleTo(run: RunState, terms: RunTerms, resumed: boolean): Obstacle | undefined {
  const status = run.result?.outcome.status;
  if (status === undefined) return undefined;
  if (status === 'refused') return { kind: status };
  if (status === 'completed') return obstacleToTasks(run, terms);
  if (terms.wrapUp) return run.loop.last && !run.loop.wrappedUp ? undefined : { kind: 'nothing_to_write_up' };
  if (status === 'needs_approval' && !decisionOn(run)) return { kind: status };
  const deadEnd = deadEndOf(run);
  if (deadEnd) return { kind: 'dead_end', reason: deadEnd };
  const limit = limitInTheWay(run, terms);
  if (limit) return { kind: 'limit', reason: limit };
  return !resumed && (status === 'truncated' || status === 'cancelled')
    ? { kind: 'needs_resume' }
    : undefined;
}

/** The same for a batch that has ended. `work` is its jobs that meet no obstacle. */
export function obstacleToBatch(
  { result }: BatchState,
  { budgetUsd, resumed }: BatchTerms,
  { work, ...ledger }: Pick<PoolLedger, 'spentMicros' | 'jobsRun'> & { work: Spender[] },
): Obstacle | undefined {
  if (work.length === 0 && result?.overview.status === 'completed') return { kind: 'completed' };
  if (!resumed && result?.overview.status === 'cancelled') return { kind: 'needs_resume' };
  if (work.length === 0) return { kind: 'no_work' };
  const budget = new Budget(budgetUsd === null ? null : toMicros(budgetUsd), ledger);
  return work.some((job) => budget.grant(job, true) !== undefined) ? undefined : { kind: 'budget' };
}

export function limitInTheWay(run: RunState, terms: RunTerms): AbortReason | undefined {
  // A Message Batch is already paid for, whatever the limits say.
  if (run.openMessageBatch) return undefined;
  if (!hasAnswer(run) && !run.job.deep) return limitAhead(run.loop, researchLimits(run.job, terms));
  const { micros, tokens } = hasAnswer(run) ? leftOf(run, terms.limits) : leftForBranches(run, terms);
  return micros === 0 ? 'max_cost' : tokens === 0 ? 'max_total_tokens' : undefined;
}

/** What a job's limits leave, its side runs counted. */
export function leftOf(run: RunState, { maxCostUsd, maxTotalTokens }: Limits): Spend {
  const { micros, tokens } = spentBy(run);
  return {
    micros: Math.max(0, toMicros(maxCostUsd) - micros),
    tokens: Math.max(0, (maxTotalTokens ?? Infinity) - tokens),
  };
}

export function leftForBranches(run: RunState, terms: RunTerms): Spend {
  const { micros, tokens } = leftOf(run, researchLimits(run.job, terms));
  return { micros: Math.max(0, micros - writerMicros(terms.limits)), tokens };
}

/** The user's answer to what a run has stopped to ask. */
export function decisionOn(run: RunState): { approved: boolean } | undefined {
  return run.job.deep ? run.decision : run.conversation.at(-1)?.approval;
}

export function spentBy(run: RunState): Spend {
  const totals = totalsOf(run);
  return { micros: countedMicros(totals), tokens: totalTokens(totals.usage) + run.loop.lost.tokens };
}

/** An interrupted execution hands on its wall clock, unless that ran out while nothing was running. */
export function inheritedClock(run: RunState, limits: Limits): Pick<RunExecution, 'clockStartedAt'> {
  const { execution, result, segments, unstored, sideRuns } = run;
  if (!execution || result) return {};
  // The time that a job waits for its first turn at the API does not count.
  const [first] = [...unstored.values(), ...segments.map(({ sent }) => sent)].sort((a, b) =>
    a.at.localeCompare(b.at),
  );
  if (!first && sideRuns.all.length === 0) return {};
  const clockStartedAt =
    execution.clockStartedAt ?? Math.max(Date.parse(execution.at), Date.parse(first?.at ?? execution.at));
  return clockStartedAt + limits.wallBudgetMs > Date.now() ? { clockStartedAt } : {};
}

function obstacleToTasks(run: RunState, terms: RunTerms): Obstacle | undefined {
  const missing = missingTasks(run, terms);
  if (missing.length === 0) return { kind: 'completed' };
  // A task that has never been tried gets its execution anyway, so that the result says why it was not done.
  const limit = missing.every((wanted) => run.sideRuns.resultOf(wanted))
    ? limitInTheWay(run, terms)
    : undefined;
  return limit && { kind: 'limit', reason: limit };
}

function deadEndOf(run: RunState): DeadEnd | undefined {
  if (run.result?.outcome.status !== 'truncated') return undefined;
  const { ending } = decide({ ...run.loop, pardoned: true }, run.job.policy);
  return ending?.status === 'truncated' ? (ending.reason as DeadEnd) : undefined;
}
