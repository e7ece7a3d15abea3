/** The newest work in a store, found without reading the rest. */
import type { Overview } from '../core/job/result.js';
import { JOB_ID, SIDE_RUN_ID } from '../core/log/ids.js';
import { folderOfLog, type LogName } from '../store/paths.js';
import type { Store } from '../store/store.js';
import { newestFirst, readListing } from './list.js';
import { mapInOrder, type Reader } from './reader.js';

export interface Newest {
  /** Single runs and batches, and those jobs of the batches that did not complete. */
  overviews: Overview[];
  hasOlder: boolean;
}

export async function newest(reader: Reader, count: number, tag?: string): Promise<Newest> {
  const { store } = reader;
  const seen = new Set<string>();
  const found: Overview[] = [];
  const read = async (names: LogName[]): Promise<void> => {
    const unseen = names.filter(({ kind, id }) => !seen.has(folderOfLog(kind, id)));
    for (const { kind, id } of unseen) seen.add(folderOfLog(kind, id));
    const listed = (await mapInOrder(unseen, (name) => readListing(reader, store.log(name)))).flat();
    found.push(...listed.filter((overview) => isShown(overview) && overview.tag === (tag ?? overview.tag)));
  };
  const result = (): Newest => ({
    overviews: found.sort(newestFirst).slice(0, count),
    hasOlder: found.length > count,
  });

  const days = await store.days.all();
  for (const day of days.toReversed()) {
    await read(await store.days.on(day));
    const isWhole = day !== days[0];
    if (isWhole && found.filter(({ startedAt }) => startedAt >= day).length > count) return result();
  }
  await read(await allTopLevel(store));
  return result();
}

/** A night's completed jobs would bury everything else. */
function isShown({ batch, status, task }: Overview): boolean {
  return task === undefined && (batch === null || status !== 'completed');
}

/** Jobs and side runs are known by their ids, so they need not be read. A user's own id can have a dot too. */
async function allTopLevel(store: Store): Promise<LogName[]> {
  const names = await store.allLogNames();
  const folders = new Set(names.map(({ kind, id }) => folderOfLog(kind, id)));
  const exists = (kind: LogName['kind'], id = ''): boolean => folders.has(folderOfLog(kind, id));
  const isOwned = (id: string): boolean =>
    exists('batch', JOB_ID.exec(id)?.[1]) || exists('run', SIDE_RUN_ID.exec(id)?.[1]);
  return names.filter(({ kind, id }) => kind === 'batch' || !isOwned(id));
}
