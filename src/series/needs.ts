/** What still needs a run or a batch, so that `prune` keeps it. It goes by the store's uses, and reads no manifest. */
import { ignoreUnreadable } from '../core/errors.js';
import { mapInOrder } from '../queries/reader.js';
import { nightsOf, scheduleOf } from '../store/nights.js';
import type { BatchLog, Log, Store } from '../store/store.js';
import { comparerIn } from '../store/uses.js';

export type Need =
  /** The user reuses its runs, shows their answers, or continues their conversations. */
  { as: 'source' | 'baseline'; user: Log } | { as: 'baseline'; schedule: string };

/** Whether the run or batch in a folder outlasts this prune. */
export type Stays = (folder: string) => boolean;

/** The runs and batches that stay, and use any of these folders. */
export async function sourceNeeds(store: Store, folders: string[], stays: Stays): Promise<Need[]> {
  const users = new Set((await mapInOrder(folders, (folder) => store.uses.usersOf(folder))).flat());
  const staying = [...users].filter((user) => comparerIn(user) === undefined && stays(user));
  const logs = await mapInOrder(staying, (folder) => store.find(idIn(folder)));
  return logs.flatMap((user) => (user ? { as: 'source' as const, user } : []));
}

/**
 * The batches and schedules that still need this batch as a baseline. A finished comparison copies what it shows. So
 * only the newest batch of a chain needs its baselines: to finish its comparisons, and to pass on those of unfinished
 * jobs.
 */
export async function baselineNeeds(store: Store, id: string, stays: Stays): Promise<Need[]> {
  const needs: Need[] = [];
  for (const user of await comparersOf(store, id, stays)) {
    const later = await comparersOf(store, user.state.id, stays);
    const isReplaced =
      user.state.result && later.some(({ state }) => state.execution?.since === user.state.id);
    if (!isReplaced) needs.push({ as: 'baseline', user });
  }

  const users = await store.uses.usersOf(store.batch(id).folder);
  const schedules = new Set(users.filter((user) => user.startsWith('schedules/')).map(idIn));
  const schedule = scheduleOf(id);
  if (schedule !== undefined && (await isStartOfNextNight(store, schedule, id))) schedules.add(schedule);
  return [...needs, ...[...schedules].map((name) => ({ as: 'baseline' as const, schedule: name }))];
}

async function isStartOfNextNight(store: Store, schedule: string, id: string): Promise<boolean> {
  if (!(await store.ids('schedules')).includes(schedule) || (await nightsOf(store, schedule))[0] !== id)
    return false;
  const { execution } = (await asFarAsReadable(store.batch(id))).state;
  return execution?.since !== undefined || execution?.series?.maxAgeMs !== undefined;
}

async function comparersOf(store: Store, id: string, stays: Stays): Promise<BatchLog[]> {
  const logs: BatchLog[] = [];
  for (const user of await store.uses.usersOf(store.batch(id).folder)) {
    const folder = comparerIn(user);
    if (folder === undefined || !stays(folder)) continue;
    const log = store.batch(idIn(folder));
    if (await log.exists()) logs.push(await asFarAsReadable(log));
  }
  return logs;
}

function idIn(folder: string): string {
  return decodeURIComponent(folder.split('/')[1] ?? '');
}

async function asFarAsReadable(log: BatchLog): Promise<BatchLog> {
  await log.sync().catch(ignoreUnreadable);
  return log;
}
