/** What a command would buy, and for how much. It writes nothing. */
import { manifestJob } from '../core/log/batch.js';
import { isUnreadable } from '../core/errors.js';
import type { Buying } from '../core/job/buying.js';
import type { BatchJob, FrozenJob, Job } from '../core/job/job.js';
import type { Limits } from '../core/job/limits.js';
import type { Note } from '../core/job/notes.js';
import { questionOf } from '../core/job/question.js';
import { obstacleTo } from '../core/job/work-left.js';
import { countedMicros } from '../core/conversation/lost-attempts.js';
import { toMicros, toUsd } from '../core/usage.js';
import { dateOf } from '../jobs/freeze.js';
import { newId } from '../jobs/identity.js';
import { promptOf } from '../jobs/prompt.js';
import { readJobs } from '../queries/batch-jobs.js';
import { summarise } from '../queries/batch-summary.js';
import { load } from '../queries/reader.js';
import { seriesNotices } from '../render/notices.js';
import { planSeries } from '../series/plan.js';
import type { SeriesRequest } from '../series/request.js';
import { batchesOf } from '../store/series.js';
import type { BatchLog } from '../store/store.js';
import { type BatchOptions, checkBatchCommand } from './batches.js';
import { assertSameJob } from './begin.js';
import { knownId } from './choose-id.js';
import type { Context } from './context.js';
import { commandOfRun, prepareRun, type RunOptions } from './runs.js';

/** What one real request with ten searches cost. It is an example, not a bound. */
const COSTLY_REQUEST_USD = 1;

export interface DryRun {
  jobs: number;
  /** Finished by an earlier batch, or by this one if it has begun. */
  reused: number;
  toBuy: number;
  /** What it keeps and buys, and why. */
  buying: Buying;
  /** Of the jobs to buy, those whose answer in the series is older than the max age. */
  rebought: number;
  /** The first job's prompt, as the model would get it. */
  prompt: string;
  /** `toBuy` at the average of the file's latest completed jobs, if it has any. */
  estimatedCostUsd: number | null;
  estimatedFrom: { batch: string; jobs: number } | null;
  /** The ceiling: what the jobs to buy may still spend under their own limits. */
  limitsUsd: number;
  budgetUsd: number | null;
  /** How many jobs the concurrency and the budget let run at once. */
  atOnce: number;
  /** Each job can pass its limit by one request. A budget takes that into account as soon as the job ends. */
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
  const batch = { id: log.state.id, fingerprint: plan.fingerprint };
  const planned = await planSeries(context, log, request);
  for (const notice of seriesNotices(planned, batch.id, log.state.execution)) context.config.onNotice(notice);
  const entries = planned.entries.map((entry, index) => manifestJob(batch, entry, index));
  const terms = { ...settings, manifest: '', resumed: false, first: request.first };
  const { jobs: rows, work: allWork } = await summarise(context, log, terms, { entries, isIdle: true });

  const work = allWork.filter(({ needsLittle }) => !needsLittle);
  const { budgetUsd, concurrency } = settings;
  const limits = work.map(({ limitMicros, spentMicros }) => Math.max(0, limitMicros - spentMicros));
  const smallest = limits.reduce((least, micros) => Math.min(least, micros), Infinity);
  const fitting = budgetUsd === null ? Infinity : Math.max(1, Math.floor(toMicros(budgetUsd) / smallest));
  const atOnce = Math.min(work.length, concurrency, fitting);
  const requestsPastLimit = budgetUsd === null ? work.length : atOnce;
  const average = await averageCostOf(context, log, request);
  const shown = entries[work[0]?.index ?? 0];
  return {
    jobs: entries.length,
    reused: rows.filter(({ status }) => status === 'completed' || status === 'refused').length,
    toBuy: work.length,
    buying: planned.buying,
    rebought: planned.buying.toBuy.too_old ?? 0,
    prompt: shown ? promptOf(shown, dateOf(new Date())) : '',
    estimatedCostUsd: average ? toUsd(Math.round(average.micros * work.length)) : null,
    estimatedFrom: average ? { batch: average.batch, jobs: average.jobs } : null,
    limitsUsd: toUsd(limits.reduce((sum, micros) => sum + micros, 0)),
    ...{ budgetUsd, atOnce, requestsPastLimit },
    overshootUsd: requestsPastLimit * COSTLY_REQUEST_USD,
  };
}

async function averageCostOf(
  context: Context,
  own: BatchLog,
  { series, reuse }: SeriesRequest,
): Promise<{ batch: string; jobs: number; micros: number } | undefined> {
  const averageIn = async (log: BatchLog): ReturnType<typeof averageCostOf> => {
    let [jobs, micros] = [0, 0];
    try {
      for await (const { row, summary } of readJobs(context, log)) {
        if (row.status === 'completed' && summary)
          [jobs, micros] = [jobs + 1, micros + countedMicros(summary.outcome)];
      }
    } catch (error) {
      if (!isUnreadable(error)) throw error;
    }
    return jobs > 0 ? { batch: log.state.id, jobs, micros: micros / jobs } : undefined;
  };
  for await (const log of batchesOf(context.store, series)) {
    const average = await averageIn(log);
    if (average) return average;
  }
  const named = reuse === undefined ? own : await context.store.batch(reuse).sync();
  return named.state.execution && averageIn(named);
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
