/** Stopping a run or a batch, whether or not a worker is alive. */
import { setTimeout as delay } from 'node:timers/promises';
import { ignoreUnreadable } from '../core/errors.js';
import { lacksWorker } from '../core/job/result.js';
import { readJobs } from '../queries/batch-jobs.js';
import { mapInOrder } from '../queries/reader.js';
import type { Log } from '../store/store.js';
import { sameTermsAs } from './begin.js';
import type { Context } from './context.js';
import { endExecution, endRun } from './end.js';
import { awaitEnd, FIRST_CHECK_MS, workflowEnd } from './follow.js';
import { describeWorkflow, ignoreNotFound, liveStatus } from './temporal/liveness.js';
import { startOrJoin } from './start.js';
import { closeWorkflow, strayWorkflow, terminate } from './temporal/workflows.js';

/** Longer than a heartbeat timeout, after which even a call on a dead worker has been given up. */
const CANCEL_PATIENCE_MS = 60_000;
/** Longer than a workflow waits for a cancelled Message Batch to end, and to be counted. */
const ECONOMY_CANCEL_PATIENCE_MS = 20 * 60_000;

export async function cancel(context: Context, log: Log): Promise<void> {
  const { state } = log;
  await log.sync();
  if (!state.result && lacksWorker(await liveStatus(context, log))) await cancelMessageBatches(context, log);

  const isEconomy = state.execution?.economy ?? false;
  const deadline = Date.now() + (isEconomy ? ECONOMY_CANCEL_PATIENCE_MS : CANCEL_PATIENCE_MS);
  while (Date.now() < deadline && (await liveStatus(context, log)) === 'running') {
    if (isEconomy) context.noteOnce('A cancelled Message Batch can take some minutes to end.');
    const { client } = await context.temporal();
    await client.workflow.getHandle(state.id).cancel().catch(ignoreNotFound);
    await Promise.all([
      workflowEnd(context, client, state.id, FIRST_CHECK_MS).catch(() => undefined),
      delay(100),
    ]);
    await log.sync();
  }
  if (state.execution && !state.result) {
    await endExecution(context, log, state.execution.token, { status: 'cancelled' });
    await closeWorkflow(context, state, 'Cancelled while no worker was there.');
  }
  if (log.kind === 'run' && state.execution && state.result?.overview.status === 'needs_approval')
    await endRun(context.store, log, { execution: state.execution.token, ending: { status: 'cancelled' } });
}

/** Ends a workflow of Longhaul's whose log is not in the store, if `force` says so. Says whether there was one. */
export async function cancelStray(context: Context, id: string, force: boolean): Promise<boolean> {
  const client = await context.clientIfUp();
  const workflow = client && (await describeWorkflow(client, id));
  if (!client || !workflow?.isRunning || !['research', 'batch'].includes(workflow.type)) return false;
  if (!force) throw strayWorkflow(id);
  await terminate(client, id, workflow, 'Its store was lost.');
  return true;
}

/**
 * Only a worker has the API key that cancelling a Message Batch needs. If none can start, the result warns that it is
 * open.
 */
async function cancelMessageBatches(context: Context, log: Log): Promise<void> {
  if (log.kind === 'batch') {
    await mapInOrder(readJobs(context, log), async ({ row, summary }) => {
      if (lacksWorker(summary?.live)) await cancel(context, context.store.run(row.id));
    });
    return;
  }
  await mapInOrder(log.state.sideRuns.all, async ({ id }) => {
    const side = await context.store.run(id).sync().catch(ignoreUnreadable);
    if (side?.state.conversation.openMessageBatch && !side.state.result) await cancel(context, side);
  });
  const windDown = log.state.conversation.openMessageBatch && context.hasWorker && sameTermsAs(log);
  if (!windDown) return;
  await startOrJoin(context, windDown, { cancel: true }).then(
    () => awaitEnd(context, log),
    () => undefined,
  );
}
