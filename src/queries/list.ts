/** What is in a store. Ended runs are listed from their last record alone. */

import type { Overview } from '../core/job/result.js';
import { hasNotStarted } from '../core/job/summary.js';
import type { ManifestJob } from '../core/log/batch.js';
import { sumUsd } from '../core/usage.js';
import type { BatchLog, Log, RunLog, Store } from '../store/store.js';
import { readJobs } from './batch-jobs.js';
import { overviewOfBatch, type StatusAndCost } from './batch-status.js';
import { mapInOrder, problemWith, type Reader } from './reader.js';
import { storedSummaryIn, summariseRun } from './summary.js';

export interface ListFilter {
  status?: Overview['status'];
  tag?: string;
  /** Only those whose id, title, prompt and answer hold all these words. It reads every run. */
  search?: string;
  /** Side runs too. */
  all?: boolean;
  /** @internal Also the runs of jobs that their batch shows as `not_started`. */
  withUnstarted?: boolean;
}

/** Newest first. A log that cannot be read is one entry with a problem. */
export async function list(
  reader: Reader,
  { status, tag, search, all, withUnstarted }: ListFilter = {},
): Promise<Overview[]> {
  const { store } = reader;
  const names = await store.allLogNames();
  const listed = await mapInOrder(
    names,
    async (name) => (await readListing(reader, store.log(name), withUnstarted))[0] ?? [],
  );
  const isWanted = (overview: Overview): boolean =>
    (status === undefined || overview.status === status) &&
    (tag === undefined || overview.tag === tag) &&
    (all === true || overview.task === undefined);
  const overviews = listed.flat().filter(isWanted).sort(newestFirst);
  if (search === undefined) return overviews;
  // Reading answers takes packages that a plain listing does without.
  return (await import('./search.js')).withWords(store, overviews, search);
}

export function newestFirst(a: Overview, b: Overview): number {
  return Date.parse(b.startedAt) - Date.parse(a.startedAt);
}

/** A log's overview, if it has begun. After that of a batch come its jobs that began and did not complete. */
export async function readListing(reader: Reader, log: Log, withUnstarted = false): Promise<Overview[]> {
  try {
    return await (log.kind === 'run' ? runListing(reader, log, withUnstarted) : batchListing(reader, log));
  } catch (error) {
    return [await damagedOverview(log, problemWith(log, error))];
  }
}

async function runListing(reader: Reader, log: RunLog, withUnstarted: boolean): Promise<Overview[]> {
  const last = await log.peek();
  if (!last) return [];
  const summary = storedSummaryIn(last);
  if (summary && hasNotStarted(summary) && !withUnstarted) return [];
  // Results of every format have this part of the summary.
  if (last.type === 'result') return [last.overview];
  const now = await summariseRun(reader, await log.sync());
  return hasNotStarted(now.summary, now.run) && !withUnstarted ? [] : [now.summary.overview];
}

async function batchListing(reader: Reader, log: BatchLog): Promise<Overview[]> {
  const { execution, result, reopened } = (await log.sync()).state;
  if (!execution) return [];
  const isSettled = reopened.length === 0 && !result?.unfinished?.length;
  if (result?.overview.status === 'completed' && isSettled) return [result.overview];
  const { settled, entries } = await splitJobs(reader.store, log);
  const parts = [...settled];
  const unfinished: Overview[] = [];
  for await (const { entry, row, summary } of readJobs(reader, log, { entries })) {
    parts.push(row);
    if (row.status === 'completed' || entry.reused) continue;
    if (row.problem !== undefined)
      unfinished.push(await damagedOverview(reader.store.run(row.id), row.problem));
    else if (summary) unfinished.push(summary.overview);
  }
  return [await overviewOfBatch(reader, log, parts), ...unfinished];
}

/**
 * Splits a batch's jobs into those whose stored totals will do, and those that must be read again. A budget can leave
 * thousands of jobs unstarted each night, and reading them all would be slow.
 */
async function splitJobs(
  store: Store,
  log: BatchLog,
): Promise<{ settled: StatusAndCost[]; entries?: ManifestJob[] }> {
  const { outcome, unfinished } = log.state.result ?? {};
  if (!outcome || !unfinished) return { settled: [] };
  const { reopened } = log.state;
  const costs = new Map([...unfinished, ...reopened].map(({ index, costUsd }) => [index, costUsd]));
  const entries: ManifestJob[] = [];
  if (costs.size > 0)
    for await (const entry of store.jobsOf(log)) if (costs.has(entry.index)) entries.push(entry);
  const started = reopened.filter(({ status }) => status === 'not_started').length;
  const status = (outcome.counts.not_started ?? 0) > started ? 'not_started' : 'completed';
  return { settled: [{ status, costUsd: sumUsd([outcome.costUsd, -sumUsd([...costs.values()])]) }], entries };
}

/** The first record often says what it was, although a later one is damaged. */
async function damagedOverview(log: Log, problem: string): Promise<Overview> {
  await log.sync().catch(() => undefined);
  const { id, header } = log.state;
  const isJob = header?.type === 'job';
  return {
    id,
    kind: log.kind,
    status: 'failed',
    reason: 'damaged',
    costUsd: 0,
    continuations: log.kind === 'run' ? 0 : null,
    problem,
    title: (isJob ? header.job.title : header?.title) ?? '',
    startedAt: header?.at ?? new Date().toISOString(),
    batch: (isJob ? header.batch : undefined) ?? null,
    ...(isJob && header.parent && { parent: header.parent.id, task: header.parent.task }),
  };
}
