/** `approve` and `deny`: of a run's tool calls, of a deep run's plan, or of the calls of its branches. */
import { branchesOf } from '../core/job/deep.js';
import { LonghaulError } from '../core/errors.js';
import type { ApprovalRecord } from '../core/log/conversation-records.js';
import type { RunLog } from '../store/store.js';
import type { Context } from './context.js';
import { type ResumeOptions, resumeRun, sideRunError } from './runs.js';

export type UserDecision = Pick<ApprovalRecord, 'approved' | 'reason' | 'by'>;

export async function decideOn(
  context: Context,
  log: RunLog,
  decision: UserDecision,
  options: ResumeOptions,
): Promise<void> {
  const { state: run } = await log.sync();
  if (run.header?.parent?.task) throw sideRunError(run);
  await record(log, decision);
  for (const { id, status } of branchesOf(run, 'interrupted'))
    if (status === 'needs_approval') await record(await context.store.run(id).sync(), decision);
  await resumeRun(context, log, options);
}

function record(log: RunLog, decision: UserDecision): Promise<boolean> {
  return log.append((run) => {
    if (run.result?.outcome.status !== 'needs_approval')
      throw new LonghaulError(`${run.id} is not waiting for approval. See: longhaul show ${run.id}`);
    const earlier = run.decision;
    if (earlier && earlier.approved !== decision.approved)
      throw new LonghaulError(
        `${run.id} has been decided the other way. Continue with: longhaul resume ${run.id}`,
      );
    if (earlier) return undefined;
    if (run.conversation.pendingCalls.length > 0)
      return { type: 'approval', segment: run.conversation.carried.at(-1)?.number ?? 0, ...decision };
    const isAboutPlan = !run.sideRuns.resultOf({ task: 'plan' })?.isWhole;
    return {
      type: 'plan_review',
      plan: isAboutPlan ? run.sideRuns.of({ task: 'plan' }).at(-1)?.id : undefined,
      ...decision,
    };
  });
}
