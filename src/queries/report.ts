/** Gathers what the morning report shows. */
import type { BatchEnd } from '../core/pool/protocol.js';
import type { BatchResult } from '../core/job/batch-result.js';
import type { BatchState, ManifestJob } from '../core/log/batch.js';
import type { LiveStatus } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { titleOf } from '../jobs/freeze.js';
import { promptOf } from '../jobs/prompt.js';
import { type Digest, digestOf } from '../render/digest.js';
import { commandOf } from '../render/next-step.js';
import type { Report, ReportJob } from '../render/report.js';
import { SheetLayout } from '../render/sheet/layout.js';
import type { BatchLog, Store } from '../store/store.js';
import { type JobView, readJobs } from './batch-jobs.js';
import { addJob, type BatchView, emptySummary, readBatch, viewOf } from './batch-summary.js';
import { changeOf } from './changes.js';
import { type Reader, streamInOrder } from './reader.js';
import { detailsOf, urlOf } from './run-details.js';
import { linkToRuns } from './runs-link.js';

export function runReport(store: Store, run: RunState, liveStatus: LiveStatus): Report {
  const details = detailsOf(run, liveStatus);
  const { id, title, status, startedAt, costUsd, nextCommand, url } = details;
  const { usage, ...lost } = details.totals.lost;
  const row = { key: id, id, status, reason: details.reason, costUsd };
  return {
    ...{ id, kind: 'run', title, status, startedAt, costUsd, nextCommand, url },
    generatedAt: new Date().toISOString(),
    budgetUsd: null,
    warnings: [],
    demo: run.execution?.setup?.demo ?? false,
    counts: { [status]: 1 },
    lost,
    jobs: [row],
    readJobs: () => streamInOrder([details], () => ({ ...row, title, details })),
    readFile: (runId, index) => readFile(store, runId, index),
  };
}

/**
 * `end` is how the batch is about to end, for a report that is made just before. The files need a few figures before
 * the first job, which come from last records. Each run is read whole only by `readJobs`.
 */
export async function batchReport(reader: Reader, log: BatchLog, end?: BatchEnd): Promise<Report> {
  const layout = new SheetLayout(log.state.plan.since !== undefined);
  async function* entries(): AsyncGenerator<ManifestJob> {
    for await (const entry of reader.store.jobsOf(log)) {
      layout.add(entry);
      yield entry;
    }
  }
  const view = await readBatch(reader, log, { end, entries: entries(), whole: false });
  return Object.assign(await reportFrom(reader, log, view, end), { layout });
}

/** A report and its digest in one pass over the runs, where no file is written. */
export async function digestedReport(
  reader: Reader,
  log: BatchLog,
  end?: BatchEnd,
): Promise<Report & { digest: Digest }> {
  const report = await reportFrom(reader, log, await viewOf(reader, log, emptySummary(), end), end);
  const digest = await digestOf(report);
  // The batch's command was not known when these were read.
  for (const job of digest.jobs)
    if (job.status === 'interrupted') job.commands = [report.nextCommand ?? `longhaul show ${job.id}`];
  return Object.assign(report, { digest });
}

async function reportFrom(reader: Reader, log: BatchLog, first: BatchView, end?: BatchEnd): Promise<Report> {
  const { plan } = log.state;
  const { since } = plan;
  const report: Report = {
    ...totalsIn(first),
    generatedAt: new Date().toISOString(),
    url: urlOf(log.state),
    linkToRuns: (ids) => linkToRuns(reader.store, log.state, ids),
    demo: plan.setup?.demo ?? false,
    compared: since === undefined ? undefined : { since, left: await reader.store.manifestOf(log).left() },
    async *readJobs() {
      const summary = emptySummary();
      for await (const view of readJobs(reader, log, { whole: true, isIdle: end !== undefined })) {
        addJob(summary, view, plan);
        const job = jobOf(view, plan);
        // Carried on by itself, it would be outside the budget.
        if (job.details && job.status === 'interrupted') job.details.nextCommand = report.nextCommand;
        yield job;
      }
      Object.assign(report, totalsIn(await viewOf(reader, log, summary, end)));
    },
    readFile: (runId, index) => readFile(reader.store, runId, index),
  };
  return report;
}

function totalsIn({
  result,
  overview,
  nextStep,
}: BatchView): BatchResult & Pick<Report, 'kind' | 'title' | 'status' | 'startedAt' | 'nextCommand'> {
  const { kind, title, status, startedAt } = overview;
  return { ...result, kind, title, status, startedAt, nextCommand: commandOf(nextStep) };
}

function jobOf(view: JobView, { date, since }: BatchState['plan']): ReportJob {
  const { entry, row, run } = view;
  const details = run ? detailsOf(run, view.summary?.live ?? 'interrupted') : null;
  const comparison = since === undefined ? undefined : changeOf(view);
  return {
    ...{ ...row, vars: entry.vars, row: entry.row, details },
    title: details?.title ?? titleOf({ prompt: promptOf(entry, date) }),
    ...(comparison && { change: comparison.kind, comparison }),
  };
}

export async function readFile(store: Store, runId: string, index: number): Promise<Buffer> {
  const file = (await store.run(runId).sync()).state.conversation.files[index];
  const content = file && (await store.storage.read(store.fileKey(runId, file.fileId)));
  if (content) return content;
  throw new Error(`${file?.name ?? 'A file'} is missing from the store`);
}
