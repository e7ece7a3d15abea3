/** What a command would buy, and for how much. It writes nothing. */
import type { Buying } from '../../core/job/buying.js';
import type { BatchJob, FrozenJob, Job } from '../../core/job/job.js';
import type { Limits } from '../../core/job/limits.js';
import type { Note } from '../../core/job/notes.js';
import { questionOf } from '../../core/job/question.js';
import { obstacleTo } from '../../core/job/work-left.js';
import { toMicros, toUsd } from '../../core/usage.js';
import { dateOf } from '../../jobs/freeze.js';
import { newId } from '../../jobs/identity.js';
import { promptOf } from '../../jobs/prompt.js';
import { limitsLeftOf, summarise } from '../../queries/batch-summary.js';
import { load } from '../../queries/reader.js';
import { type BatchOptions, checkBatchCommand, planWithNotices } from '../batches.js';
import { assertSameJob } from '../begin.js';
import { knownId } from '../choose-id.js';
import type { Context } from '../context.js';
import { checkNotMoved } from '../moved-file.js';
import { commandOfRun, prepareRun, type RunOptions } from '../runs.js';
import { capWarnings, forecastFor, ratesOf } from './forecast.js';

/** What one real request with ten searches cost. It is an example, not a bound. */
const COSTLY_REQUEST_USD = 1;

export interface DryRun {
  jobs: number;
  /** Finished by an earlier batch, or by this one if it has begun. */
  reused: number;
  toBuy: number;
  /** What it keeps and buys, and why. */
  buying: Buying;
  /** The first job's prompt, as the model would get it. */
  prompt: string;
  /** `toBuy` at the tokens of the file's latest completed jobs, if it has any, and at this command's prices. */
  estimatedCostUsd: number | null;
  estimatedFrom: { batch: string; jobs: number } | null;
  /** What `toBuy` would cost as light jobs and as heavy ones. It rests on assumptions, and bounds nothing. */
  rangeUsd: { low: number; high: number };
  /** On top of that: about the most that the cells of reused rows would cost, if every one needed research. */
  cellsUpToUsd: number;
  /** The ceiling: what the jobs with work left may still spend under their own limits. */
  limitsUsd: number;
  budgetUsd: number | null;
  /** How many jobs the concurrency and the budget let run at once. */
  atOnce: number;
  /** Each job can pass its limit by one request. Under a budget, only the jobs that run at once can do so unnoticed. */
  requestsPastLimit: number;
  overshootUsd: number;
}

export async function dryRun(
  context: Context,
  jobs: readonly BatchJob[],
  options: BatchOptions,
): Promise<DryRun> {
  const { plan, command } = await checkBatchCommand(context, jobs, options);
  const { settings, request } = command;
  const log = await load(
    context.store.batch((await knownId(context, command, options)) ?? newId(plan.title)),
  );
  assertSameJob(log, plan);
  if (!log.state.execution) await checkNotMoved(context, request, options);
  const planned = await planWithNotices(context, log, request);
  const entries = planned.toRun;
  const terms = { ...settings, manifest: '', resumed: false, first: request.first };
  const summary = await summarise(context, log, terms, { entries, isIdle: true });
  const { jobs: rows, work: allWork } = summary;

  const work = allWork.filter(({ isOnlyTasks }) => !isOnlyTasks);
  const { budgetUsd, concurrency } = settings;
  const limits = limitsLeftOf(allWork);
  const smallest = limits.reduce((least, micros) => Math.min(least, micros), Infinity);
  const takeWholeLimits = budgetUsd !== null && allWork.every(({ needsWholeLimit }) => needsWholeLimit);
  const fitting = takeWholeLimits ? Math.max(1, Math.floor(toMicros(budgetUsd) / smallest)) : Infinity;
  const atOnce = Math.min(allWork.length, concurrency, fitting);
  const requestsPastLimit = budgetUsd === null ? allWork.length : atOnce;
  const { series, reuse } = request;
  const batchToBuy = { log, terms, entries, readAttachment: plan.readAttachment, series, reuse };
  const forecast = await forecastFor(context, batchToBuy, await ratesOf(context.config));
  const { costOf, sample } = forecast;
  const { likelyUsd, rangeUsd } = costOf(work);
  const buysCells = planned.buying.columns.some(({ fromAnswer, repaired }) => fromAnswer + repaired > 0);
  const ofCells = costOf(allWork.filter(({ isOnlyTasks }) => isOnlyTasks && buysCells));
  for (const warning of await capWarnings(context, forecast, summary, budgetUsd))
    context.config.onNotice(warning);
  const shown = entries[work[0]?.index ?? 0];
  return {
    jobs: entries.length,
    reused: rows.filter(({ status }) => status === 'completed' || status === 'refused').length,
    toBuy: work.length,
    buying: planned.buying,
    prompt: shown ? promptOf(shown, dateOf(new Date())) : '',
    estimatedCostUsd: likelyUsd,
    estimatedFrom: likelyUsd === null ? null : sample,
    rangeUsd,
    cellsUpToUsd: ofCells.likelyUsd ?? ofCells.rangeUsd.high,
    limitsUsd: toUsd(limits.reduce((sum, micros) => sum + micros, 0)),
    budgetUsd,
    atOnce,
    requestsPastLimit,
    overshootUsd: requestsPastLimit * COSTLY_REQUEST_USD,
  };
}

export interface JobDryRun {
  model: string;
  prompt: string;
  tools: NonNullable<FrozenJob['params']['tools']>;
  limits: Limits;
  /** The run that the job already has. */
  carriesOn: string | null;
  buys: boolean;
  notes: Note[];
}

export async function dryRunJob(context: Context, input: Job, options: RunOptions): Promise<JobDryRun> {
  const command = await prepareRun(input, options);
  const { header, terms } = command;
  const { job } = header;
  const id = await knownId(context, commandOfRun(command, options), options);
  const log = id === undefined ? undefined : await load(context.store.run(id));
  if (log) assertSameJob(log, header);
  const known = log?.state.header && log.state;
  return {
    model: job.params.model,
    prompt: questionOf(job),
    tools: job.params.tools ?? [],
    limits: terms.limits,
    carriesOn: known?.id ?? null,
    buys: !known || !obstacleTo(known, terms, false),
    notes: job.notes ?? [],
  };
}
