/** What is in a store. Ended runs are listed from their last record alone. */
import type { Overview } from '../core/job/result.js';
import type { BatchLog, Log, RunLog } from '../store/store.js';
import { readJobs } from './batch-jobs.js';
import { overviewOfBatch } from './batch-status.js';
import { mapInOrder, problemWith, type Reader } from './reader.js';
import { summariseRun } from './summary.js';

export interface ListFilter {
  status?: Overview['status'];
  tag?: string;
  /** Side runs too. */
  all?: boolean;
}

/** Newest first. A log that cannot be read is one entry with a problem. */
export async function list(reader: Reader, { status, tag, all }: ListFilter = {}): Promise<Overview[]> {
  const { store } = reader;
  const logs = [
    ...(await store.ids('runs')).map((id) => () => store.run(id)),
    ...(await store.ids('batches')).map((id) => () => store.batch(id)),
  ];
  return (await mapInOrder(logs, (open: () => Log) => overviewIn(reader, open())))
    .filter((overview) => overview !== undefined)
    .filter(
      (overview) => overview.status === (status ?? overview.status) && (all || overview.task === undefined),
    )
    .filter((overview) => overview.tag === (tag ?? overview.tag))
    .sort((a, b) => Date.parse(b.startedAt) - Date.parse(a.startedAt));
}

async function overviewIn(reader: Reader, log: Log): Promise<Overview | undefined> {
  try {
    return await (log.kind === 'run' ? runOverview(reader, log) : batchOverview(reader, log));
  } catch (error) {
    return damagedOverview(log, problemWith(log, error));
  }
}

async function runOverview(reader: Reader, log: RunLog): Promise<Overview | undefined> {
  const last = await log.peek();
  // Results of every format have this part of the summary.
  if (!last || last.type === 'result') return last?.overview;
  return (await summariseRun(reader, await log.sync())).summary.overview;
}

async function batchOverview(reader: Reader, log: BatchLog): Promise<Overview | undefined> {
  const { execution, result } = (await log.sync()).state;
  if (!execution) return undefined;
  if (result?.overview.status === 'completed') return result.overview;
  return overviewOfBatch(
    reader,
    log,
    await mapInOrder(readJobs(reader, log), ({ row }) => Promise.resolve(row)),
  );
}

/** The first record often says what it was, although a later one is damaged. */
async function damagedOverview(log: Log, problem: string): Promise<Overview> {
  await log.sync().catch(() => undefined);
  const { id, header } = log.state;
  const isJob = header?.type === 'job';
  return {
    ...{
      id,
      kind: log.kind,
      status: 'failed',
      reason: 'damaged',
      costUsd: 0,
      continuations: log.kind === 'run' ? 0 : null,
      problem,
    },
    title: (isJob ? header.job.title : header?.title) ?? '',
    startedAt: header?.at ?? new Date().toISOString(),
    batch: (isJob ? header.batch : undefined) ?? null,
    ...(isJob && header.parent && { parent: header.parent.id, task: header.parent.task }),
  };
}
