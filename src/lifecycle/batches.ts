/** Starting and resuming batches. */
import { resolve } from 'node:path';
import pRetry from 'p-retry';
import { lacksWorker } from '../core/job/result.js';
import {
  type BatchHeader,
  type BatchTerms,
  type ManifestEntry,
  type ManifestJob,
  sharedTag,
} from '../core/log/batch.js';
import { LonghaulError } from '../core/errors.js';
import type { BatchJob } from '../core/job/job.js';
import { sumUsd, toUsd } from '../core/usage.js';
import { durationMs } from '../jobs/duration.js';
import { dateOf } from '../jobs/freeze.js';
import { limitsIn } from '../jobs/schema.js';
import { limitsLeftOf, summarise } from '../queries/batch-summary.js';
import { load } from '../queries/reader.js';
import { describeNote } from '../render/notes.js';
import { buyingNotice, comparisonNotice, noBudgetNotice } from '../render/notices.js';
import { bringCorrections } from '../series/corrections.js';
import { planSeries, type SeriesPlan } from '../series/plan.js';
import { checkRequest, type SeriesRequest } from '../series/request.js';
import { PrunedError } from '../store/manifest.js';
import { adoptBatch, joinSeries } from '../store/series.js';
import type { BatchLog, Store } from '../store/store.js';
import {
  type BatchPlan,
  type BatchSettingOptions,
  checkAgainst,
  planBatch,
  settingsFrom,
} from './batch-plan.js';
import { assertSameJob, batchStart } from './begin.js';
import { chooseId, type Command, type IdOptions } from './choose-id.js';
import type { Context } from './context.js';
import { settleUnended } from './left-behind.js';
import { checkNotMoved } from './moved-file.js';
import { queueToResumeOn, type ResumeOptions, type RunOptions } from './runs.js';
import { allowsPreviews } from './temporal/server.js';
import { type Prepared, startInTurn } from './turns.js';

export interface BatchOptions extends RunOptions, BatchSettingOptions {
  /** Names the batch in `ls`, in its id and in the report. */
  title?: string;
  /** Run only this many jobs, from the top. The same call without it carries on. */
  first?: number;
  /** The path of the file that the jobs came from. The batches of one file are a series, and share their answers. */
  file?: string;
  /** Answers younger than this are reused, such as `30d`. A job that is not reached shows its last one. @default '12h' */
  maxAge?: string;
  /** A batch, of any age, whose finished jobs to reuse. */
  reuse?: string;
  /** Compare each job that is researched with its answer in this batch. `last` is the newest earlier one of `file`. */
  since?: string;
  /** @internal It is the table of a list, whose `file` Longhaul writes itself. */
  isOfList?: true;
}

export interface BatchResumeOptions extends Omit<ResumeOptions, 'wrapUp'>, BatchSettingOptions {}

export interface CheckedBatch {
  plan: BatchPlan;
  command: Command & { kind: 'batch' };
}

/** If a prune deletes runs that a starting batch wants to reuse, the batch is planned again. */
const AFTER_PRUNE = { retries: 3, minTimeout: 200 };

export async function startBatch(
  context: Context,
  jobs: readonly BatchJob[],
  options: BatchOptions,
): Promise<BatchLog> {
  const checked = await checkBatchCommand(context, jobs, options);
  const log = await load(context.store.batch(await chooseId(context, checked.command, options)));
  assertSameJob(log, checked.plan);
  if (!log.state.execution && !options.isOfList)
    await checkNotMoved(context, checked.command.request, options);
  await pRetry(() => startInTurn(context, () => prepareBatch(context, log, checked, options)), {
    ...AFTER_PRUNE,
    shouldRetry: ({ error }) => error instanceof PrunedError,
  });
  return log;
}

async function prepareBatch(
  context: Context,
  log: BatchLog,
  { plan, command: { settings, request } }: CheckedBatch,
  options: BatchOptions,
): Promise<Prepared> {
  const { store, config } = context;
  await bringCorrections(store, log, request);
  const planned = await planWithNotices(context, log, request);
  const header: BatchHeader = {
    type: 'batch',
    fingerprint: plan.fingerprint,
    title: plan.title,
    date: dateOf(new Date()),
    jobs: plan.entries.length,
    tag: request.series.tag,
    file: request.series.file,
    again: request.again === true || undefined,
    numbersRuns: log.state.header ? log.state.header.numbersRuns : !(await allowsPreviews(config)),
  };
  const start = batchStart(log, header, { ...settings, first: request.first }, { ...plan, ...planned });
  const leftBehind = await settleUnended(context, planned, request);
  if (leftBehind.length > 0) header.leftBehind = leftBehind;
  if (!log.state.header) {
    await assertRunIdsAreFree(store, start.manifest.entries, options);
    await joinSeries(store, request.series, log.state.id);
  }
  await adoptBatch(store, request.series, log.state);
  let notice = buyingNotice(planned.buying);
  if (settings.budgetUsd === null)
    notice += ` ${noBudgetNotice(await ceilingOf(context, log, start.terms, planned))}`;
  return { start, options: { taskQueue: options.taskQueue, notice } };
}

/** What the jobs with work left may still spend under their own limits. Only jobs that have a run are read. */
async function ceilingOf(
  context: Context,
  log: BatchLog,
  terms: BatchTerms,
  plan: SeriesPlan,
): Promise<number> {
  const jobs = plan.toRun.slice(0, terms.first);
  const isNew = ({ index }: ManifestJob): boolean => !log.state.execution && !plan.entries[index]?.run;
  const entries = jobs.filter((job) => !isNew(job));
  const { work } = await summarise(context, log, terms, { entries, isIdle: true });
  const ofNew = jobs.filter(isNew).map(({ job }) => limitsIn(terms, job).maxCostUsd);
  return sumUsd([...ofNew, ...limitsLeftOf(work).map(toUsd)]);
}

/** Plans a batch against its series, and says what could not be read and what it is compared with. */
export async function planWithNotices(
  context: Context,
  log: BatchLog,
  request: SeriesRequest,
): Promise<SeriesPlan> {
  const planned = await planSeries(context, log, request);
  for (const each of planned.terms.unreadable ?? [])
    context.noteOnce(describeNote({ kind: 'earlier_batch_unreadable', ...each }));
  for (const note of planned.terms.notes ?? []) context.noteOnce(`warning: ${describeNote(note)}`);
  const comparing = comparisonNotice(log.state, planned.since);
  if (comparing !== undefined) context.noteOnce(comparing, context.config.onInfo);
  return planned;
}

export function resumeBatch(
  context: Context,
  log: BatchLog,
  options: BatchResumeOptions,
  scope?: Pick<BatchTerms, 'check' | 'repair' | 'notRepaired' | 'tasksOnly' | 'first'>,
): Promise<void> {
  return startInTurn(context, async () => {
    const { plan, result } = (await log.sync()).state;
    // An execution that was cut short goes on with what it was to do, and no more.
    const wasCutShort = !result && lacksWorker(await context.liveStatus(log));
    const terms = {
      ...settingsFrom(options, plan),
      manifest: plan.manifest,
      resumed: true,
      check: plan.check,
      repair: plan.repair,
      notRepaired: plan.notRepaired,
      since: plan.since,
      series: plan.series,
      first: wasCutShort ? plan.first : undefined,
      tasksOnly: wasCutShort ? plan.tasksOnly : undefined,
      ...scope,
    };
    if (terms.economy && !plan.economy) checkAgainst(terms, await context.store.allJobsOf(log));
    return {
      start: { kind: 'batch', log, terms },
      options: { taskQueue: queueToResumeOn(plan, options), resumed: true },
    };
  });
}

/** All that can be checked of a batch before it has an id. */
export async function checkBatchCommand(
  context: Context,
  jobs: readonly BatchJob[],
  options: BatchOptions,
): Promise<CheckedBatch> {
  const { first, file, maxAge, again, reuse, since, label = '' } = options;
  if (first !== undefined && !(Number.isInteger(first) && first > 0))
    throw new LonghaulError('"first" must be a whole number, 1 or more.');
  const settings = settingsFrom(options);
  const plan = await planBatch(jobs, options);
  const { entries, fingerprint } = plan;
  for (const warning of checkAgainst(settings, entries)) context.noteOnce(warning);
  const request: SeriesRequest = {
    entries,
    series: {
      file: file && resolve(file),
      fingerprint,
      tag: sharedTag(entries),
      taskQueue: context.queueFor(options.taskQueue),
    },
    maxAgeMs: maxAge === undefined ? undefined : durationMs(maxAge, 'The max age'),
    again,
    reuse,
    since,
    first: first !== undefined && first < jobs.length ? first : undefined,
    takesOver: true,
  };
  await checkRequest(context.store, request, options.id);
  const title = (await allowsPreviews(context.config)) ? plan.title : 'batch';
  return { plan, command: { kind: 'batch', fingerprint, title: `${label} ${title}`, settings, request } };
}

/** The ids of a batch's runs begin with its own. If the user chose that id, one of them may be taken already. */
async function assertRunIdsAreFree(store: Store, entries: ManifestEntry[], { id }: IdOptions): Promise<void> {
  if (id === undefined) return;
  const ids = new Set((await store.allLogNames()).map((name) => name.id));
  const taken = entries.find(({ run, reused }) => run && !reused && ids.has(run.id))?.run;
  // Another terminal may have begun this very batch in the meantime.
  if (taken && !(await store.batch(id).exists()))
    throw new LonghaulError(
      `A job of the batch ${id} would get the id ${taken.id}, which is taken. Choose another id for the batch.`,
    );
}
