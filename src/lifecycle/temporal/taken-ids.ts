/** A workflow that a dead process has left open would keep a batch's job from starting again. */
import type { Client } from '@temporalio/client';
import { lacksWorker, type LiveStatus } from '../../core/job/result.js';
import { type Executed, hasExecution, isOpen } from '../../core/log/executions.js';
import { hasDied } from '../../local/process.js';
import type { Store } from '../../store/store.js';
import { describeWorkflow, liveStatus, type Workflow } from './liveness.js';
import { terminate } from './workflows.js';

export interface BegunJob extends Pick<Executed, 'id' | 'executions'> {
  /** Undefined if it has a result. */
  live?: LiveStatus;
}

export async function freeIdOf(store: Store, client: Client, job: BegunJob): Promise<void> {
  const workflow = await describeWorkflow(client, job.id);
  if (workflow?.isRunning && (await hasNoWorker(store, client, job, workflow)))
    await terminate(client, job.id, workflow, 'Its worker was gone. A new workflow resumes it.');
}

/** A kill can come before a child has written to its log, and after any run has stored its result. */
async function hasNoWorker(
  store: Store,
  client: Client,
  { executions, live }: BegunJob,
  { token, parent }: Workflow,
): Promise<boolean> {
  const batch = await store.begunBatch(parent);
  if (batch) {
    if (typeof token !== 'string' || !hasExecution(batch.state, token)) return false;
    const observer = { store, clientIfUp: () => Promise.resolve(client) };
    return !isOpen(batch.state, token) || lacksWorker(await liveStatus(observer, batch));
  }
  const execution = executions.find((each) => each.token === token);
  if (!execution) return false;
  return lacksWorker(live) || hasDied(execution.owner);
}
