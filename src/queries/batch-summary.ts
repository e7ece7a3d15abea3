/** A batch as a whole, added up a job at a time. */
import type { BatchEnd, PlannedJob } from '../core/batch-protocol.js';
import type { BatchJobResult, BatchResult } from '../core/batch-result.js';
import type { BatchTerms } from '../core/batch.js';
import { countedMicros } from '../core/ledger.js';
import { type NextStep, nextStepOfBatch, nextStepOfRun, type ResumableJob } from '../core/next-step.js';
import type { Overview } from '../core/result.js';
import { dollars, escapeMarkdown, excerpt, plural } from '../core/text.js';
import { toMicros, toUsd } from '../core/usage.js';
import { limitInTheWay, obstacleTo } from '../core/work-left.js';
import { limitsIn } from '../jobs/schema.js';
import { warningsFrom } from '../render/next-step.js';
import type { BatchLog } from '../store/store.js';
import { type JobQuery, type JobView, readJobs } from './batch-jobs.js';
import { countsOf, overviewOfBatch, sumUsd } from './batch-status.js';
import type { Reader } from './reader.js';

export interface BatchSummary {
  jobs: BatchJobResult[];
  lost: BatchResult['lost'];
  /** What the budget has been charged, and for how many jobs. */
  spentMicros: number;
  jobsRun: number;
  /** The jobs that an execution on the given terms would offer to its pool. */
  work: PlannedJob[];
  resumable: ResumableJob[];
}

export async function summarise(views: AsyncIterable<JobView>, terms: BatchTerms): Promise<BatchSummary> {
  const lost = { attempts: 0, costUsd: 0, estimatedCostUsd: 0 };
  const summary: BatchSummary = { jobs: [], lost, spentMicros: 0, jobsRun: 0, work: [], resumable: [] };
  for await (const view of views) {
    const { entry, row, totals } = view;
    summary.jobs.push(row);
    if (entry.reused) continue;
    // What a damaged run has cost cannot be known, so the budget keeps its whole limit.
    const unknown = row.problem === undefined ? 0 : toMicros(limitsIn(terms, entry.job).maxCostUsd);
    const spentMicros = totals ? countedMicros(totals) : unknown;
    summary.spentMicros += spentMicros;
    if (spentMicros > 0) summary.jobsRun += 1;
    lost.attempts += totals?.lost.attempts ?? 0;
    lost.costUsd = sumUsd([lost.costUsd, totals?.lost.costUsd ?? 0]);
    lost.estimatedCostUsd = sumUsd([lost.estimatedCostUsd, totals?.lost.estimatedCostUsd ?? 0]);

    const [work, resumable] = [workOf(view, terms), resumableOf(view, terms, spentMicros)];
    if (work) summary.work.push(work);
    if (resumable) summary.resumable.push(resumable);
  }
  return summary;
}

export interface BatchView {
  result: BatchResult;
  overview: Overview;
  nextStep: NextStep | undefined;
}

/** `end` is how the batch is about to end, for what is made just before. */
export async function readBatch(
  reader: Reader,
  log: BatchLog,
  { end, ...query }: JobQuery & { end?: BatchEnd } = {},
): Promise<BatchView> {
  const { id, plan, result: ended } = log.state;
  const summary = await summarise(readJobs(reader, log, { ...query, isIdle: end !== undefined }), plan);
  const { jobs, lost } = summary;
  const overview = await overviewOfBatch(reader, log, jobs, end);
  const { status, costUsd } = overview;
  const counts = countsOf(jobs);
  const estimate = plan.first === undefined ? undefined : estimateFromFirst(summary);
  const warnings = end
    ? [...warningsFrom(end), ...(estimate ? [estimate.text] : [])]
    : (ended?.outcome.warnings ?? []);
  return {
    result: {
      id,
      costUsd,
      budgetUsd: plan.budgetUsd,
      lost,
      ...(estimate && { estimatedTotalUsd: estimate.usd }),
      counts,
      jobs,
      warnings,
    },
    overview,
    nextStep: nextStepOfBatch(log.state, status, summary),
  };
}

/** The job as a pool takes it, if it has work left on these terms. */
function workOf({ entry, row, totals, run }: JobView, terms: BatchTerms): PlannedJob | undefined {
  if (row.problem !== undefined || row.status === 'running' || entry.index >= (terms.first ?? Infinity))
    return undefined;
  const limits = limitsIn(terms, entry.job);
  if (row.status !== 'not_started' && (!run || obstacleTo(run, { limits }, terms.resumed))) return undefined;
  return {
    index: entry.index,
    id: row.id,
    label: escapeMarkdown(excerpt(`Job ${entry.key}`, 60)),
    limitMicros: toMicros(limits.maxCostUsd),
    spentMicros: totals ? countedMicros(totals) : 0,
  };
}

function resumableOf(
  { entry, row, run }: JobView,
  terms: BatchTerms,
  spentMicros: number,
): ResumableJob | undefined {
  if (row.status !== 'not_started' && !run) return undefined;
  const limits = limitsIn(terms, entry.job);
  const job = { limits, limitMicros: toMicros(limits.maxCostUsd), spentMicros };
  if (!run) return job;
  const step = nextStepOfRun(run, row.status, limits);
  if (step?.action !== 'resume') return undefined;
  return limitInTheWay(run, limits) ? { ...job, raised: step.limits } : job;
}

function estimateFromFirst({
  jobs,
  spentMicros,
  jobsRun,
}: BatchSummary): { usd: number; text: string } | undefined {
  const left = jobs.filter(({ status }) => status === 'not_started').length;
  if (jobsRun === 0 || left === 0) return undefined;
  const usd = toUsd(Math.round(spentMicros + (left * spentMicros) / jobsRun));
  const ran = `${plural(jobsRun, 'job')} cost ${dollars(toUsd(spentMicros))}`;
  return {
    usd,
    text: `Only the first jobs ran: ${ran}. With the other ${left}, the batch would cost about ${dollars(usd)}. To run them, leave out --first.`,
  };
}
