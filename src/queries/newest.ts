/** The newest work in a store, found without reading the rest. */
import type { Overview } from '../core/job/result.js';
import { JOB_ID, SIDE_RUN_ID } from '../core/log/ids.js';
import { folderOfLog, type Head } from '../store/days.js';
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
  const read = async (heads: Head[]): Promise<void> => {
    const unseen = heads.filter((head) => !seen.has(folderOfLog(head)));
    for (const head of unseen) seen.add(folderOfLog(head));
    const listed = (await mapInOrder(unseen, ({ kind, id }) => readListing(reader, store[kind](id)))).flat();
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
  await read(await allHeads(store));
  return result();
}

/** A night's completed jobs would bury everything else. */
function isShown({ batch, status, task }: Overview): boolean {
  return task === undefined && (batch === null || status !== 'completed');
}

/** Jobs and side runs are known by their ids, so they need not be read. A user's own id can have a dot too. */
async function allHeads(store: Store): Promise<Head[]> {
  const [runs, batches] = [new Set(await store.ids('runs')), new Set(await store.ids('batches'))];
  const isOwned = (id: string): boolean =>
    batches.has(JOB_ID.exec(id)?.[1] ?? '') || runs.has(SIDE_RUN_ID.exec(id)?.[1] ?? '');
  return [
    ...[...runs].filter((id) => !isOwned(id)).map((id): Head => ({ kind: 'run', id })),
    ...[...batches].map((id): Head => ({ kind: 'batch', id })),
  ];
}
