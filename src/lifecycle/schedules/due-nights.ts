/** Holds a schedule's nights against the times at which it was due: which may begin, and which were missed. */
import { isUnreadable } from '../../core/errors.js';
import type { Stamped } from '../../core/log/executions.js';
import type { BatchHeader } from '../../core/log/batch.js';
import type { MissedNights, ScheduleRecord } from '../../core/log/schedule.js';
import { dueTimeOf, nightsOf, scheduleOf } from '../../store/nights.js';
import { type ScheduleLog, scheduleLog } from '../../store/schedules.js';
import type { Store } from '../../store/store.js';
import { dueTimes } from './due-times.js';
import { notInStore } from '../guards.js';

export interface BegunNight {
  id: string;
  header: Stamped<BatchHeader>;
  taskQueue: string;
}

/** The newest night that has begun and can be read. */
export async function lastNightOf(store: Store, schedule: string): Promise<BegunNight | undefined> {
  for (const id of await nightsOf(store, schedule)) {
    try {
      const { header, executions } = (await store.batch(id).sync()).state;
      if (header && executions[0]) return { id, header, taskQueue: executions[0].taskQueue };
    } catch (error) {
      if (!isUnreadable(error)) throw error;
    }
  }
  return undefined;
}

/** The times at which the schedule has been due since its last night began. That night told of the earlier ones. */
export function unmetTimes(
  schedule: ScheduleRecord,
  last: BegunNight | undefined,
  now = Date.now(),
): number[] {
  if (schedule.paused) return [];
  const since = Math.max(Date.parse(schedule.activeSince), last ? Date.parse(last.header.at) : 0);
  return dueTimes(schedule, since, now);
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

/**
 * The template for a night that Temporal has started, and the nights that were missed before it. With
 * `storedWorkOnly`, the night must be one that the store's timetable has due, or that `schedule trigger` asked for.
 */
export async function admitNight(
  store: Store,
  id: string,
  storedWorkOnly: boolean,
): Promise<{ version?: string; missed?: MissedNights }> {
  const name = scheduleOf(id);
  const log = name === undefined ? undefined : await scheduleLog(store, name).sync();
  const schedule = log?.state.current;
  const unmet = schedule && name ? unmetTimes(schedule, await lastNightOf(store, name)) : [];
  const isAskedFor = unmet.includes(dueTimeOf(id)) || (schedule && (await claimTrigger(log, id)));
  if (storedWorkOnly && !isAskedFor)
    throw notInStore(
      `No schedule has ${id} due. On this server, start a night with: longhaul schedule trigger`,
    );
  return { version: schedule?.version, missed: missedNights(unmet.filter((time) => time !== dueTimeOf(id))) };
}

/** A trigger is good for one night. */
async function claimTrigger(log: ScheduleLog, night: string): Promise<boolean> {
  await log.append(({ trigger }) =>
    trigger && trigger.night === undefined ? { type: 'trigger', night } : undefined,
  );
  return log.state.trigger?.night === night;
}
