/**
 * The one way in for a run or a batch: keep its stored result, join its live execution, or begin a new one. The log
 * decides which execution is current; the workflow is then made to match it.
 */
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Client } from '@temporalio/client';
import { ignoreUnreadable } from '../core/errors.js';
import { manifestJob } from '../core/log/batch.js';
import { hasExecution, isOpen, type Placement, placementOf } from '../core/log/executions.js';
import { EXECUTION_MEMO } from '../core/protocol.js';
import { type Obstacle, obstacleTo, obstacleToBatch } from '../core/job/work-left.js';
import { canonicalJson } from '../core/text.js';
import { summarise } from '../queries/batch-summary.js';
import { droppedBudgetWarning, joinNotice, resumeNotice, storedNotice } from '../render/notices.js';
import { oweDeliveries } from '../store/owed.js';
import type { Log } from '../store/store.js';
import { beginExecution, reopenInBatch, sameTermsAs, type Start } from './begin.js';
import type { Context } from './context.js';
import { capWarningsAtStart, ratesOf } from './costs/forecast.js';
import { endBatch } from './end.js';
import {
  describeWorkflow,
  liveStatus,
  releaseKey,
  warnIfUnserved,
  type Workflow,
} from './temporal/liveness.js';
import { assertProviderServes } from './provider-check.js';
import { freeIdOf } from './temporal/taken-ids.js';
import {
  batchWorkflowOptions,
  runWorkflowOptions,
  strayWorkflow,
  terminate,
  tidyAfterCrash,
} from './temporal/workflows.js';

export interface StartOptions {
  /** @default the client's own worker, or else `longhaul` */
  taskQueue?: string;
  /** The user asked to go on, and did not merely repeat a command. */
  resumed?: boolean;
  /** The job itself asks for previews. */
  preview?: boolean;
  /** The new execution only cancels the run's open Message Batch, and ends as cancelled. */
  cancel?: true;
  /** Said just before a new execution begins to spend. */
  notice?: string;
  /** Stores what a new execution must not be found without, should this process die. */
  beforeBeginning?: () => Promise<void>;
}

export async function startOrJoin(
  context: Context,
  start: Start,
  options: StartOptions,
): Promise<'stored' | 'joined' | 'begun'> {
  const { log } = start;
  const { state } = log;
  const { execution: previous, result } = state;
  const { onInfo, onNotice } = context.config;
  const obstacle = result && (await obstacleToStart(context, start, options.resumed ?? false));
  if (obstacle) {
    onInfo(storedNotice(log.kind, state.id, obstacle, options.resumed));
    await keepEditedManifest(context, start);
    await tidyAfterCrash(context, log);
    return 'stored';
  }

  const termsDiffer = previous !== undefined && hasOtherTerms(start);
  if (previous && !result) {
    const waitsOnRightQueue =
      previous.taskQueue === context.queueFor(options.taskQueue) && !termsDiffer && !isOutOfTime(log);
    if (waitsOnRightQueue || (await liveStatus(context, log)) === 'running') {
      await relaunchIfGone(context, log);
      await warnIfUnserved(context, previous);
      // It is a warning if this command's limits or settings are ignored.
      const say = termsDiffer ? onNotice : onInfo;
      say(joinNotice(log.kind, state.id, termsDiffer, previous.economy && !start.terms.economy));
      return 'joined';
    }
  }

  const placement = await context.place(options.taskQueue);
  placement.preview ||= options.preview;
  if (placement.owner && !placement.setup?.demo && !options.cancel)
    assertProviderServes(context.config, start, await context.ownWorkerHasTools());
  const { client } = await context.temporal();
  if (log.kind === 'run' && log.state.header?.batch !== undefined)
    await freeIdOf(context.store, client, state);
  await assertIdIsFree(client, log);
  const isHandedOver = placement.owner && (await context.handOver(state.id));
  await options.beforeBeginning?.();
  if (log.kind === 'run') await reopenInBatch(context, log.state).catch(ignoreUnreadable);
  const token = randomUUID();
  const isUnchanged = (): boolean => state.execution === previous && state.result === result;
  if (!(await beginExecution(context.store, start, { ...placement, token }, isUnchanged))) {
    onInfo(joinNotice(log.kind, state.id, false));
    return 'joined';
  }
  if (placement.owner && !isHandedOver) context.releases.set(state.id, releaseKey(log, token));
  await oweDeliveries(context.store, log);
  if (previous) onInfo(resumeNotice(state, result?.overview.status));
  const droppedBudget = previous && !options.cancel && droppedBudgetWarning(state);
  if (droppedBudget) onNotice(droppedBudget);
  if (log.kind === 'batch' && !options.cancel)
    for (const warning of await capWarningsAtStart(context, log, await ratesOf(context.config)))
      onNotice(warning);
  if (options.notice !== undefined) onInfo(options.notice);
  await launch(client, log, { ...placement, token }, options.cancel);
  await warnIfUnserved(context, placement);
  return 'begun';
}

/** Starts the current execution's workflow again if Temporal has lost it, or never had it. */
export async function relaunchIfGone(context: Context, log: Log): Promise<void> {
  const { id, execution } = log.state;
  // Only the process that owns a private queue restarts workflows on it.
  if (!execution || (execution.owner && !context.owns(execution))) return;
  const { client } = await context.temporal();
  const workflow = await describeWorkflow(client, id);
  if (!workflow?.isRunning || workflow.token !== execution.token) await launch(client, log, execution);
}

async function obstacleToStart(
  context: Context,
  start: Start,
  resumed: boolean,
): Promise<Obstacle | undefined> {
  if (start.kind === 'run') return obstacleTo(start.log.state, start.terms, resumed);
  const { log, terms, manifest } = start;
  const batch = { id: log.state.id, fingerprint: log.state.plan.fingerprint };
  const entries = manifest?.entries.map((entry, index) => manifestJob(batch, entry, index));
  return obstacleToBatch(log.state, terms, await summarise(context, log, terms, { entries }));
}

function hasOtherTerms(start: Start): boolean {
  const comparable = (terms: object = {}): string =>
    canonicalJson({ ...terms, resumed: undefined, clientOut: undefined });
  return comparable(start.terms) !== comparable(sameTermsAs(start.log)?.terms);
}

function isOutOfTime(log: Log): boolean {
  if (log.kind === 'batch' || !log.state.execution) return false;
  const { at, clockStartedAt = Date.parse(at), limits } = log.state.execution;
  return clockStartedAt + limits.wallBudgetMs <= Date.now();
}

/**
 * Stores a manifest that was edited in a way that buys nothing, such as a comment in the sheet, so that the results
 * show it. The same goes for the notes of its planning, one of which this command may have settled.
 */
async function keepEditedManifest(context: Context, start: Start): Promise<void> {
  if (start.kind === 'run' || !start.manifest) return;
  const { log, terms } = start;
  const { plan, result } = log.state;
  const planned = new Set(plan.series?.notes?.map(canonicalJson));
  const hasSameNotes = isDeepStrictEqual(planned, new Set(terms.series?.notes?.map(canonicalJson)));
  if (!result || (plan.manifest === terms.manifest && hasSameNotes)) return;
  const execution = { ...placementOf(plan), token: randomUUID() };
  if (!(await beginExecution(context.store, start, execution, () => log.state.result === result))) return;
  const status = result.overview.status === 'cancelled' ? 'cancelled' : undefined;
  await endBatch(context, log, {
    id: log.state.id,
    execution: execution.token,
    status,
    notes: result.outcome.notes.filter((note) => !planned.has(canonicalJson(note))),
  });
}

async function launch(
  client: Client,
  log: Log,
  execution: Placement & { token: string },
  cancel?: true,
): Promise<void> {
  const { state } = log;
  const { token, taskQueue } = execution;
  while (isOpen((await log.sync()).state, token)) {
    try {
      await client.workflow.start(log.kind === 'run' ? 'research' : 'batch', {
        workflowId: state.id,
        taskQueue,
        args: [{ execution: token, cancel, opensLocally: log.kind === 'run' || undefined }],
        memo: { [EXECUTION_MEMO]: token },
        ...(log.kind === 'run' ? runWorkflowOptions(log.state) : batchWorkflowOptions(log.state.plan)),
      });
      return;
    } catch (error) {
      if (!(error instanceof Error) || error.name !== 'WorkflowExecutionAlreadyStartedError') throw error;
    }
    const rival = await assertIdIsFree(client, log);
    if (rival?.token === token || !isOpen(state, token)) return;
    if (rival)
      await terminate(
        client,
        state.id,
        rival,
        'Its worker was gone. A new workflow resumes it from the store.',
      );
  }
}

/** Returns the running workflow with this id, which must be one of this store's own. */
async function assertIdIsFree(client: Client, log: Log): Promise<Workflow | undefined> {
  const { id } = log.state;
  const workflow = await describeWorkflow(client, id);
  if (!workflow?.isRunning) return undefined;
  await log.sync();
  if (hasExecution(log.state, workflow.token)) return workflow;
  throw strayWorkflow(id);
}
