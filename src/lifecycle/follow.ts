/** Waiting for an execution to end, whatever happens to its worker, its workflow, the server or the store meanwhile. */
import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { isRpcError, LonghaulError, messageOf } from '../core/errors.js';
import { type Execution, isOpen } from '../core/log/executions.js';
import type { Log } from '../store/store.js';
import { sameTermsAs } from './begin.js';
import type { Context } from './context.js';
import { endExecution, type Stop } from './end.js';
import {
  describeWorkflow,
  isWorkflowRunning,
  liveStatus,
  untilAborted,
  warnIfUnserved,
} from './temporal/liveness.js';
import { relaunchIfGone, startOrJoin } from './start.js';
import { retryInOutage } from './store-outage.js';

export const FIRST_CHECK_MS = 1000;
const LEAST_CHECK_MS = 250;
const LONGEST_CHECK_MS = 10_000;
/** For all that a process follows, together. Temporal tells of a workflow's end at once, so a check only looks for trouble. */
const CHECKS_A_SECOND = 20;

let followed = 0;

/**
 * Waits until the log has an execution. A workflow that a schedule or a parent started writes its first records itself,
 * a moment after it begins.
 */
export async function awaitBeginning(context: Context, log: Log, waitMs = Infinity): Promise<void> {
  const deadline = Date.now() + waitMs;
  while (!log.state.execution && Date.now() < deadline) {
    const isRunning = await isWorkflowRunning(await context.clientIfUp(), log.state.id);
    if (isRunning) await delay(LEAST_CHECK_MS);
    context.closed.throwIfAborted();
    await log.sync();
    if (!isRunning) return;
  }
}

export function awaitEnd(context: Context, log: Log): Promise<void> {
  followed += 1;
  return retryInOutage(context, () => follow(context, log)).finally(() => (followed -= 1));
}

async function follow(context: Context, log: Log): Promise<void> {
  const { state } = log;
  await awaitBeginning(context, log);
  for (let waitMs = FIRST_CHECK_MS; ; waitMs = Math.min(waitMs * 1.5, LONGEST_CHECK_MS)) {
    await log.sync();
    const { execution } = state;
    if (!execution) throw new LonghaulError(`${state.id} never started. Run its command again.`);
    if (state.result && !context.releases.has(state.id)) return;

    const { client } = await context.temporal();
    // Temporal does not notice when another command's process dies, so we check for that more often.
    const isForeign = execution.owner !== undefined && !context.owns(execution);
    const checkInMs = Math.max(isForeign ? FIRST_CHECK_MS : waitMs, (followed * 1000) / CHECKS_A_SECOND);
    const began = Date.now();
    await workflowEnd(context, client, state.id, checkInMs).catch(() => undefined);
    await log.sync();
    if (state.result && !context.owns(execution)) break;
    // Our own worker must outlast the workflow's last step, which comes after the result is stored.
    if (state.result && !(await isWorkflowRunning(client, state.id).catch(() => false))) break;
    context.closed.throwIfAborted();

    if (isOpen(state, execution.token)) await lookAfter(context, log, execution);
    if (!state.result) await delay(Math.max(0, began + LEAST_CHECK_MS - Date.now()));
  }
  // A delivery that failed has added its warning by now.
  await log.sync();
  context.releases.delete(state.id);
}

/**
 * Checks an open execution once. Takes it over if its process has died, restarts its workflow if that is lost, and
 * stores a result if the workflow closed without one.
 */
export async function lookAfter(context: Context, log: Log, execution: Execution): Promise<void> {
  await monitor(context, log, execution).catch((error: unknown) => {
    if (error instanceof LonghaulError || !isRpcError(error)) throw error;
    context.noteOnce(`Temporal does not answer (${messageOf(error)}). Still waiting.`);
  });
}

async function monitor(context: Context, log: Log, execution: Execution): Promise<void> {
  const { state } = log;
  if (execution.owner && (await liveStatus(context, log)) === 'interrupted') {
    const next = context.hasWorker ? 'Resuming it here.' : `Waiting for: longhaul resume ${state.id}`;
    context.noteOnce(`The process that ran ${state.id} has gone. ${next}`);
    const takeover = context.hasWorker && sameTermsAs(log);
    if (takeover) await startOrJoin(context, takeover, {});
    return;
  }

  const { client } = await context.temporal();
  const workflow = await describeWorkflow(client, state.id);
  if (workflow?.token !== execution.token) return relaunchIfGone(context, log);
  if (!workflow.isRunning) {
    const stop = await context.store.sealedText.open(await stopOf(client, state.id));
    return endExecution(context, log, execution.token, stop);
  }
  await warnIfUnserved(context, execution);
}

/** Why a workflow closed without storing a result. */
async function stopOf(client: Client, id: string): Promise<Stop> {
  const { ApplicationFailure, rootCause } = await import('@temporalio/common');
  const closed: unknown = await client.workflow
    .getHandle(id)
    .result()
    .catch((error: unknown) => error);
  let cause = closed instanceof Error ? closed.cause : undefined;
  if (cause instanceof Error && ['TerminatedFailure', 'CancelledFailure'].includes(cause.name))
    return { status: 'cancelled' };
  const error = rootCause(cause) ?? 'The workflow ended without a result. Resume it to continue.';
  while (cause instanceof Error && !(cause instanceof ApplicationFailure)) cause = cause.cause;
  return {
    status: 'failed',
    reason: (cause instanceof ApplicationFailure && cause.type) || 'internal',
    error,
  };
}

/** Waits for the workflow to close, for at most `waitMs`. */
export async function workflowEnd(
  context: Context,
  client: Client,
  id: string,
  waitMs: number,
): Promise<void> {
  const waiting = new AbortController();
  // Temporal's client leaves a listener for each request, and makes one each time the workflow continues as new.
  setMaxListeners(0, waiting.signal);
  const stop = (): void => waiting.abort();
  const timer = setTimeout(stop, waitMs);
  context.closed.addEventListener('abort', stop);
  try {
    context.closed.throwIfAborted();
    await untilAborted(client, { signal: waiting.signal, withinMs: waitMs }, () =>
      client.workflow.getHandle(id).result(),
    );
  } finally {
    clearTimeout(timer);
    context.closed.removeEventListener('abort', stop);
  }
}
