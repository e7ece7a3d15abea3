/** Gathers what the morning report shows. */
import { pMapIterable } from 'p-map';
import type { BatchEnd } from '../core/batch-protocol.js';
import { runIdOf } from '../core/batch.js';
import type { LiveStatus, RunDetails } from '../core/result.js';
import type { RunState } from '../core/run-state.js';
import { fillPrompt } from '../jobs/batch.js';
import { titleOf } from '../jobs/freeze.js';
import type { Report, ReportJob } from '../render/report.js';
import type { BatchLog, Store } from '../store/store.js';
import { batchOverview, batchResultOf } from './batch.js';
import { mapInOrder } from './in-order.js';
import { detailsOf, urlOf } from './run-details.js';

export function runReport(store: Store, run: RunState, liveStatus: LiveStatus): Report {
  const details = detailsOf(run, liveStatus);
  const { id, title, status, startedAt, costUsd, nextCommand, url } = details;
  return {
    ...{ id, kind: 'run', title, status, startedAt, costUsd, nextCommand, url },
    generatedAt: new Date().toISOString(),
    budgetUsd: null,
    warnings: [],
    demo: run.execution?.setup?.demo ?? false,
    counts: { [status]: 1 },
    jobs: [{ key: id, id, status, reason: details.reason, costUsd }],
    readJobs: () => pMapIterable([details], () => jobOf(id, details)),
    readFile: (runId, index) => readFile(store, runId, index),
  };
}

/** `end` is how the batch is about to end, for a report that is made just before. */
export async function batchReport(
  store: Store,
  log: BatchLog,
  liveStatus: LiveStatus,
  end?: BatchEnd,
): Promise<Report> {
  const { id, plan, result: ended } = log.state;
  const jobs = await mapInOrder(
    store.manifestOf(log).entries(0, plan.jobs),
    async (entry): Promise<ReportJob> => {
      const { state: run } = await store.run(runIdOf(id, entry)).sync();
      if (run.header) return jobOf(entry.key, detailsOf(run, liveStatus));
      const { prompt, messages } = entry.job;
      const title = titleOf({ prompt: prompt && fillPrompt(prompt, entry.vars, plan.date), messages });
      return {
        key: entry.key,
        id: run.id,
        status: 'not_started',
        reason: null,
        costUsd: 0,
        title,
        details: null,
      };
    },
  );
  const result = batchResultOf(log, jobs, end?.warnings);
  const stored = end ? (end.status ?? 'incomplete') : ended?.overview.status;
  // Jobs can be resumed or approved one by one after their batch has ended.
  const { title, status, startedAt } = batchOverview(
    log,
    result,
    stored === 'incomplete' ? undefined : (stored ?? liveStatus),
  );
  const moreBudget =
    plan.budgetUsd === null ? '' : ` --budget ${Math.ceil(2 * Math.max(plan.budgetUsd, result.costUsd))}`;
  return {
    ...{ id, kind: 'batch', title, status, startedAt, jobs: result.jobs, counts: result.counts },
    readJobs: () => pMapIterable(jobs, (job) => job),
    readFile: (runId, index) => readFile(store, runId, index),
    generatedAt: new Date().toISOString(),
    budgetUsd: plan.budgetUsd,
    costUsd: result.costUsd,
    warnings: result.warnings,
    nextCommand: ['completed', 'running'].includes(status)
      ? null
      : `longhaul resume ${id}${status === 'incomplete' ? moreBudget : ''}`,
    url: urlOf(log.state),
    demo: plan.setup?.demo ?? false,
  };
}

function jobOf(key: string, details: RunDetails): ReportJob {
  const { id, status, reason, costUsd, title } = details;
  return { key, id, status, reason, costUsd, title, details };
}

export async function readFile(store: Store, runId: string, index: number): Promise<Buffer> {
  const file = (await store.run(runId).sync()).state.files[index];
  const content = file && (await store.storage.read(store.fileKey(runId, file.fileId)));
  if (content) return content;
  throw new Error(`${file?.name ?? 'A file'} is missing from the store`);
}
