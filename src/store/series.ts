/** A series is all batches of one file path, tag and task queue. A schedule's nights belong to the series of its file. */
import { createHash } from 'node:crypto';
import { DamageError, isUnreadable } from '../core/errors.js';
import type { BatchState } from '../core/log/batch.js';
import type { CommandRecord } from '../core/log/format.js';
import { commandLog, fileLog } from './commands.js';
import { nightsOf, scheduleOf } from './nights.js';
import type { BatchLog, Store } from './store.js';

/** Without a file, a series is the nights of one schedule, or else the batches of one command. */
export interface Series {
  file: string | undefined;
  schedule?: string;
  fingerprint: string;
  tag: string | undefined;
  /** Undefined for a client's own worker. */
  taskQueue: string | undefined;
}

export function seriesOf(batch: BatchState): Series {
  const { file, tag, fingerprint } = batch.plan;
  return { file, schedule: scheduleOf(batch.id), fingerprint, tag, taskQueue: queueOf(batch) };
}

/**
 * Equal for all batches and nights of one file and tag. It leaves the queue out, so that what is kept under this name
 * for a foreground batch reaches the nights of its schedule.
 */
export function seriesNameOf({ file, schedule, fingerprint, tag }: Series): string {
  const source = file !== undefined ? { file } : schedule !== undefined ? { schedule } : { fingerprint };
  return createHash('sha256')
    .update(JSON.stringify({ ...source, tag }))
    .digest('hex')
    .slice(0, 32);
}

/**
 * The batches that have begun, newest first and of any tag. Each is read only when it is asked for. One that cannot be
 * read goes to `passOver`.
 */
export async function* batchesOf(
  store: Store,
  series: Series,
  passOver: (error: unknown, log?: BatchLog) => void = () => undefined,
): AsyncGenerator<BatchLog> {
  const seen = new Set<string>();
  for await (const member of membersOf(store, series)) {
    if (member instanceof DamageError) passOver(member);
    if (member instanceof DamageError || seen.has(member.id)) continue;
    const { id, madeFrom = series.file } = member;
    seen.add(id);
    const log = store.batch(id);
    try {
      await log.sync();
    } catch (error) {
      if (!isUnreadable(error)) throw error;
      passOver(error, log);
      continue;
    }
    if (log.state.execution && belongsTo({ ...series, file: madeFrom }, log.state)) yield log;
  }
}

/** The newest batch that has the series' own tag. */
export async function newestOf(store: Store, series: Series): Promise<BatchLog | undefined> {
  for await (const log of batchesOf(store, series)) if (log.state.plan.tag === series.tag) return log;
  return undefined;
}

/** Notes a new batch as the newest of its file. */
export async function joinSeries(store: Store, { file, taskQueue }: Series, id: string): Promise<void> {
  if (file === undefined) return;
  const log = await fileLog(store, file).skipToEnd();
  await log.append(() => ({ type: 'command', id, taskQueue: taskQueue ?? null }));
}

/**
 * Adds a batch that was made from another path to this file's series. A moved or copied file has the same jobs, and so
 * carries that batch on.
 */
export async function adoptBatch(store: Store, series: Series, { id, header }: BatchState): Promise<void> {
  const madeFrom = header?.file;
  if (series.file === undefined || madeFrom === undefined || madeFrom === series.file) return;
  for await (const member of membersOf(store, series))
    if (!(member instanceof DamageError) && member.id === id) return;
  const log = await fileLog(store, series.file).skipToEnd();
  await log.append(() => ({ type: 'command', id, taskQueue: series.taskQueue ?? null, madeFrom }));
}

/**
 * Adds a schedule's earlier nights to the series of its file, if it has none of them. Schedules of 0.2.0 did not name a
 * file.
 */
export async function bringNights(store: Store, series: Series): Promise<void> {
  if (series.file === undefined) return;
  for await (const member of membersOf(store, series))
    if (!(member instanceof DamageError) && scheduleOf(member.id) === series.schedule) return;
  for (const id of (await nightsOf(store, series.schedule)).reverse()) await joinSeries(store, series, id);
}

async function* membersOf(
  store: Store,
  { file, schedule, fingerprint }: Series,
): AsyncGenerator<Pick<CommandRecord, 'id' | 'madeFrom'> | DamageError> {
  if (file === undefined && schedule !== undefined) {
    for (const id of await nightsOf(store, schedule)) yield { id };
    return;
  }
  const log = file === undefined ? commandLog(store, fingerprint) : fileLog(store, file);
  yield* (await log.skipToEnd()).newestFirst();
}

/**
 * Workers on another queue may have other tools, keys and users, so their batches are not in the series. A batch that a
 * command ran with its own worker is in the series of every queue.
 */
function belongsTo(series: Series, batch: BatchState): boolean {
  const queue = queueOf(batch);
  const isNight = scheduleOf(batch.id) !== undefined;
  // A pruned batch's id can have been given to another.
  if (!isNight && series.file !== undefined && batch.plan.file !== series.file) return false;
  return queue === undefined || queue === series.taskQueue || (isNight && series.taskQueue === undefined);
}

function queueOf({ executions: [first] }: BatchState): string | undefined {
  return first?.owner ? undefined : first?.taskQueue;
}
