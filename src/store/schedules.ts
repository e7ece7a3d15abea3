import { type ScheduleLogRecord, ScheduleState } from '../core/log/schedule.js';
import { Journal } from './journal.js';
import { folderOf } from './paths.js';
import type { Store } from './store.js';

export type ScheduleLog = Journal<ScheduleLogRecord, ScheduleState>;

/** A schedule's log shares its folder with the versions of its template. */
export function scheduleLog(store: Store, name: string): ScheduleLog {
  return new Journal(store.records, folderOf('schedules', name), new ScheduleState());
}
