/**
 * Starting, joining, taking over and cancelling, for runs and batches alike. The log decides which execution is
 * current; the workflow is then made to match it.
 */
import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { LonghaulError } from '../core/errors.js';
import { type Executed, type Execution, hasExecution, isOpen, type Placement } from '../core/executions.js';
import { EXECUTION_MEMO } from '../core/protocol.js';
import type { Ending } from '../core/result.js';
import { escapeMarkdown } from '../core/text.js';
import type { Context } from './context.js';
import { describeWorkflow, liveStatus, releaseKey, warnIfUnserved, type Workflow } from './liveness.js';

export type Stop = Extract<Ending, { status: 'cancelled' | 'failed' }>;

/** A run or a batch. */
export interface Subject {
  kind: 'run' | 'batch';
  state: Executed;
  sync(): Promise<unknown>;
  /** What the Temporal UI shows as its summary. */
  summary(): string;
  /** Appends an execution with this command's settings, or else the previous one's, if `mayBegin` still holds. */
  begin(execution: Placement & { token: string }, mayBegin: () => boolean): Promise<boolean>;
  /** Stores the result of an execution that no worker will finish. */
  end(token: string, stop: Stop): Promise<void>;
}

export interface Wish {
  /** @default the client's own worker, or else `longhaul` */
  taskQueue?: string;
  /** An interrupted execution is replaced even if it is on the right queue. */
  replace?: boolean;
  /** The new execution only winds the run down. */
  cancel?: true;
}

/** Joins the execution that is live, or begins a new one. Says which. */
export async function carryOn(context: Context, subject: Subject, wish: Wish): Promise<'joined' | 'begun'> {
  const { state, kind } = subject;
  const { execution: previous, result } = state;
  if (previous && !result) {
    const waitsOnRightQueue = previous.taskQueue === context.queueFor(wish.taskQueue) && !wish.replace;
    if (waitsOnRightQueue || (await liveStatus(context, kind, state)) === 'running') {
      await relaunchIfGone(context, subject);
      await warnIfUnserved(context, previous);
      return 'joined';
    }
  }

  const placement = await context.place(wish.taskQueue);
  const { client } = await context.temporal();
  await assertIdIsFree(client, subject);
  const token = randomUUID();
  const isUnchanged = (): boolean => state.execution === previous && state.result === result;
  if (!(await subject.begin({ ...placement, token }, isUnchanged)) || !state.execution) return 'joined';
  if (placement.owner) context.releases.set(state.id, releaseKey(kind, state, state.execution));
  await launch(client, subject, state.execution, wish.cancel);
  await warnIfUnserved(context, state.execution);
  return 'begun';
}

/** Starts the current execution's workflow again if Temporal has lost it, or never had it. */
export async function relaunchIfGone(context: Context, subject: Subject): Promise<void> {
  const { execution } = subject.state;
  // A private queue is its owner's to look after.
  if (!execution || (execution.owner && !context.owns(execution))) return;
  const { client } = await context.temporal();
  const workflow = await describeWorkflow(client, subject.state.id);
  if (workflow?.isRunning && workflow.token === execution.token) return;
  await launch(client, subject, execution);
}

async function launch(client: Client, subject: Subject, execution: Execution, cancel?: true): Promise<void> {
  const { kind, state } = subject;
  const { token, taskQueue } = execution;
  for (await subject.sync(); isOpen(state, token); await subject.sync()) {
    try {
      await client.workflow.start(kind === 'run' ? 'research' : 'batch', {
        workflowId: state.id,
        taskQueue,
        args: [{ execution: token, cancel }],
        memo: { [EXECUTION_MEMO]: token },
        staticSummary: escapeMarkdown(subject.summary()),
      });
      return;
    } catch (error) {
      if (!(error instanceof Error) || error.name !== 'WorkflowExecutionAlreadyStartedError') throw error;
    }
    const rival = await assertIdIsFree(client, subject);
    if (rival?.token === token || !isOpen(state, token)) return;
    if (rival)
      await terminate(
        client,
        state.id,
        rival.runId,
        'Its worker was gone. A new execution carries on from the store.',
      );
  }
}

/** Returns the running workflow with this id, which must be one of this store's own. */
async function assertIdIsFree(client: Client, subject: Subject): Promise<Workflow | undefined> {
  const workflow = await describeWorkflow(client, subject.state.id);
  if (!workflow?.isRunning) return undefined;
  await subject.sync();
  if (hasExecution(subject.state, workflow.token)) return workflow;
  throw new LonghaulError(
    `A workflow named ${subject.state.id} is running on this Temporal server, and this store does not know it. Check LONGHAUL_STORE, or choose another id.`,
  );
}

/** Ends a workflow that no worker will finish, so that the Temporal UI does not show it as running for ever. */
export async function tidyUp(context: Context, { state }: Subject, reason: string): Promise<void> {
  const client = (await context.temporalIfUp())?.client;
  const workflow = client && (await describeWorkflow(client, state.id));
  if (client && workflow?.isRunning && workflow.token === state.execution?.token) {
    await terminate(client, state.id, workflow.runId, reason);
  }
}

async function terminate(client: Client, id: string, runId: string, reason: string): Promise<void> {
  await client.workflow.getHandle(id, runId).terminate(reason).catch(ignoreNotFound);
}

export function ignoreNotFound(error: unknown): void {
  if (!(error instanceof Error) || error.name !== 'WorkflowNotFoundError') throw error;
}
