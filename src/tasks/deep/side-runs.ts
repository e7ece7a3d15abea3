/** Helpers shared by the steps of a deep run: what state a side run is in, and whether it can be used or retried. */
import type { BetaContentBlockParam } from '@anthropic-ai/sdk/resources/beta';
import type { BranchAbout } from '../../core/job/deep.js';
import type { FrozenJob } from '../../core/job/job.js';
import { type Ending, endingIn } from '../../core/job/result.js';
import type { RunState } from '../../core/log/run-state.js';
import { obstacleTo } from '../../core/job/work-left.js';
import { citedTextsOf } from '../../evidence/claims.js';
import { isAttachment } from '../../evidence/lookups.js';
import { writeUpOf } from '../../evidence/shown-text.js';
import type { Side } from '../task.js';

/** Whether a branch has ended with something that the report can use. */
export function isUsable(branch: Side<BranchAbout>): boolean {
  if (hasFullContext(branch)) return citedTextsOf(branch.run).some(({ claims }) => claims.length > 0);
  return branch.run.result?.outcome.status === 'completed' || hasUsedItsShare(branch);
}

/** Whether a branch has filled its context window. Another try would not help, so the report uses what it has. */
export function hasFullContext({ run }: Side<BranchAbout>): boolean {
  const outcome = run.result?.outcome;
  if (outcome?.status === 'failed')
    return outcome.reason === 'request_too_large' && run.conversation.segments.length > 0;
  return outcome?.status === 'truncated' && outcome.reason === 'context_window';
}

/** It stopped at a limit, and wrote up what it had. */
export function hasUsedItsShare({ run }: Side<BranchAbout>): boolean {
  return run.result?.outcome.status === 'aborted' && writeUpOf(run) !== undefined;
}

/** Whether `resume` would continue this side run, given enough money. */
export function mayRetry(run: RunState): boolean {
  const obstacle = run.execution && obstacleTo(run, run.execution, true);
  return !obstacle || obstacle.kind === 'limit';
}

/** How a deep run ends when this side run gave no result. If it never started, the money had run out. */
export function endingOf(run: RunState | undefined): Ending {
  const outcome = run?.result?.outcome;
  if (!outcome) return run?.execution ? { status: 'cancelled' } : { status: 'aborted', reason: 'max_cost' };
  return endingIn(outcome);
}

export function attachmentsOf({ params }: FrozenJob): BetaContentBlockParam[] {
  return params.messages
    .flatMap(({ role, content }) => (role === 'user' && typeof content !== 'string' ? content : []))
    .filter(isAttachment);
}
