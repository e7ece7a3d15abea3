/**
 * An index of the runs and batches that were written to on each day (UTC), so that listing recent work reads no old
 * work.
 *
 * It names single runs and batches, and not their jobs or side runs. Readers take the oldest day to be incomplete, and
 * every later day to be complete. So the index needs no migration, and its oldest days can be deleted at any time.
 */
import { LRUCache } from 'lru-cache';
import { folderOfLog, type LogName, logNamesIn } from './paths.js';
import type { Storage } from './storage.js';

const ROOT = 'days';
const DAY = /^\d{4}-\d\d-\d\d$/;

export class Days {
  readonly #noted = new LRUCache<string, true>({ max: 1000 });

  constructor(private readonly storage: Storage) {}

  /**
   * Call this before a record is written. A log that `isNew` is always noted, since a prune may have removed an earlier
   * entry.
   */
  async note({ kind, id }: LogName, at: string, isNew: boolean): Promise<void> {
    const key = `${ROOT}/${at.slice(0, 10)}/${folderOfLog(kind, id)}`;
    if (this.#noted.has(key) && !isNew) return;
    await this.storage.create(key, Buffer.alloc(0));
    this.#noted.set(key, true);
  }

  /** As YYYY-MM-DD, oldest first. */
  async all(): Promise<string[]> {
    return (await this.storage.list(ROOT)).filter((name) => DAY.test(name));
  }

  on(day: string): Promise<LogName[]> {
    return logNamesIn(this.storage, `${ROOT}/${day}/`);
  }

  /** All that was written to since then, or undefined if the index does not reach back that far. */
  async since(time: Date): Promise<LogName[] | undefined> {
    const from = time.toISOString().slice(0, 10);
    const days = await this.all();
    if (!days.some((day) => day < from)) return undefined;
    const names = new Map<string, LogName>();
    for (const day of days.filter((day) => day >= from))
      for (const { kind, id } of await this.on(day)) names.set(folderOfLog(kind, id), { kind, id });
    return [...names.values()];
  }

  /**
   * Deletes the days up to the last one that names any of these folders. An id holds words of its prompt, so it must
   * not outlast a prune.
   */
  async forget(folders: ReadonlySet<string>): Promise<void> {
    const days = await this.all();
    const isNamed = ({ kind, id }: LogName): boolean => folders.has(folderOfLog(kind, id));
    let count = days.length;
    while (count > 0 && !(await this.on(days[count - 1] ?? '')).some(isNamed)) count -= 1;
    for (const day of days.slice(0, count)) await this.storage.remove(`${ROOT}/${day}`);
  }
}
