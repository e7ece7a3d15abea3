/** What a command or a schedule's night asks of its series. */
import { LonghaulError } from '../core/errors.js';
import type { ManifestEntry, ScheduleTemplate } from '../core/log/batch.js';
import { load, notFound } from '../queries/reader.js';
import type { Series } from '../store/series.js';
import type { BatchLog, Store } from '../store/store.js';

/** Under a day, so that a nightly command never gets yesterday's answer. */
export const DEFAULT_MAX_AGE_MS = 12 * 3_600_000;

export const LAST = 'last';

export interface SeriesRequest {
  entries: ManifestEntry[];
  series: Series;
  /** Only if the user gave it. */
  maxAgeMs?: number;
  again?: boolean;
  reuse?: string;
  since?: string;
  first?: number;
  /** Whoever starts the batch can end the workflows of a dead process, and so take its runs over. */
  takesOver?: boolean;
}

/** Without a max age, each night buys everything, however often the schedule runs. */
export function requestOfNight(
  { file, fingerprint, tag, since, maxAgeMs }: ScheduleTemplate,
  entries: ManifestEntry[],
  taskQueue: string,
  schedule?: string,
): SeriesRequest {
  const series = { file, schedule, fingerprint, tag, taskQueue };
  return { entries, series, since, maxAgeMs, again: maxAgeMs === undefined };
}

export function isYounger(at: string, ageMs = DEFAULT_MAX_AGE_MS): boolean {
  return Date.now() - Date.parse(at) < ageMs;
}

/** Refuses, before anything is stored, what no series could give. `id` is the one that the user gave the batch. */
export async function checkRequest(
  store: Store,
  request: SeriesRequest,
  id: string | undefined,
): Promise<void> {
  const { again, reuse, since, series } = request;
  if (again && reuse !== undefined)
    throw new LonghaulError('--again buys everything again, so it cannot go with --reuse.');
  if (reuse !== undefined) await namedBatch(store, reuse, 'to reuse');
  if (since === undefined) return;
  if (since === LAST && series.file === undefined)
    throw new LonghaulError('"since: last" needs "file", the path that the earlier batch was read from.');
  if (since !== LAST) await namedBatch(store, since, 'to compare with');
  if (since === id) throw new LonghaulError(`${id} cannot be compared with itself. Give a new id, or none.`);
}

export async function namedBatch(
  store: Store,
  id: string,
  purpose: 'to reuse' | 'to compare with',
): Promise<BatchLog> {
  const log = await store.find(id);
  if (log?.kind !== 'batch' || !(await load(log)).state.execution)
    throw notFound(store, `batch ${id} ${purpose}`);
  return log;
}
