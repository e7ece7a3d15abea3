/** Compares a schedule's nights with the times at which it was due, to find the nights that were missed. */
import { ignoreUnreadable } from '../../core/errors.js';
import type { Stamped } from '../../core/log/executions.js';
import type { BatchHeader } from '../../core/log/batch.js';
import type { MissedNights, ScheduleRecord } from '../../core/log/schedule.js';
import { nightsOf } from '../../store/nights.js';
import { scheduleLog } from '../../store/schedules.js';
import type { Store } from '../../store/store.js';
import { dueTimes } from './due-times.js';

/** Temporal starts a night that is due well within this time. */
export const STARTING_MS = 60_000;

export interface BegunNight {
  id: string;
  header: Stamped<BatchHeader>;
  taskQueue: string;
}

/** The newest night that has begun and can be read. */
export async function lastNightOf(store: Store, schedule: string): Promise<BegunNight | undefined> {
  for (const id of await nightsOf(store, schedule)) {
    const log = await store.batch(id).sync().catch(ignoreUnreadable);
    const { header, executions: [first] = [] } = log?.state ?? {};
    if (header && first) return { id, header, taskQueue: first.taskQueue };
  }
  return undefined;
}

/**
 * The times at which the schedule has been due since its last night began. That night has reported any earlier ones.
 */
export function unmetTimes(
  schedule: ScheduleRecord,
  last: BegunNight | undefined,
  now = Date.now(),
): number[] {
  if (schedule.paused) return [];
  const since = Math.max(Date.parse(schedule.activeSince), last ? Date.parse(last.header.at) : 0);
  return dueTimes(schedule, since, now);
}

/** The schedule, if the store alone shows that it has a night due or triggered which has not begun. */
export async function ifNightIsDue(store: Store, name: string): Promise<ScheduleRecord | undefined> {
  const { current, hasOpenTrigger } = (await scheduleLog(store, name).sync()).state;
  if (!current || hasOpenTrigger) return current;
  return unmetTimes(current, await lastNightOf(store, name)).length > 0 ? current : undefined;
}

export function missedNights(times: number[], before?: MissedNights): MissedNights | undefined {
  const [first, last] = [times[0], times.at(-1)];
  if (first === undefined || last === undefined) return before;
  return {
    count: (before?.count ?? 0) + times.length,
    first: before?.first ?? new Date(first).toISOString(),
    last: new Date(last).toISOString(),
  };
}
