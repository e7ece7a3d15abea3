import { type ScheduleLogRecord, ScheduleState } from '../core/log/schedule.js';
import { Journal } from './journal.js';
import { folderOf } from './paths.js';
import type { Store } from './store.js';
import { FORMAT_VERSION } from '../core/log/format.js';
import { readTemplate } from './manifest.js';

export type ScheduleLog = Journal<ScheduleLogRecord, ScheduleState>;

/** A schedule's log shares its folder with the versions of its template. */
export function scheduleLog(store: Store, name: string): ScheduleLog {
  return new Journal(store.records, folderOf('schedules', name), new ScheduleState());
}

/** The templates that 0.1.0 or 0.2.0 wrote for a schedule, newest first. Those releases kept no log. */
export async function olderScheduleVersions(
  store: Store,
  name: string,
): Promise<{ version: string; at: string }[]> {
  const folder = folderOf('schedules', name);
  const versions = [];
  for (const element of await store.storage.list(folder)) {
    const version = `${folder}/${element}`;
    const template = await readTemplate(store, version);
    if (template && template.v < FORMAT_VERSION) versions.push({ version, at: template.at });
  }
  return versions.sort((a, b) => b.at.localeCompare(a.at));
}
