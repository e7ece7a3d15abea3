/** How the workflows call activities. Temporal's retry policy is the only one there is. */
import {
  ActivityCancellationType,
  proxyActivities,
  proxyLocalActivities,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import type { WorkflowTimings, Ref } from '../core/protocol.js';

/**
 * Model and tool calls. They are retried until the wall timer cancels them, unless their error says that a retry cannot
 * help.
 */
export function work(pace: WorkflowTimings, summary: string): Activities {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: '30 days',
    heartbeatTimeout: pace.heartbeatTimeoutMs,
    retry: { initialInterval: pace.firstRetryMs, maximumInterval: pace.longestRetryMs },
    // A cancelled call still has its usage and text to record.
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
}

/**
 * Steps that call other services after the wall timer has stopped. They need a limit of their own: about two minutes of
 * retries.
 */
export function bookkeeping(summary: string): Activities {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: '1 hour',
    heartbeatTimeout: '15 seconds',
    retry: { maximumAttempts: 8, maximumInterval: '1 minute' },
  });
}

/** Steps that need nothing but the store. They wait for as long as it is away. */
export function storing(summary: string): Activities {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: '1 hour',
    heartbeatTimeout: '15 seconds',
    retry: { maximumInterval: '15 seconds' },
  });
}

/**
 * The same, for a run's first and last step. If `isLocal`, it is tried as a local activity, which saves the server a
 * round trip. A step that fails there is repeated as an ordinary one, so that the Temporal UI shows what it waits for.
 */
export function storingStep<Output>(
  { summary, isLocal }: { summary: string; isLocal: boolean },
  step: (activities: Activities) => Promise<Output>,
): Promise<Output> {
  if (!isLocal) return step(storing(summary));

  const options = { summary, startToCloseTimeout: '1 hour', retry: { maximumAttempts: 1 } } as const;
  return step(proxyLocalActivities<Activities>(options)).catch(() => step(storing(summary)));
}

export function refOf(execution: string | undefined): Ref {
  const { workflowId, firstExecutionRunId } = workflowInfo();
  return { id: workflowId, execution: execution ?? firstExecutionRunId };
}
