/** A batch's results, read from the logs of its runs. */
import type { BatchEnd } from '../core/batch-protocol.js';
import type { BatchJobResult, BatchResult } from '../core/batch-result.js';
import { type BatchResultRecord, type ManifestEntry, runIdOf } from '../core/batch.js';
import { isOpen } from '../core/executions.js';
import { countedMicros } from '../core/ledger.js';
import { totalsOf } from '../core/outcome.js';
import type { LiveStatus, Overview } from '../core/result.js';
import { toMicros, toUsd } from '../core/usage.js';
import type { BatchLog, Store } from '../store/store.js';
import { mapInOrder } from './in-order.js';

export interface JobStanding extends BatchJobResult {
  /** What the budget is charged for it. */
  countedMicros: number;
}

/** `liveStatus` is given to the jobs that have begun and not ended. */
export function standings(store: Store, log: BatchLog, liveStatus: LiveStatus): Promise<JobStanding[]> {
  return mapInOrder(store.manifestOf(log).entries(0, log.state.plan.jobs), (entry) =>
    standingOf(store, log.state.id, entry, liveStatus),
  );
}

async function standingOf(
  store: Store,
  batchId: string,
  entry: ManifestEntry,
  liveStatus: LiveStatus,
): Promise<JobStanding> {
  const job = { key: entry.key, id: runIdOf(batchId, entry) };
  const log = store.run(job.id);
  const last = await log.peek();
  if (!last) return { ...job, status: 'not_started', reason: null, costUsd: 0, countedMicros: 0 };
  const result = last.type === 'result' ? last : (await log.sync()).state.result;
  const totals = last.type === 'result' ? last.outcome : totalsOf(log.state);
  return {
    ...job,
    status: result?.outcome.status ?? liveStatus,
    reason: result?.overview.reason ?? null,
    costUsd: totals.costUsd,
    countedMicros: countedMicros(totals),
  };
}

export function batchResultOf(
  { state }: BatchLog,
  jobs: BatchJobResult[],
  warnings = state.result?.outcome.warnings,
): BatchResult {
  return {
    id: state.id,
    costUsd: toUsd(jobs.reduce((sum, job) => sum + toMicros(job.costUsd), 0)),
    budgetUsd: state.plan.budgetUsd,
    counts: countsOf(jobs),
    jobs: jobs.map(({ key, id, status, reason, costUsd }) => ({ key, id, status, reason, costUsd })),
    warnings: warnings ?? [],
  };
}

export function countsOf(jobs: BatchJobResult[]): BatchResult['counts'] {
  const counts: BatchResult['counts'] = {};
  for (const { status } of jobs) counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}

export function batchOverview(
  { state }: BatchLog,
  result: BatchResult,
  status?: Overview['status'],
): Overview {
  const { title, at, jobs } = state.plan;
  return {
    id: state.id,
    kind: 'batch',
    title,
    status: status ?? (result.counts.completed === jobs ? 'completed' : 'incomplete'),
    reason: null,
    costUsd: result.costUsd,
    continuations: null,
    startedAt: at,
    batch: null,
  };
}

/** Ends an execution of a batch, unless it has ended or been replaced. Says whether it did. */
export async function endBatch(store: Store, log: BatchLog, end: BatchEnd): Promise<boolean> {
  const result = batchResultOf(log, await standings(store, log, 'interrupted'), end.warnings);
  const { jobs, ...outcome } = result;
  const record: BatchResultRecord = {
    type: 'result',
    outcome,
    overview: batchOverview(log, result, end.status),
  };
  return log.append((batch) => (isOpen(batch, end.execution) ? record : undefined));
}
