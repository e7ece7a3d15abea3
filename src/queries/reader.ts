/** What the read model reads from. Nothing in this folder writes. */
import pMap, { pMapIterable } from 'p-map';
import { isUnreadable, LonghaulError, NewerFormatError, NotFoundError } from '../core/errors.js';
import type { LiveStatus } from '../core/job/result.js';
import type { Log, Store } from '../store/store.js';

export interface Reader {
  store: Store;
  /** Whether anything is working on a run or a batch that has not ended. */
  liveStatus(log: Log): Promise<LiveStatus>;
}

const READS_AT_ONCE = 16;

/** Reads several logs at a time, and never all of them at once. */
export function mapInOrder<T, R>(
  items: AsyncIterable<T> | Iterable<T>,
  read: (item: T) => Promise<R>,
): Promise<R[]> {
  return pMap(items, read, { concurrency: READS_AT_ONCE });
}

/** The same, for results that are too large to keep. */
export function streamInOrder<T, R>(
  items: AsyncIterable<T> | Iterable<T>,
  read: (item: T) => Promise<R> | R,
): AsyncIterable<R> {
  return pMapIterable(items, read, { concurrency: READS_AT_ONCE });
}

/** What is wrong with a log that cannot be read, and what to do. Any other error is thrown on. */
export function problemWith({ state }: Log, error: unknown): string {
  if (!isUnreadable(error)) throw error;
  if (error instanceof NewerFormatError) return error.message;
  return `${error.message} Restore it from a backup, or delete what is left, so that it can be bought again: longhaul prune ${state.id}`;
}

/** Syncs a log that a command cannot do without. */
export function load<L extends Log>(log: L): Promise<L> {
  return log.sync().then(
    () => log,
    (cause: unknown) => {
      throw new LonghaulError(problemWith(log, cause), { cause });
    },
  );
}

export function notFound(store: Store, what: string): NotFoundError {
  return new NotFoundError(
    `There is no ${what} in the store at ${store.storage.location}. \`longhaul ls\` lists what is there.`,
  );
}
