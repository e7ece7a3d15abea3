/** The repair that would help a job, with the limits and the budget that it needs. */
import { type NextStep, raisedLimits } from '../core/job/next-step.js';
import type { BatchData } from '../core/job/batch-result.js';
import type { BatchTerms } from '../core/log/batch.js';
import type { RunTerms } from '../core/log/executions.js';
import type { RunState } from '../core/log/run-state.js';
import { termsOfJob } from './job-terms.js';
import { repair } from '../tasks/repair/task.js';
import type { JobView } from './batch-jobs.js';

type RepairStep = Extract<NextStep, { action: 'resume' | 'repair' }>;

export function repairOfRun(
  run: RunState,
  terms: RunTerms | undefined = run.execution,
): RepairStep | undefined {
  if (!terms || run.result?.outcome.status !== 'completed') return undefined;
  if (repair.cellsLeft(run, { ...terms, repair: {} }).length === 0) return undefined;
  return { action: 'repair', id: run.id, limits: raisedLimits(run, terms) };
}

export function repairOfJob({ entry, run, outline }: JobView, plan: BatchTerms): RepairStep | undefined {
  if (!run || entry.index >= (plan.first ?? Infinity)) return outline?.repair;
  return repairOfRun(run, termsOfJob(plan, entry));
}

/** A batch's job is repaired through its batch, so that the budget applies. */
export function repairInBatch(
  view: JobView,
  plan: BatchTerms & { jobs: number },
  { id, costUsd }: BatchData,
): RepairStep | undefined {
  const step = repairOfJob(view, plan);
  if (!step) return undefined;
  const { budgetUsd, jobs } = plan;
  const coversOneJob = budgetUsd === null || budgetUsd - costUsd > costUsd / jobs;
  return { ...step, id, budgetUsd: coversOneJob ? undefined : Math.ceil(2 * Math.max(budgetUsd, costUsd)) };
}
