/** Gathers what the morning report shows. */
import type { BatchEnd } from '../core/batch-protocol.js';
import type { LiveStatus } from '../core/result.js';
import type { RunState } from '../core/run-state.js';
import { titleOf } from '../jobs/freeze.js';
import { promptOf } from '../jobs/prompt.js';
import { commandOf } from '../render/next-step.js';
import type { Report, ReportJob } from '../render/report.js';
import type { BatchLog, Store } from '../store/store.js';
import { type JobView, readJobs } from './batch-jobs.js';
import { readBatch } from './batch-summary.js';
import { type Reader, streamInOrder } from './reader.js';
import { detailsOf, urlOf } from './run-details.js';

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

/** `end` is how the batch is about to end, for a report that is made just before. */
export async function batchReport(reader: Reader, log: BatchLog, end?: BatchEnd): Promise<Report> {
  const { plan } = log.state;
  const { result, overview, nextStep } = await readBatch(reader, log, { end, whole: true });
  const { kind, title, status, startedAt } = overview;
  const nextCommand = commandOf(nextStep);

  const jobOf = ({ entry, row, run }: JobView): ReportJob => {
    const { vars } = entry;
    if (!run) return { ...row, vars, title: titleOf({ prompt: promptOf(entry, plan.date) }), details: null };
    const details = detailsOf(run, row.status === 'running' ? 'running' : 'interrupted');
    // Carried on by itself, it would be outside the budget.
    if (row.status === 'interrupted') details.nextCommand = nextCommand;
    return { ...row, vars, title: details.title, details };
  };
  return {
    ...result,
    ...{ kind, title, status, startedAt, nextCommand },
    generatedAt: new Date().toISOString(),
    url: urlOf(log.state),
    demo: plan.setup?.demo ?? false,
    readJobs: () => streamInOrder(readJobs(reader, log, { whole: true, isIdle: end !== undefined }), jobOf),
    readFile: (runId, index) => readFile(reader.store, runId, index),
  };
}

export async function readFile(store: Store, runId: string, index: number): Promise<Buffer> {
  const file = (await store.run(runId).sync()).state.files[index];
  const content = file && (await store.storage.read(store.fileKey(runId, file.fileId)));
  if (content) return content;
  throw new Error(`${file?.name ?? 'A file'} is missing from the store`);
}
