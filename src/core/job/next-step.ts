/** What would help a run or a batch that has not completed. The CLI and the report choose the words. */
import { namesUnknownModel } from '../conversation/providers.js';
import type { PoolLedger } from '../pool/protocol.js';
import type { JobStatus } from './batch-result.js';
import type { BatchState } from '../log/batch.js';
import { Budget, type Spender } from '../pool/budget.js';
import type { RunTerms } from '../log/executions.js';
import { addSpend, type Limits } from './limits.js';
import { searchShare } from './list.js';
import { NO_SPEND } from '../conversation/loop-state.js';
import { limitInTheWay } from './research-rules.js';
import { type LimitReason, lacksWorker, type Outcome, type Overview } from './result.js';
import type { RunState } from '../log/run-state.js';
import { toMicros, toUsd } from '../usage.js';
import { leftOf, spentBy } from './totals.js';
import { type DeadEnd, obstacleTo } from './work-left.js';

/** The API refused the request itself, so it would refuse it again. */
export type RefusedRequest = 'request_too_large' | 'invalid_request' | 'unknown_model';

export type NextStep =
  | {
      action: 'resume' | 'repair';
      id: string;
      limits?: Partial<Limits>;
      budgetUsd?: number;
      /** Offer `--here`, because the task queue has no worker. */
      here?: boolean;
    }
  | { action: 'approve'; id: string }
  | { action: 'change_job'; reason: DeadEnd | RefusedRequest };

/** `terms` are those that the next execution would have. */
export function nextStepOfRun(
  run: RunState,
  status: JobStatus,
  terms: RunTerms | undefined = run.execution,
): NextStep | undefined {
  const { id, execution, result } = run;
  if (status === 'running') return undefined;
  if (!result || !terms) return { action: 'resume', id, here: execution && !execution.owner };
  const obstacle = obstacleTo(run, { ...terms, wrapUp: undefined }, true);
  if (obstacle?.kind === 'completed' || obstacle?.kind === 'refused') return undefined;
  if (obstacle?.kind === 'needs_approval') return { action: 'approve', id };
  // Another try at the task would fail in the same way, and the warnings say why.
  if (status === 'completed' && run.sideRuns.all.at(-1)?.spend?.isDeadEnd) return undefined;
  const reason = obstacle?.kind === 'dead_end' ? obstacle.reason : refusedRequestOf(result.outcome);
  if (reason) return { action: 'change_job', reason };
  const raised = raisedLimits(run, terms);
  const { maxCostUsd, ...limits } = raised;
  if (run.job.research.kind !== 'list' || maxCostUsd === undefined)
    return { action: 'resume', id, limits: raised };
  return { action: 'resume', id, limits, budgetUsd: maxCostUsd / searchShare(terms) };
}

/** A job of a batch that `resume` could continue. If it has reached its `limits`, `raised` holds the ones it needs. */
export interface ResumableJob extends Spender {
  limits: Limits;
  raised?: Partial<Limits>;
  /** The most that its unread PDFs can cost. */
  pdfMicros?: number;
}

export function nextStepOfBatch(
  { id, plan }: BatchState,
  status: Overview['status'],
  { resumable, ...ledger }: Pick<PoolLedger, 'spentMicros' | 'jobsRun'> & { resumable: ResumableJob[] },
): NextStep | undefined {
  if (lacksWorker(status)) return { action: 'resume', id, here: !plan.owner };
  if (status === 'running' || resumable.length === 0) return undefined;

  // A batch's limits override those of all its jobs, so they are raised only when nothing else is left to do.
  const free = resumable.filter(({ raised }) => !raised);
  const limits = free.length > 0 ? {} : highestLimits(resumable);
  const jobs = (free.length > 0 ? free : resumable).map(({ limitMicros, ...job }) => ({
    ...job,
    limitMicros: limits.maxCostUsd === undefined ? limitMicros : toMicros(limits.maxCostUsd),
  }));
  const budget = new Budget(plan.budgetUsd === null ? null : toMicros(plan.budgetUsd), ledger);
  // A job that was stopped halfway needs its whole limit. With only the rest of the budget it would stop again.
  const fits = (job: Spender): boolean =>
    budget.grant(job, job.spentMicros === 0 || job.isOnlyTasks === true) !== undefined;
  const stuck = jobs.find((job) => !fits(job));
  const forPdfs = jobs.reduce((sum, { pdfMicros = 0 }) => sum + pdfMicros, 0);
  if (!stuck && (forPdfs === 0 || forPdfs <= budget.money.leftMicros))
    return { action: 'resume', id, limits };
  const spentUsd = toUsd(ledger.spentMicros);
  const enoughUsd = spentUsd + toUsd(forPdfs + (stuck ? stuck.limitMicros - stuck.spentMicros : 0));
  return {
    action: 'resume',
    id,
    limits,
    budgetUsd: Math.ceil(Math.max(2 * (plan.budgetUsd ?? 0), 2 * spentUsd, enoughUsd)),
  };
}

function refusedRequestOf(outcome: Outcome): RefusedRequest | DeadEnd | undefined {
  if (outcome.status !== 'failed') return undefined;
  const { reason, error } = outcome;
  if (reason === 'not_found' && namesUnknownModel(error)) return 'unknown_model';
  // A deep run fails with the reason for which its branch stopped.
  if (reason === 'context_window' || reason === 'unknown_stop_reason') return reason;
  return reason === 'request_too_large' || reason === 'invalid_request' ? reason : undefined;
}

/** The limit that stopped the run, and every other that would stop it at once. */
export function raisedLimits(run: RunState, terms: RunTerms): Partial<Limits> {
  const outcome = run.result?.outcome;
  let raised: Partial<Limits> = {};
  let reason =
    outcome?.status === 'aborted' && outcome.reason !== 'spend_cap'
      ? outcome.reason
      : limitInTheWay(run, terms);
  while (reason) {
    raised = { ...raised, ...doubled(run, { ...terms.limits, ...raised })[reason] };
    reason = limitInTheWay(run, { ...terms, limits: { ...terms.limits, ...raised } });
  }
  const raisedSoFar = { ...terms.limits, ...raised };
  if (!lacksMoneyForPdfs(run, raisedSoFar)) return raised;
  // What the limit leaves now pays for judging their claims.
  const { maxCostUsd } = raisedSoFar;
  return { ...raised, maxCostUsd: Math.ceil(100 * (maxCostUsd + toUsd(microsForUnreadPdfs(run)))) / 100 };
}

/** The most that it can cost to read the PDFs that the run's last execution had no money for. */
export function microsForUnreadPdfs({ result }: RunState): number {
  return toMicros(result?.notes.find((note) => note.kind === 'pdfs_unread')?.neededUsd ?? 0);
}

export function lacksMoneyForPdfs(run: RunState, limits: Limits): boolean {
  return microsForUnreadPdfs(run) > leftOf(run, limits).micros;
}

/** Twice the limit, or twice what was used if the last request went past it. */
function doubled(run: RunState, limits: Limits): Record<LimitReason, Partial<Limits>> {
  const { micros, tokens } = addSpend(spentBy(run), run.conversation.loop.last?.reserve ?? NO_SPEND);
  return {
    max_continuations: {
      maxContinuations: 2 * Math.max(limits.maxContinuations, run.conversation.segments.length - 1, 1),
    },
    wall_budget: { wallBudgetMs: Math.ceil(limits.wallBudgetMs / 30_000) * 60_000 },
    max_cost: { maxCostUsd: Math.ceil(200 * Math.max(limits.maxCostUsd, toUsd(micros), 0.005)) / 100 },
    max_total_tokens: { maxTotalTokens: 2 * Math.max(limits.maxTotalTokens ?? 0, tokens) },
  };
}

/** Each limit that some job needs raised. A batch's limit applies to all its jobs, so it is the highest of any job. */
function highestLimits(jobs: ResumableJob[]): Partial<Limits> {
  const names = new Set(jobs.flatMap(({ raised = {} }) => Object.keys(raised) as (keyof Limits)[]));
  const highest = (name: keyof Limits): number =>
    jobs.reduce((most, { limits, raised }) => Math.max(most, raised?.[name] ?? limits[name] ?? 0), 0);
  return Object.fromEntries([...names].map((name) => [name, highest(name)]));
}
