/** A batch as a whole, added up a job at a time. */
import { addCharge, NO_CHARGE } from '../core/job/charges.js';
import type { Cell } from '../core/job/columns.js';
import type { BatchNote } from '../core/job/notes.js';
import { hasAnswer, limitInTheWay } from '../core/job/research-rules.js';
import type { Summary } from '../core/log/records.js';
import { isSameTask } from '../core/log/side-runs.js';
import { HALT_RULES, isOwnTrouble } from '../core/pool/halt.js';
import type { ExecutionEnd, PlannedJob } from '../core/pool/protocol.js';
import type { BatchData, BatchJobResult } from '../core/job/batch-result.js';
import type { BatchState, BatchTerms, ManifestJob } from '../core/log/batch.js';
import type { RunTerms } from '../core/log/executions.js';
import { countedMicros } from '../core/conversation/lost-attempts.js';
import {
  lacksMoneyForPdfs,
  microsForUnreadPdfs,
  type NextStep,
  nextStepOfBatch,
  nextStepOfRun,
  type ResumableJob,
} from '../core/job/next-step.js';
import { researchOf } from '../core/job/research.js';
import { lacksWorker, type Overview } from '../core/job/result.js';
import { toMicros, toUsd } from '../core/usage.js';
import { obstacleTo } from '../core/job/work-left.js';
import { distinct } from '../core/mapping.js';
import { scheduleOf } from '../store/nights.js';
import { cellsOf, correctedCellsOf } from '../tasks/cells/result.js';
import { termsOfJob, viewOfEntry } from './job-terms.js';
import { termsFor } from '../tasks/index.js';
import type { BatchLog } from '../store/store.js';
import { type JobQuery, type JobView, readJobs } from './batch-jobs.js';
import { countsOf, overviewOfBatch } from './batch-status.js';
import { changeOf } from './changes.js';
import type { Reader } from './reader.js';
import { pageOfJob } from './workflow-pages.js';

export interface BatchQuery extends JobQuery {
  /** Whether each job is to have its cells. With their evidence they are large, so most readers do without. */
  withCells?: boolean;
  /** Is shown each job that has work left. */
  onWork?: (view: JobView) => void;
}

export interface BatchSummary {
  withCells: boolean;
  jobs: BatchJobResult[];
  lost: BatchData['lost'];
  /** What the budget has been charged, and for how many jobs. */
  spentMicros: number;
  jobsRun: number;
  /** The jobs that an execution on the given terms would offer to its pool. */
  work: PlannedJob[];
  resumable: ResumableJob[];
  /** Jobs whose model the API does not know. */
  unknownModels: number;
  /** Of the completed jobs, whichever batch paid for them. */
  completedMicros: number;
  unfilledCells: number;
}

export async function summarise(
  reader: Reader,
  log: BatchLog,
  terms: BatchTerms,
  query: BatchQuery = {},
): Promise<BatchSummary> {
  const summary = emptySummary(query);
  // Cells and a change are in the findings of tasks, which a summary does not hold.
  const whole = (entry: ManifestJob, { tasksDone }: Summary): boolean =>
    entry.job.columns !== undefined ||
    entry.baseline !== undefined ||
    termsOfJob(terms, entry).tasks.some((wanted) => !tasksDone.some((done) => isSameTask(done, wanted)));
  const dated = { ...terms, date: log.state.header?.date ?? '' };
  for await (const view of readJobs(reader, log, { whole, ...query })) {
    addJob(summary, view, dated);
    if (summary.work.at(-1)?.index === view.entry.index) query.onWork?.(view);
  }
  return summary;
}

export function emptySummary({ withCells = false }: BatchQuery = {}): BatchSummary {
  return {
    withCells,
    jobs: [],
    lost: NO_CHARGE.lost,
    spentMicros: 0,
    jobsRun: 0,
    work: [],
    resumable: [],
    unknownModels: 0,
    completedMicros: 0,
    unfilledCells: 0,
  };
}

export function addJob(summary: BatchSummary, view: JobView, terms: BatchTerms & { date: string }): void {
  const { entry, row, charge = NO_CHARGE } = view;
  const { outcome: totals, live } = view.summary ?? {};
  const jobTerms = view.run ? termsFor(view.run, termsOfJob(terms, entry)) : termsOfJob(terms, entry);
  const cells = summary.withCells && cellsOfJob(view);
  summary.jobs.push({
    ...row,
    ...(cells && { cells }),
    ...(terms.since !== undefined && { change: changeOf(view).kind }),
  });
  summary.unfilledCells += unfilledCellsOf(view);
  summary.lost = addCharge({ costUsd: 0, lost: summary.lost }, charge).lost;

  const limitMicros = toMicros(jobTerms.limits.maxCostUsd);
  // What a damaged run has cost cannot be known, so the budget keeps its whole limit.
  const isUnknown = row.problem !== undefined && !entry.reused;
  const chargedMicros = isUnknown ? limitMicros : countedMicros(charge);
  summary.spentMicros += chargedMicros;
  if (chargedMicros > 0 && !entry.reused) summary.jobsRun += 1;
  if (row.status === 'completed' && totals) summary.completedMicros += countedMicros(totals);
  if (row.problem !== undefined || live === 'running') return;

  const isOnlyTasks = (view.run && hasAnswer(view.run)) || undefined;
  const spender = { limitMicros, spentMicros: totals ? countedMicros(totals) : 0, isOnlyTasks };
  const isInScope = entry.index < (terms.first ?? Infinity) && (!terms.tasksOnly || isOnlyTasks);
  if (isInScope && hasWork(view, jobTerms, terms.resumed))
    summary.work.push({
      ...spender,
      index: entry.index,
      id: row.id,
      tag: entry.job.tag,
      needsWholeLimit: (!isOnlyTasks && researchOf(entry.job).kind !== 'conversation') || undefined,
      wasInterrupted: lacksWorker(live) || undefined,
      hasOwnTrouble: isOwnTrouble(view.run?.result?.outcome) || entry.hasFailed,
      ...pageOfJob(entry, terms),
    });
  const step = view.run && nextStepOfRun(view.run, live ?? row.status, jobTerms);
  if (step?.action === 'change_job' && step.reason === 'unknown_model') summary.unknownModels += 1;
  const resumable = resumableOf(view, jobTerms, step);
  if (resumable) summary.resumable.push({ ...spender, ...resumable });
}

/** What each of these jobs may still spend under its own limit, in micro-dollars. */
export function limitsLeftOf(work: PlannedJob[]): number[] {
  return work.map(({ limitMicros, spentMicros }) => Math.max(0, limitMicros - spentMicros));
}

/** The cells that a row shows: those of its answer or its last answer, with its corrections. */
export function cellsOfJob({ entry, row, run, last, outline }: JobView): Record<string, Cell> | undefined {
  if (outline) return outline.cells;
  const view = viewOfEntry(entry);
  if (run && row.status === 'completed') return cellsOf(run, { ...view, last });
  return last ? cellsOf(last, view) : correctedCellsOf(view);
}

/** A cell counts although one of the row's last answer stands in for it. */
function unfilledCellsOf(view: JobView): number {
  if (view.row.status !== 'completed' || !view.entry.job.columns) return 0;
  const cells = Object.values(cellsOfJob({ ...view, last: undefined }) ?? {});
  return cells.filter(({ doubt }) => doubt === 'not_filled').length;
}

export interface BatchView {
  result: BatchData;
  overview: Overview;
  nextStep: NextStep | undefined;
}

/** `end` is how the batch is about to end, for what is made just before. */
export async function readBatch(
  reader: Reader,
  log: BatchLog,
  { end, ...query }: BatchQuery & { end?: ExecutionEnd } = {},
): Promise<BatchView> {
  const summary = await summarise(reader, log, log.state.plan, {
    outlined: true,
    ...query,
    isIdle: end !== undefined,
  });
  return viewOf(reader, log, summary, end);
}

export async function viewOf(
  reader: Reader,
  log: BatchLog,
  summary: BatchSummary,
  end?: ExecutionEnd,
): Promise<BatchView> {
  const { id, plan, result: ended } = log.state;
  const { jobs, lost } = summary;
  const overview = await overviewOfBatch(reader, log, jobs, end);
  const { status, costUsd } = overview;
  const counts = countsOf(jobs);
  const tried = jobs.length - (counts.not_started ?? 0);
  const hasWrongModel = ended && tried >= HALT_RULES.inARow && summary.unknownModels === tried;
  const estimate = plan.first === undefined ? undefined : estimateFromFirst(summary);
  const notes = end
    ? distinct([...seriesNotesOf(log.state), ...(end.notes ?? []), ...(estimate ? [estimate] : [])])
    : (ended?.outcome.notes ?? []);
  return {
    result: {
      id,
      costUsd,
      budgetUsd: plan.budgetUsd,
      lost,
      ...(estimate && { estimatedTotalUsd: estimate.estimatedTotalUsd }),
      unfilledCells: summary.unfilledCells || undefined,
      counts,
      jobs,
      notes,
    },
    overview,
    nextStep: hasWrongModel
      ? { action: 'change_job', reason: 'unknown_model' }
      : nextStepOfBatch(log.state, status, summary),
  };
}

/** The notes from the planning of a batch: unreadable earlier batches, missed nights and edited files. */
function seriesNotesOf({ id, plan: { series, missed, file, changedFiles } }: BatchState): BatchNote[] {
  const notes = (series?.unreadable ?? []).map((each): BatchNote => ({
    kind: 'earlier_batch_unreadable',
    ...each,
  }));
  notes.push(...(series?.notes ?? []));
  const schedule = scheduleOf(id);
  if (missed) notes.push({ kind: 'nights_missed', ...missed });
  if (schedule !== undefined && file !== undefined && changedFiles)
    notes.push({ kind: 'schedule_files_changed', schedule, file, changed: changedFiles });
  return notes;
}

function hasWork({ entry, row, run, summary }: JobView, terms: RunTerms, resumed: boolean): boolean {
  if (!run) return row.status === 'not_started';
  // Another batch may have left a task open on a reused job. This batch finishes only the tasks that it wants itself.
  const isLeftOpen = entry.reused && run.hasCompleted && summary?.live !== undefined;
  return isLeftOpen ? run.sideRuns.missing(terms.tasks).length > 0 : !obstacleTo(run, terms, resumed);
}

function resumableOf(
  { row, run }: JobView,
  terms: RunTerms,
  step: NextStep | undefined,
): Pick<ResumableJob, 'limits' | 'raised' | 'pdfMicros'> | undefined {
  const { limits } = terms;
  if (!run) return row.status === 'not_started' ? { limits } : undefined;
  if (step?.action !== 'resume') return undefined;
  const isAtLimit = limitInTheWay(run, terms) !== undefined || lacksMoneyForPdfs(run, limits);
  return { limits, raised: isAtLimit ? step.limits : undefined, pdfMicros: microsForUnreadPdfs(run) };
}

function estimateFromFirst(
  summary: BatchSummary,
): Extract<BatchNote, { kind: 'first_jobs_only' }> | undefined {
  const { not_started: left = 0, completed = 0 } = countsOf(summary.jobs);
  // First rows that were all reused cost this batch nothing, and still show what a job costs.
  const [jobs, micros] =
    summary.jobsRun > 0 ? [summary.jobsRun, summary.spentMicros] : [completed, summary.completedMicros];
  if (jobs === 0 || left === 0) return undefined;
  const estimatedTotalUsd = toUsd(Math.round(summary.spentMicros + (left * micros) / jobs));
  return { kind: 'first_jobs_only', jobs, costUsd: toUsd(micros), left, estimatedTotalUsd };
}
