/** Puts the next step for a run or batch, or the reason why there is none, into a command or a sentence. */
import { UNKNOWN_MODEL_ADVICE } from '../core/conversation/providers.js';
import type { Limits } from '../core/job/limits.js';
import type { NextStep, RefusedRequest } from '../core/job/next-step.js';
import type { LimitReason } from '../core/job/result.js';
import type { DeadEnd, Obstacle } from '../core/job/work-left.js';

const LIMIT_FLAGS: Record<LimitReason, string> = {
  max_continuations: '--max-continuations',
  wall_budget: '--wall-budget',
  max_cost: '--max-cost',
  max_total_tokens: '--max-total-tokens',
};

const WHAT_TO_CHANGE: Record<DeadEnd | RefusedRequest, string> = {
  context_window: 'The conversation fills the context window. Start a new run with "compaction: true".',
  max_tokens:
    'Its JSON output was cut off, and cannot be continued. Start a new run with a higher "maxTokens".',
  unknown_stop_reason: 'This version of Longhaul does not know how to continue after its last stop reason.',
  request_too_large:
    'The request is too large for the API. Start a new run with less input, or with "compaction: true".',
  invalid_request:
    'The API would refuse the same request again. Correct what the error names, and run the job again.',
  unknown_model: UNKNOWN_MODEL_ADVICE,
};

export function commandOf(step: NextStep | undefined): string | null {
  if (!step || step.action === 'change_job') return null;
  if (step.action === 'approve') return `longhaul approve ${step.id}`;
  const budget = step.budgetUsd === undefined ? [] : [`--budget ${step.budgetUsd}`];
  return [
    `longhaul ${step.action}`,
    step.id,
    ...limitFlags(step.limits),
    ...budget,
    ...(step.here ? ['--here'] : []),
  ].join(' ');
}

export function adviceOf(step: NextStep | undefined): string | null {
  return step?.action === 'change_job' ? WHAT_TO_CHANGE[step.reason] : null;
}

export function describeObstacle(obstacle: Obstacle, id: string): string {
  switch (obstacle.kind) {
    case 'completed':
      return 'It has completed.';
    case 'refused':
      return 'It was refused, and a refusal is never retried.';
    case 'needs_approval':
      return `It waits for a decision: longhaul approve ${id}, or longhaul deny ${id}.`;
    case 'nothing_to_write_up':
      return 'It has found nothing since its start or its last write-up.';
    case 'no_work':
      return 'None of its jobs can go further with these settings.';
    case 'budget':
      return 'Its budget is spent. Raise --budget to continue.';
    case 'dead_end':
      return WHAT_TO_CHANGE[obstacle.reason];
    case 'limit':
      return `It is at its limit. Raise ${LIMIT_FLAGS[obstacle.reason]} to continue.`;
    case 'needs_resume':
      return `To resume it: longhaul resume ${id}`;
  }
}

function limitFlags({
  maxContinuations,
  wallBudgetMs,
  maxCostUsd,
  maxTotalTokens,
}: Partial<Limits> = {}): string[] {
  const values: Record<LimitReason, unknown> = {
    max_continuations: maxContinuations,
    wall_budget: wallBudgetMs && `${Math.ceil(wallBudgetMs / 60_000)}m`,
    max_cost: maxCostUsd,
    max_total_tokens: maxTotalTokens,
  };
  return Object.entries(values).flatMap(([reason, value]) =>
    typeof value === 'number' || typeof value === 'string'
      ? `${LIMIT_FLAGS[reason as LimitReason]} ${value}`
      : [],
  );
}
