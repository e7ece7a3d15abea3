/** Whether starting another execution of a run would do any good. */
import { decide } from './decide.js';
import { LonghaulError } from './errors.js';
import type { Executed, RunExecution } from './executions.js';
import type { Limits } from './limits.js';
import { limitAhead } from './loop-state.js';
import type { AbortReason, Outcome, TruncationReason } from './result.js';
import type { RunState } from './run-state.js';

/** The flag that raises each limit. */
export const LIMIT_FLAGS: Record<AbortReason, string> = {
  max_continuations: '--max-continuations',
  wall_budget: '--wall-budget',
  max_cost: '--max-cost',
  max_total_tokens: '--max-total-tokens',
};

const DEAD_ENDS: Partial<Record<TruncationReason, string>> = {
  context_window: 'The conversation fills the context window. Start a new run with "compaction: true".',
  max_tokens: 'Its JSON output was cut, and cannot be continued. Start a new run with a higher "maxTokens".',
  unknown_stop_reason: 'This version of Longhaul does not know how to continue after its last stop reason.',
};

/** The endings that the same command, or a batch run again, takes up by itself. `resume` takes up more. */
export function isRetriedUnasked({ status }: Pick<Outcome, 'status'>): boolean {
  return status === 'aborted' || status === 'failed';
}

/** Why an ended run cannot go on under these limits, or undefined if it can. */
export function obstacleTo(run: RunState, limits: Limits): string | undefined {
  const status = run.result?.outcome.status;
  if (status === undefined) return undefined;
  if (status === 'completed') return 'It has completed.';
  if (status === 'refused') return 'It was refused, and a refusal is never retried.';
  if (status === 'needs_approval' && !run.conversation.at(-1)?.approval) {
    return `It waits for a decision: longhaul approve ${run.id}, or longhaul deny ${run.id}.`;
  }
  const deadEnd = deadEndOf(run);
  if (deadEnd) return deadEnd;
  // A Message Batch is already paid for, whatever the limits say.
  const limit = run.openMessageBatch ? undefined : limitAhead(run.loop, limits);
  return limit && `It is at its limit. Raise ${LIMIT_FLAGS[limit]} to go on.`;
}

/** Why no higher limit or further try can help, if none can. */
export function deadEndOf(run: RunState): string | undefined {
  if (run.result?.outcome.status !== 'truncated') return undefined;
  const { ending } = decide({ ...run.loop, pardoned: true }, run.job.policy);
  return ending?.status === 'truncated' ? DEAD_ENDS[ending.reason] : undefined;
}

/** An interrupted execution hands on its wall clock, unless that ran out while nothing was running. */
export function inheritedClock(run: RunState, limits: Limits): Pick<RunExecution, 'clockStartedAt'> {
  if (!run.execution || run.result) return {};
  const clockStartedAt = run.execution.clockStartedAt ?? Date.parse(run.execution.at);
  return clockStartedAt + limits.wallBudgetMs > Date.now() ? { clockStartedAt } : {};
}

/** An id stands for one job for good. */
export function assertSameJob({ id, header }: Executed, fingerprint: string): void {
  if (!header || header.fingerprint === fingerprint) return;
  throw new LonghaulError(
    `The id ${id} belongs to a different job. Choose another id, or carry that one on with: longhaul resume ${id}`,
  );
}

/** Whether a command or a batch has work to do on a run. `resumed` is true for `resume`. */
export function hasWorkLeft(run: RunState, limits: Limits, resumed: boolean): boolean {
  if (!run.result) return true;
  const wasWaiting = run.result.outcome.status === 'needs_approval';
  return (
    (resumed || wasWaiting || isRetriedUnasked(run.result.outcome)) && obstacleTo(run, limits) === undefined
  );
}
