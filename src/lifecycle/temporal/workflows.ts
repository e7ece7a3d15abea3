/** How workflows are started and ended in Temporal. */
import type { Client } from '@temporalio/client';
import { LonghaulError } from '../../core/errors.js';
import type { Executed } from '../../core/log/executions.js';
import { type Fairness, fairnessOf } from '../../core/pool/fairness.js';
import type { RunState } from '../../core/log/run-state.js';
import { escapeMarkdown, plural } from '../../core/text.js';
import { hasDied } from '../../local/process.js';
import { pageOfRun } from '../../queries/workflow-pages.js';
import type { Log } from '../../store/store.js';
import type { Context } from '../context.js';
import { describeWorkflow, ignoreNotFound, type Workflow } from './liveness.js';

/** A long history takes longer to replay, after a worker's crash, than Temporal allows by default. */
const LARGE_BATCH = { jobs: 500, workflowTaskTimeout: '1 minute' } as const;

interface StartOptions {
  staticSummary: string;
  staticDetails?: string;
  priority: Fairness | undefined;
  workflowTaskTimeout?: '1 minute';
}

export function runWorkflowOptions(run: RunState): StartOptions {
  const { label, details } = pageOfRun(run);
  return { staticSummary: label, staticDetails: details, priority: fairnessOf(run.job.tag) };
}

export function batchWorkflowOptions(batch: {
  title: string;
  jobs: number;
  tag?: string;
  preview?: boolean;
}): StartOptions {
  return {
    staticSummary: batch.preview ? escapeMarkdown(batch.title) : `Batch of ${plural(batch.jobs, 'job')}`,
    priority: fairnessOf(batch.tag),
    workflowTaskTimeout: batch.jobs > LARGE_BATCH.jobs ? LARGE_BATCH.workflowTaskTimeout : undefined,
  };
}

/** Ends the workflow of the newest execution, so that the Temporal UI does not show it as running for ever. */
export async function closeWorkflow(
  context: Context,
  { id, execution }: Executed,
  reason: string,
): Promise<void> {
  const client = await context.clientIfUp();
  const workflow = client && (await describeWorkflow(client, id));
  if (client && workflow?.isRunning && workflow.token === execution?.token)
    await terminate(client, id, workflow, reason);
}

/** A foreground process that was killed just after storing its result leaves its workflow open. */
export async function tidyAfterCrash(context: Context, { state }: Log): Promise<void> {
  if (!hasDied(state.execution?.owner)) return;
  await closeWorkflow(context, state, 'Its worker died after storing the result.').catch(() => undefined);
}

export async function terminate(
  client: Client,
  id: string,
  { runId }: Workflow,
  reason: string,
): Promise<void> {
  await client.workflow.getHandle(id, runId).terminate(reason).catch(ignoreNotFound);
}

export function strayWorkflow(id: string): LonghaulError {
  return new LonghaulError(
    `A workflow named ${id} is running on this Temporal server, and this store does not know it. ` +
      `If it is another store's, set LONGHAUL_STORE to that one, or choose another id. If its store is lost, end it with: longhaul cancel ${id} --force`,
  );
}
