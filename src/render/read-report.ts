/** Gathers from the read model what a report shows. */
import type { ResumableJob } from '../core/job/next-step.js';
import type { Note } from '../core/job/notes.js';
import type { ExecutionEnd } from '../core/pool/protocol.js';
import type { BatchData } from '../core/job/batch-result.js';
import type { BatchState, ManifestJob } from '../core/log/batch.js';
import { lacksWorker, type LiveStatus } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { titleOf } from '../jobs/freeze.js';
import { promptOf } from '../jobs/prompt.js';
import { namingCellOf } from '../jobs/row-prompt.js';
import { withDisputes, wordedChange } from './changes.js';
import { Digest, digested, type DigestedReport } from './digest.js';
import { digestOfJob, isJobDigest, type JobDigest } from './job-digest.js';
import { commandOf } from './next-step.js';
import type { Report } from './report.js';
import type { ReportJob } from './report-job.js';
import { hasTasksLeft, viewOfEntry } from '../queries/job-terms.js';
import { wordedDetails } from './result.js';
import { SheetLayout } from './sheet/layout.js';
import type { BatchLog, Log, Store } from '../store/store.js';
import { rowNameOf } from '../jobs/row-identity.js';
import type { Outline } from '../store/outlines.js';
import { auditsOf } from '../store/audits.js';
import { type JobView, readJobs } from '../queries/batch-jobs.js';
import {
  addJob,
  type BatchQuery,
  type BatchView,
  cellsOfJob,
  emptySummary,
  readBatch,
  viewOf,
} from '../queries/batch-summary.js';
import { changeOf } from '../queries/changes.js';
import { earlierRowsOf } from '../queries/earlier-rows.js';
import type { Reader } from '../queries/reader.js';
import { repairInBatch, repairOfJob, repairOfRun } from '../queries/repair-step.js';
import { detailsOf, urlOf } from '../queries/run-details.js';
import { linkToRuns } from '../queries/runs-link.js';

type Totals = BatchData & Pick<Report, 'kind' | 'title' | 'status' | 'startedAt' | 'nextCommand'>;

export interface ReportQuery extends Pick<BatchQuery, 'withCells'> {
  /** How a batch is about to end, or what is to be said beside a run's result. */
  end?: ExecutionEnd;
}

export async function reportOf(reader: Reader, log: Log, query: ReportQuery = {}): Promise<Report> {
  if (log.kind === 'batch') return batchReport(reader, log, query);
  return runReport(reader.store, log.state, await reader.liveStatus(log), query.end?.notes);
}

function runReport(store: Store, run: RunState, liveStatus: LiveStatus, notes: Note[] = []): Report {
  const details = wordedDetails(detailsOf(run, liveStatus));
  const { id, title, status, startedAt, costUsd, nextCommand, url } = details;
  const repairCommand = commandOf(repairOfRun(run));
  const { usage, ...lost } = details.totals.lost;
  const row = { key: id, id, status, reason: details.reason, costUsd };
  const report: Report = {
    id,
    kind: 'run',
    title,
    status,
    startedAt,
    costUsd,
    nextCommand,
    url,
    generatedAt: new Date().toISOString(),
    budgetUsd: null,
    notes,
    demo: run.execution?.setup?.demo ?? false,
    counts: { [status]: 1 },
    lost,
    jobs: [row],
    async readJobs(visit) {
      await visit({ ...row, title, details, repairCommand });
      return report;
    },
    readFile: (runId, index) => readProducedFile(store, runId, index),
  };
  return report;
}

/**
 * Reads only each job's last record, for the totals that the files need first. `readJobs` reads the whole runs later.
 */
async function batchReport(reader: Reader, log: BatchLog, query: ReportQuery): Promise<Report> {
  const layout = new SheetLayout(log.state.plan.since !== undefined);
  async function* entries(): AsyncGenerator<ManifestJob> {
    for await (const entry of reader.store.jobsOf(log)) {
      layout.add(entry);
      yield entry;
    }
  }
  const view = await readBatch(reader, log, { end: query.end, entries: entries(), whole: false });
  const { latest: audits } = (await auditsOf(reader.store, log)).state;
  return reportFrom(reader, log, { ...totalsIn(view), layout, audits }, query);
}

/** A report and its digest in one pass, where no file is written. A job that has an outline is not read whole. */
export async function digestedReport(
  reader: Reader,
  log: Log,
  query: ReportQuery = {},
): Promise<DigestedReport> {
  if (log.kind === 'run') return digested(await reportOf(reader, log, query));
  const { end } = query;
  // The command that repairs a job under a budget depends on the cost of all jobs. Only then are the totals read
  // first.
  const first =
    log.state.plan.budgetUsd !== null && (await hasColumns(reader.store, log))
      ? await readBatch(reader, log, { end, whole: false })
      : await viewOf(reader, log, emptySummary(), end);
  const report = await reportFrom(reader, log, totalsIn(first), query);
  const digest = new Digest(report);
  const totals = await visitJobs(
    reader,
    log,
    { ...query, first: totalsIn(first), outlined: (outline) => isJobDigest(outline.digest) },
    (job, { outline }) => {
      digest.add(job, outline?.digest as JobDigest | undefined);
    },
  );
  return { ...report, ...totals, digest };
}

/**
 * The outline of a job that has been read whole. There is none if what the job shows depends on more than its own log
 * and corrections.
 */
export function outlineOf(store: Store, view: JobView, { id, plan }: BatchState): Outline | undefined {
  const { entry, row, run } = view;
  if (row.status !== 'completed' || !run?.result || hasTasksLeft(run, plan, entry)) return undefined;
  const job = jobOf(store, view, plan);
  if (view.last || job.details?.nextCommand) return undefined;
  return {
    cells: cellsOfJob(view),
    change: plan.since === undefined ? undefined : wordedChange(changeOf(view)),
    repair: repairOfJob(view, plan),
    digest: digestOfJob(job, { id, kind: 'batch' }),
  };
}

async function hasColumns(store: Store, log: BatchLog): Promise<boolean> {
  for await (const { job } of store.jobsOf(log)) if (job.columns) return true;
  return false;
}

async function reportFrom(
  reader: Reader,
  log: BatchLog,
  first: Totals & Pick<Report, 'layout' | 'audits'>,
  query: ReportQuery,
): Promise<Report> {
  const { plan } = log.state;
  const { since } = plan;
  const report: Report = {
    ...first,
    generatedAt: new Date().toISOString(),
    url: urlOf(log.state),
    linkToRuns: (ids) => linkToRuns(reader.store, log.state, ids),
    demo: plan.setup?.demo ?? false,
    compared: since === undefined ? undefined : { since, left: await reader.store.manifestOf(log).left() },
    async readJobs(visit) {
      return { ...report, ...(await visitJobs(reader, log, { ...query, first }, (job) => visit(job))) };
    },
    readFile: (runId, index) => readProducedFile(reader.store, runId, index),
  };
  return report;
}

/** `first` are the totals that are known beforehand. Returns those of the jobs as they were visited. */
async function visitJobs(
  reader: Reader,
  log: BatchLog,
  { end, withCells, first, outlined }: ReportQuery & Pick<BatchQuery, 'outlined'> & { first: Totals },
  visit: (job: ReportJob, view: JobView) => Promise<void> | void,
): Promise<Totals> {
  const { plan } = log.state;
  const summary = emptySummary({ withCells });
  for await (const view of readJobs(reader, log, { whole: true, outlined, isIdle: end !== undefined })) {
    const resumableBefore = summary.resumable.length;
    addJob(summary, view, plan);
    const job = jobOf(reader.store, view, plan);
    job.goesOnWithBatch = goesOnWithBatch(job, summary.resumable[resumableBefore]);
    // Offer the batch's command, because resuming the job alone would be outside the budget.
    if (job.details && lacksWorker(job.status)) job.details.nextCommand = first.nextCommand;
    if (end ?? log.state.result) job.repairCommand = commandOf(repairInBatch(view, plan, first));
    await visit(job, view);
  }
  return totalsIn(await viewOf(reader, log, summary, end));
}

function goesOnWithBatch({ status, reason }: ReportJob, resumable: ResumableJob | undefined): boolean {
  const lackedMoney = reason === 'max_cost' || reason === 'spend_cap';
  return (
    resumable !== undefined &&
    !resumable.raised &&
    (status === 'failed' || status === 'completed' || lackedMoney)
  );
}

function totalsIn({ result, overview, nextStep }: BatchView): Totals {
  const { kind, title, status, startedAt } = overview;
  return { ...result, kind, title, status, startedAt, nextCommand: commandOf(nextStep) };
}

function jobOf(store: Store, view: JobView, { date, since }: BatchState['plan']): ReportJob {
  const { entry, row, run, last } = view;
  const lastResult =
    last && row.lastAnswer && wordedDetails(detailsOf(last, 'interrupted', viewOfEntry(entry))).result;
  const details = run
    ? wordedDetails(detailsOf(run, view.summary?.live ?? 'interrupted', { ...viewOfEntry(entry), last }))
    : null;
  const change = since === undefined ? undefined : wordedChange(changeOf(view));
  const comparison =
    change && details?.result?.status === 'completed' ? withDisputes(change, details.result) : change;
  return {
    ...row,
    vars: entry.vars,
    namingCell: namingCellOf(entry),
    row: entry.row,
    details,
    title: details?.title ?? titleOf({ prompt: promptOf(entry, date) }),
    ...(entry.job.columns && { rowName: rowNameOf(entry), readEarlier: () => earlierRowsOf(store, view) }),
    ...(row.status !== 'completed' && !last && { cells: cellsOfJob(view) }),
    ...(lastResult?.status === 'completed' && { lastResult }),
    ...(comparison && { change: comparison.kind, comparison }),
  };
}

export async function readProducedFile(store: Store, runId: string, index: number): Promise<Buffer> {
  const file = (await store.readRun(runId)).conversation.files[index];
  const content = file && (await store.storage.read(store.fileKey(runId, file.fileId)));
  if (content) return content;
  throw new Error(`${file?.name ?? 'A file'} is missing from the store`);
}
