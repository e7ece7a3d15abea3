/** Starting and resuming batches. */
import { resolve } from 'node:path';
import {
  type BatchHeader,
  type BatchSettings,
  type BatchTerms,
  type ManifestEntry,
  sharedTag,
  withRuns,
} from '../core/log/batch.js';
import { LonghaulError } from '../core/errors.js';
import type { BatchJob } from '../core/job/job.js';
import { dateOf } from '../jobs/freeze.js';
import { load } from '../queries/reader.js';
import { reuseNotice } from '../render/notices.js';
import { fileLog } from '../store/commands.js';
import { manifestNameOf } from '../store/manifest.js';
import type { BatchLog, Store } from '../store/store.js';
import {
  type BatchPlan,
  type BatchSettingOptions,
  checkAgainst,
  planBatch,
  settingsFrom,
} from './batch-plan.js';
import { assertSameJob } from './begin.js';
import { chooseId, type Command, type IdOptions } from './choose-id.js';
import type { Context } from './context.js';
import { findReuse } from '../series/reuse.js';
import { type CheckOptions, queueToResumeOn, type ResumeOptions, type RunOptions } from './runs.js';
import { findBaselines, needsNewBatch, type SinceOptions } from '../series/since.js';
import { startOrJoin } from './start.js';
import { allowsPreviews } from './server.js';

export interface BatchOptions extends RunOptions, SinceOptions, BatchSettingOptions {
  /** Names the batch in `ls`, in its id and in the report. */
  title?: string;
  /** Run only this many jobs, from the top. The same call without it carries on. */
  first?: number;
}

export interface BatchResumeOptions extends Omit<ResumeOptions, 'wrapUp'>, BatchSettingOptions {}

export async function startBatch(
  context: Context,
  jobs: readonly BatchJob[],
  given: BatchOptions,
): Promise<BatchLog> {
  const { store } = context;
  const { options, settings, plan, command } = await checkBatchCommand(context, jobs, given);
  const { fingerprint, title } = plan;
  const { file, again, first, taskQueue } = options;
  const log = await load(store.batch(await chooseId(context, command, options)));
  const { id } = log.state;
  assertSameJob(log, plan);

  const baselines = await findBaselines(context, plan, log, options);
  const { since } = baselines;
  const reuse = await findReuse(context, { ...plan, ...baselines }, log, options);
  const { numbersRuns } = log.state.header ?? { numbersRuns: !(await allowsPreviews(context.config)) };
  const entries = withRuns(id, fingerprint, reuse.entries, { numbersRuns });
  if (!log.state.header) await assertRunIdsAreFree(store, entries, options);
  if (reuse.from.length > 0 || reuse.unfinished > 0)
    context.config.onNotice(reuseNotice(reuse, entries.length));
  if (file !== undefined && !log.state.header) {
    const files = await fileLog(store, file).sync();
    await files.append(() => ({ type: 'command', id, taskQueue: context.queueFor(taskQueue) ?? null }));
  }

  const header: BatchHeader = {
    type: 'batch',
    fingerprint,
    title,
    date: dateOf(new Date()),
    jobs: entries.length,
    tag: sharedTag(entries),
    file,
    again: again || undefined,
    numbersRuns,
  };
  const terms = { ...settings, manifest: manifestNameOf(entries, since), resumed: false, first, since };
  await startOrJoin(
    context,
    { kind: 'batch', log, header, terms, manifest: { ...plan, ...baselines, entries } },
    { taskQueue },
  );
  return log;
}

export async function checkBatchJobs(
  context: Context,
  log: BatchLog,
  { model, ...options }: CheckOptions & BatchSettingOptions,
): Promise<void> {
  const { id, plan, result } = (await log.sync()).state;
  if (!result && !plan.tasksOnly)
    throw new LonghaulError(
      `${id} has not ended. Check it when it has, or stop it first: longhaul cancel ${id}`,
    );
  await resumeBatch(context, log, options, { check: { model: model ?? plan.check?.model }, tasksOnly: true });
}

export async function resumeBatch(
  context: Context,
  log: BatchLog,
  options: BatchResumeOptions,
  scope?: Pick<BatchTerms, 'check' | 'tasksOnly'>,
): Promise<void> {
  const { plan, result } = (await log.sync()).state;
  // An execution that was cut short goes on with what it was to do, and no more.
  const { first, tasksOnly } = result ? ({} as Partial<BatchTerms>) : plan;
  const terms = {
    ...settingsFrom(options, plan),
    manifest: plan.manifest,
    resumed: true,
    check: plan.check,
    since: plan.since,
    first,
    tasksOnly,
    ...scope,
  };
  if (terms.economy && !plan.economy)
    checkAgainst(terms, (await context.store.manifestOf(log).draft(plan.jobs)).entries);
  await startOrJoin(
    context,
    { kind: 'batch', log, terms },
    { taskQueue: queueToResumeOn(plan, options), resumed: true },
  );
}

/** All that can be checked of a batch before it has an id. */
export async function checkBatchCommand(
  context: Context,
  jobs: readonly BatchJob[],
  given: BatchOptions,
): Promise<{ options: BatchOptions; settings: BatchSettings; plan: BatchPlan; command: Command }> {
  const { first, file, label = '' } = given;
  if (first !== undefined && !(Number.isInteger(first) && first > 0))
    throw new LonghaulError('"first" must be a whole number, 1 or more.');
  const settings = settingsFrom(given);
  const plan = await planBatch(jobs, given);
  for (const warning of checkAgainst(settings, plan.entries)) context.config.onNotice(warning);
  const options = {
    ...given,
    file: file && resolve(file),
    first: first !== undefined && first < jobs.length ? first : undefined,
  };
  const title = (await allowsPreviews(context.config)) ? plan.title : 'batch';
  const command: Command = { kind: 'batch', fingerprint: plan.fingerprint, title: `${label} ${title}` };
  if (await needsNewBatch(context, plan, command, options)) options.again = true;
  return { options, settings, plan, command };
}

/** An id that Longhaul makes is random, but one that a user gives can be the beginning of a run's. */
async function assertRunIdsAreFree(store: Store, entries: ManifestEntry[], { id }: IdOptions): Promise<void> {
  if (id === undefined) return;
  const ids = new Set([...(await store.ids('runs')), ...(await store.ids('batches'))]);
  const taken = entries.find(({ run, reused }) => run && !reused && ids.has(run.id))?.run;
  // Another terminal may have begun this very batch in the meantime.
  if (taken && !(await store.batch(id).exists()))
    throw new LonghaulError(
      `A job of the batch ${id} would get the id ${taken.id}, which is taken. Choose another id for the batch.`,
    );
}
