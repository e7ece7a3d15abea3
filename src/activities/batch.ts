import { activityInfo, getClient, log as logger } from '@temporalio/activity';
import { messageOf } from '../core/errors.js';
import type { BatchResult } from '../core/job/batch-result.js';
import type { ExecutionEnd, OpenedBatch, PlannedJob, PoolRules } from '../core/pool/protocol.js';
import { PAGE_SIZE } from '../core/log/batch.js';
import { HALT_RULES } from '../core/pool/halt.js';
import { SHARE_RULES } from '../core/pool/shares.js';
import type { Ref } from '../core/protocol.js';
import { toMicros } from '../core/usage.js';
import { capWarningsAtStart } from '../lifecycle/costs/forecast.js';
import { isOutdated, writeResults } from '../lifecycle/delivery.js';
import { endBatch } from '../lifecycle/end.js';
import { webhookUrl } from '../lifecycle/post-webhook.js';
import { liveStatus } from '../lifecycle/temporal/liveness.js';
import { type BegunJob, freeIdOf } from '../lifecycle/temporal/taken-ids.js';
import { beginNight } from '../lifecycle/schedules/begin-night.js';
import { assertInStore, superseded } from '../lifecycle/worker-checks.js';
import type { JobView } from '../queries/batch-jobs.js';
import { summarise } from '../queries/batch-summary.js';
import { mapInOrder, type Reader } from '../queries/reader.js';
import { withWarnings } from '../render/notes.js';
import { buyingNotice } from '../render/notices.js';
import type { BatchLog, Store } from '../store/store.js';
import type { Dependencies } from './dependencies.js';

export const POOL_RULES: PoolRules = {
  halt: HALT_RULES,
  maxNotes: 20,
  triesAtTakenId: 10,
  takenIdWaitMs: 500,
};
/** Temporal ends a workflow whose history passes 50 MB. The jobs in flight need room to end. */
const MAX_HISTORY_BYTES = 35_000_000;

export async function openBatch(
  { store, timings, secrets, isSearchable, storedWorkOnly, preview, prices, cheapModel }: Dependencies,
  input: Ref & { schedule?: string; isContinued: boolean },
): Promise<OpenedBatch> {
  const { schedule, isContinued } = input;
  if (schedule !== undefined) {
    const night = { ...input, schedule, taskQueue: activityInfo().taskQueue };
    const buying = await beginNight(readerOf(store), night, { storedWorkOnly, preview });
    if (buying) logger.info(buyingNotice(buying), { id: input.id });
  }
  const log = await batchLog(store, input);
  // Any other batch is warned by the command that starts it.
  if (schedule !== undefined && !isContinued)
    for (const warning of await capWarningsAtStart(readerOf(store), log, { prices, cheapModel }))
      logger.warn(warning, { id: input.id });
  const { plan } = log.state;
  const { budgetUsd, concurrency, out, webhook } = plan;
  // A bad webhook fails a command's batch at once, while someone can correct it. A scheduled night runs all the same.
  if (webhook !== null && schedule === undefined && !isContinued) webhookUrl(webhook, secrets);
  // The budget is a total over all executions, and a continued one carries its own count.
  const entries = isContinued ? [] : undefined;
  const { spentMicros, jobsRun, work } = await summarise(readerOf(store), log, plan, {
    entries,
    isIdle: true,
  });
  return {
    concurrency,
    spentMicros,
    jobsRun,
    jobs: plan.first ?? plan.jobs,
    pageSize: PAGE_SIZE,
    budgetMicros: budgetUsd === null ? null : toMicros(budgetUsd),
    sharing: budgetUsd === null ? undefined : { jobs: work.length, rules: SHARE_RULES },
    searchable: await isSearchable('LonghaulStatus', 'LonghaulTag'),
    hasOut: out !== null,
    hasWebhook: webhook !== null,
    rules: POOL_RULES,
    fullAt: { events: timings.batchEventsPerExecution, bytes: MAX_HISTORY_BYTES },
  };
}

/**
 * The jobs that have work left, from place `from` up to `to` in the order of starting. With `--first`, that is the
 * file's order.
 */
export async function planJobs(
  { store }: Dependencies,
  input: Ref & { from: number; to: number },
): Promise<PlannedJob[]> {
  const log = await batchLog(store, input);
  const { plan } = log.state;
  const { from, to } = input;
  const isTrial = plan.first !== undefined;
  const entries = await (isTrial ? store.allJobsOf(log, from, to) : store.jobsInTurn(log, from, to));
  const begun: BegunJob[] = [];
  const onWork = ({ run, summary }: JobView): void => {
    if (run) begun.push({ id: run.id, executions: run.executions, live: summary?.live });
  };
  const { work } = await summarise(readerOf(store), log, plan, { entries, isIdle: true, onWork });
  // If an id stays taken, only that job fails to start, and the batch says so.
  await mapInOrder(begun, (job) => freeIdOf(store, getClient(), job).catch(() => undefined));
  return work.map((job) => ({ ...job, turn: from + entries.findIndex(({ index }) => index === job.index) }));
}

export async function finishBatch(
  { store }: Dependencies,
  input: ExecutionEnd,
): Promise<Omit<BatchResult, 'jobs'>> {
  const log = await batchLog(store, input);
  const hasEndedNow = await endBatch(readerOf(store), log, input);
  const { result } = log.state;
  if (!result) throw superseded(input);
  if (hasEndedNow)
    logger.info('Batch ended', { id: input.id, ...result.outcome.counts, costUsd: result.outcome.costUsd });
  const { out } = log.state.plan;
  if (out !== null && (await isOutdated(store, log, input.execution)))
    await writeResults(readerOf(store), log, out).catch((error: unknown) => {
      logger.warn(messageOf(error), { id: input.id });
    });
  return withWarnings(result.outcome);
}

async function batchLog(store: Store, ref: Ref): Promise<BatchLog> {
  const log = await store.batch(ref.id).sync();
  assertInStore(log.state, ref, store);
  return log;
}

/** The read model, as a worker sees it. If Temporal does not say whether a job is live, the activity goes on. */
export function readerOf(store: Store): Reader {
  const observer = { store, clientIfUp: () => Promise.resolve(getClient()) };
  return { store, liveStatus: (log) => liveStatus(observer, log).catch(() => 'interrupted') };
}
