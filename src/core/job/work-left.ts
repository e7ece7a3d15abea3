/** Whether another execution of a run or a batch would do any good. */
import type { PoolLedger } from '../pool/protocol.js';
import type { BatchState, BatchTerms } from '../log/batch.js';
import { Budget, type Spender } from '../pool/budget.js';
import { decide } from '../conversation/decide.js';
import type { RunExecution, RunTerms } from '../log/executions.js';
import type { Limits } from './limits.js';
import { limitInTheWay, researchRulesOf } from './research-rules.js';
import type { LimitReason } from './result.js';
import type { RunState } from '../log/run-state.js';
import { toMicros } from '../usage.js';

/** An ending that would come again on `resume`. The user has to change the job. */
export type DeadEnd = 'context_window' | 'max_tokens' | 'unknown_stop_reason';

export type Obstacle =
  | { kind: 'completed' | 'refused' | 'needs_approval' | 'nothing_to_write_up' | 'no_work' | 'budget' }
  | { kind: 'dead_end'; reason: DeadEnd }
  | { kind: 'limit'; reason: LimitReason }
  /** The run could go on, but only if a user asks for that with `resume`. */
  | { kind: 'needs_resume' };

/** Why a run gets no new execution on these terms, if there is a reason. `resumed` is true if a user asks for one. */
export function obstacleTo(run: RunState, terms: RunTerms, resumed: boolean): Obstacle | undefined {
  const status = run.result?.outcome.status;
  if (status === undefined) return undefined;
  if (status === 'refused') return { kind: status };
  if (status === 'completed') return obstacleToTasks(run, terms);
  if (terms.wrapUp)
    return researchRulesOf(run).hasNewFindings(run) ? undefined : { kind: 'nothing_to_write_up' };
  if (status === 'needs_approval' && !run.decision) return { kind: status };
  const deadEnd = deadEndOf(run);
  if (deadEnd) return { kind: 'dead_end', reason: deadEnd };
  const limit = limitInTheWay(run, terms);
  if (limit) return atLimit(run, limit);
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

/** A new execution continues the wall clock of an interrupted one, unless that ran out while nothing was running. */
export function inheritedClock(run: RunState, limits: Limits): Pick<RunExecution, 'clockStartedAt'> {
  const { execution, result, sideRuns, conversation } = run;
  if (!execution || result) return {};
  // The time that a job waits for its first turn at the API does not count.
  const [first] = conversation.attempts.sort((a, b) => a.at.localeCompare(b.at));
  if (!first && sideRuns.all.length === 0) return {};
  const clockStartedAt =
    execution.clockStartedAt ?? Math.max(Date.parse(execution.at), Date.parse(first?.at ?? execution.at));
  return clockStartedAt + limits.wallBudgetMs > Date.now() ? { clockStartedAt } : {};
}

function obstacleToTasks(run: RunState, terms: RunTerms): Obstacle | undefined {
  const missing = run.sideRuns.missing(terms.tasks);
  if (missing.length === 0) return { kind: 'completed' };
  // A task that has never been tried gets its execution anyway, so that the result says why it was not done.
  const limit = missing.every((wanted) => run.sideRuns.resultOf(wanted))
    ? limitInTheWay(run, terms)
    : undefined;
  return limit && atLimit(run, limit);
}

/** A list's cost limit is its part of the budget that the user gave. */
function atLimit({ job }: RunState, reason: LimitReason): Obstacle {
  return reason === 'max_cost' && job.research.kind === 'list'
    ? { kind: 'budget' }
    : { kind: 'limit', reason };
}

function deadEndOf(run: RunState): DeadEnd | undefined {
  if (run.result?.outcome.status !== 'truncated') return undefined;
  const { ending } = decide({ ...run.conversation.loop, pardoned: true }, run.job.policy);
  return ending?.status === 'truncated' ? (ending.reason as DeadEnd) : undefined;
}
