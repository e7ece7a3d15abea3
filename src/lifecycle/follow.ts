/** Waiting for an execution to end, whatever happens to its worker, its workflow or the server meanwhile. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { LonghaulError, messageOf } from '../core/errors.js';
import { type Execution, isOpen } from '../core/executions.js';
import { isAlive } from '../local/process.js';
import type { Context } from './context.js';
import { carryOn, ignoreNotFound, relaunchIfGone, type Stop, type Subject, tidyUp } from './executions.js';
import { describeWorkflow, liveStatus, warnIfUnserved } from './liveness.js';

const FIRST_CHECK_MS = 1000;
const LONGEST_CHECK_MS = 10_000;
/** Longer than a heartbeat timeout, after which even a call on a dead worker has been given up. */
const CANCEL_PATIENCE_MS = 60_000;
/** Longer than a workflow waits for a cancelled Message Batch to end, and to be counted. */
const ECONOMY_CANCEL_PATIENCE_MS = 20 * 60_000;

export async function awaitEnd(context: Context, subject: Subject): Promise<void> {
  const { state } = subject;
  for (let waitMs = FIRST_CHECK_MS; ; waitMs = Math.min(waitMs * 1.5, LONGEST_CHECK_MS)) {
    await subject.sync();
    const { execution } = state;
    if (!execution) throw new LonghaulError(`${state.id} never started. Run its command again.`);
    if (state.result && !context.releases.has(state.id)) return;

    const { client } = await context.temporal();
    // Another terminal's death shows nowhere in Temporal, so it is looked for often.
    const isForeign = execution.owner !== undefined && !context.owns(execution);
    const began = Date.now();
    await workflowEnd(context, client, state.id, isForeign ? FIRST_CHECK_MS : waitMs).catch(() => undefined);
    await subject.sync();
    // Our own worker must outlast the workflow's last step, which comes after the result is stored.
    if (state.result && (await describeWorkflow(client, state.id).catch(() => undefined))?.isRunning !== true)
      break;
    if (state.result && !context.owns(execution)) break;
    context.closed.throwIfAborted();

    if (isOpen(state, execution.token)) {
      await lookAfter(context, subject, execution).catch((error: unknown) => {
        if (error instanceof LonghaulError) throw error;
        context.noteOnce(`Temporal does not answer (${messageOf(error)}). Still waiting.`);
      });
    }
    if (!state.result) await delay(Math.max(0, began + 250 - Date.now()));
  }
  context.releases.delete(state.id);
}

async function lookAfter(context: Context, subject: Subject, execution: Execution): Promise<void> {
  const { state, kind } = subject;
  if (execution.owner && (await liveStatus(context, kind, state)) === 'interrupted') {
    const next = context.hasWorker ? 'Taking over.' : `Waiting for: longhaul resume ${state.id}`;
    context.noteOnce(`The process that ran ${state.id} has gone. ${next}`);
    if (context.hasWorker) await carryOn(context, subject, {});
    return;
  }

  const { client } = await context.temporal();
  const workflow = await describeWorkflow(client, state.id);
  if (workflow?.token !== execution.token) return relaunchIfGone(context, subject);
  if (!workflow.isRunning) return subject.end(execution.token, await stopOf(client, state.id));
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
  const error = rootCause(cause) ?? 'The workflow ended without a result. Resume it to carry on.';
  while (cause instanceof Error && !(cause instanceof ApplicationFailure)) cause = cause.cause;
  return {
    status: 'failed',
    reason: (cause instanceof ApplicationFailure && cause.type) || 'internal',
    error,
  };
}

async function workflowEnd(context: Context, client: Client, id: string, waitMs: number): Promise<void> {
  const waiting = new AbortController();
  const stop = (): void => waiting.abort();
  const timer = setTimeout(stop, waitMs);
  context.closed.addEventListener('abort', stop);
  try {
    context.closed.throwIfAborted();
    await client.withAbortSignal(waiting.signal, () => client.workflow.getHandle(id).result());
  } finally {
    clearTimeout(timer);
    context.closed.removeEventListener('abort', stop);
  }
}

/** Asks the workflow to stop. Where no worker would hear that, stores the result itself. */
export async function cancel(context: Context, subject: Subject): Promise<void> {
  const { state, kind } = subject;
  await subject.sync();
  const isEconomy = state.execution?.economy ?? false;
  const deadline = Date.now() + (isEconomy ? ECONOMY_CANCEL_PATIENCE_MS : CANCEL_PATIENCE_MS);
  while (Date.now() < deadline && (await liveStatus(context, kind, state)) === 'running') {
    if (isEconomy) context.noteOnce('A cancelled Message Batch can take some minutes to end.');
    const { client } = await context.temporal();
    await client.workflow.getHandle(state.id).cancel().catch(ignoreNotFound);
    await Promise.all([
      workflowEnd(context, client, state.id, FIRST_CHECK_MS).catch(() => undefined),
      delay(100),
    ]);
    await subject.sync();
  }
  if (!state.execution || state.result) return;
  await subject.end(state.execution.token, { status: 'cancelled' });
  await tidyUp(context, subject, 'Cancelled while no worker was there.');
}

/** A foreground process that was killed just after storing its result leaves its workflow open. */
export async function tidyAfterCrash(context: Context, subject: Subject): Promise<void> {
  const owner = subject.state.execution?.owner;
  if (!owner || isAlive(owner) !== false) return;
  await tidyUp(context, subject, 'Its worker died after storing the result.').catch(() => undefined);
}
