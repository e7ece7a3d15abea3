import { join } from 'node:path';
import { activityInfo, log as logger } from '@temporalio/activity';
import type { BatchEnd, OpenedBatch, PlannedJob } from '../core/batch-protocol.js';
import { type BatchOutcome, runIdOf, type ScheduleTemplate } from '../core/batch.js';
import { hasWorkLeft } from '../core/carry-on.js';
import { LonghaulError } from '../core/errors.js';
import { hasExecution } from '../core/executions.js';
import { countedMicros } from '../core/ledger.js';
import { totalsOf } from '../core/outcome.js';
import type { Ref } from '../core/protocol.js';
import { FETCHABLE_HINT, isFetchable, resolveSecret, type Secrets } from '../core/secrets.js';
import { escapeMarkdown, excerpt } from '../core/text.js';
import { toMicros } from '../core/usage.js';
import { dateOf } from '../jobs/freeze.js';
import { limitsIn } from '../jobs/schema.js';
import { endBatch, standings } from '../queries/batch.js';
import { mapInOrder } from '../queries/in-order.js';
import { readRecord } from '../store/journal.js';
import { Manifest } from '../store/manifest.js';
import type { BatchLog, Store } from '../store/store.js';
import { type Dependencies, workflowTimingsOf } from './dependencies.js';
import { assertInStore, superseded, wrongStore } from './guards.js';

export async function openBatch(
  { store, timings, secrets, isSearchable }: Dependencies,
  input: Ref & { schedule?: string; isContinued: boolean },
): Promise<OpenedBatch> {
  if (input.schedule !== undefined) await beginNight(store, input, input.schedule);
  const log = await batchLog(store, input);
  const { jobs, budgetUsd, concurrency, out, webhook } = log.state.plan;
  // Someone is there to fix this now. A scheduled night is worth more than its webhook.
  if (webhook !== null && input.schedule === undefined && !input.isContinued) webhookUrl(webhook, secrets);
  // The budget is a total over all executions, and a continued one carries its own count.
  const spends = input.isContinued
    ? []
    : (await standings(store, log, 'interrupted')).map((job) => job.countedMicros);
  return {
    jobs,
    concurrency,
    budgetMicros: budgetUsd === null ? null : toMicros(budgetUsd),
    spentMicros: spends.reduce((sum, micros) => sum + micros, 0),
    jobsRun: spends.filter((micros) => micros > 0).length,
    searchable: await isSearchable(),
    hasOut: out !== null,
    hasWebhook: webhook !== null,
    pace: workflowTimingsOf(timings),
  };
}

/** The jobs between two positions that have work left. */
export async function planJobs(
  { store }: Dependencies,
  input: Ref & { from: number; to: number },
): Promise<PlannedJob[]> {
  const log = await batchLog(store, input);
  const { plan } = log.state;
  const planned = await mapInOrder(store.manifestOf(log).entries(input.from, input.to), async (entry) => {
    const { state: run } = await store.run(runIdOf(input.id, entry)).sync();
    const limits = limitsIn(plan, entry.job);
    if (!hasWorkLeft(run, limits, plan.resumed)) return [];
    return {
      index: entry.index,
      id: run.id,
      label: escapeMarkdown(excerpt(`Job ${entry.key}`, 60)),
      limitMicros: toMicros(limits.maxCostUsd),
      spentMicros: countedMicros(totalsOf(run)),
    };
  });
  return planned.flat();
}

export async function finishBatch({ store }: Dependencies, input: BatchEnd): Promise<BatchOutcome> {
  const log = await batchLog(store, input);
  const hasEndedNow = await endBatch(store, log, input);
  const { result } = log.state;
  if (!result) throw superseded(input);
  if (hasEndedNow)
    logger.info('Batch ended', { id: input.id, ...result.outcome.counts, costUsd: result.outcome.costUsd });
  return result.outcome;
}

export async function batchLog(store: Store, ref: Ref): Promise<BatchLog> {
  const log = await store.batch(ref.id).sync();
  assertInStore(log.state, ref, store);
  return log;
}

export function webhookUrl(webhook: string, secrets: Secrets): string {
  const url = resolveSecret(webhook, secrets);
  if (isFetchable(url)) return url;
  throw new LonghaulError(`The webhook must be ${FETCHABLE_HINT}.`);
}

/** Makes tonight's batch from its schedule's template, with its own date and output folder. */
async function beginNight(
  store: Store,
  { id, execution: token }: Ref,
  templateFolder: string,
): Promise<void> {
  const log = await store.batch(id).sync();
  if (hasExecution(log.state, token)) return;
  const template = await readRecord<ScheduleTemplate>(store.storage, `${templateFolder}/template.json`);
  if (!template) throw wrongStore(`the schedule of ${id}`, store);
  const { v, at, fingerprint, title, jobs, cron, timeZone, out, ...settings } = template;
  await new Manifest(store.storage, templateFolder, settings.manifest).copyTo(log.folder);

  const date = dateOf(new Date(), timeZone);
  const { taskQueue } = activityInfo();
  const folder = out === null ? null : join(out, id.replaceAll(':', '-'));
  await log.append((batch) => (batch.header ? undefined : { type: 'batch', fingerprint, title, date, jobs }));
  await log.append((batch) =>
    hasExecution(batch, token)
      ? undefined
      : { type: 'execution', token, taskQueue, ...settings, out: folder, resumed: false },
  );
}
