/**
 * Which batches `prune` keeps as baselines. A comparison holds all that it shows, so only the newest batch of a chain
 * needs its baselines: to finish its comparisons, and to hand on those of the jobs that did not finish.
 */
import { isUnreadable } from '../core/errors.js';
import { nightsOf, scheduleOf } from '../store/nights.js';
import type { BatchLog, Store } from '../store/store.js';
import { comparerIn } from '../store/uses.js';

type Stays = (folder: string) => boolean;

/** The batches and schedules that stay, and need this batch as a baseline. */
export async function baselineUsersOf(store: Store, id: string, stays: Stays): Promise<string[]> {
  const users: string[] = [];
  for (const log of await comparersOf(store, id, stays)) {
    const later = await comparersOf(store, log.state.id, stays);
    const isReplaced = log.state.result && later.some(({ state }) => state.execution?.since === log.state.id);
    if (!isReplaced) users.push(log.state.id);
  }

  const schedules = (await store.uses.usersOf(store.batch(id).folder)).flatMap((user) => {
    const [kind, name = ''] = user.split('/');
    return kind === 'schedules' ? decodeURIComponent(name) : [];
  });
  const schedule = scheduleOf(id);
  if (schedule !== undefined && (await isNextBaselineOf(store, schedule, id))) schedules.push(schedule);
  return [...users, ...new Set(schedules.map((name) => `the schedule ${name}`))];
}

async function isNextBaselineOf(store: Store, schedule: string, id: string): Promise<boolean> {
  if (!(await store.ids('schedules')).includes(schedule) || (await nightsOf(store, schedule))[0] !== id)
    return false;
  return (await asFarAsReadable(store.batch(id))).state.execution?.since !== undefined;
}

async function comparersOf(store: Store, id: string, stays: Stays): Promise<BatchLog[]> {
  const logs: BatchLog[] = [];
  for (const user of await store.uses.usersOf(store.batch(id).folder)) {
    const folder = comparerIn(user);
    if (folder === undefined || !stays(folder)) continue;
    const log = store.batch(decodeURIComponent(folder.slice(folder.indexOf('/') + 1)));
    if (await log.exists()) logs.push(await asFarAsReadable(log));
  }
  return logs;
}

async function asFarAsReadable(log: BatchLog): Promise<BatchLog> {
  await log.sync().catch((error: unknown) => {
    if (!isUnreadable(error)) throw error;
  });
  return log;
}
