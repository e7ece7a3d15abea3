/** Keeps Temporal's Schedules in line with the store, which is the record, and puts back those that Temporal has lost. */
import type { ScheduleDescription } from '@temporalio/client';
import type { ScheduleTemplate } from '../../core/log/batch.js';
import type { Stamped } from '../../core/log/executions.js';
import type { ScheduleRecord } from '../../core/log/schedule.js';
import { readTemplate } from '../../store/manifest.js';
import { scheduleLog, type ScheduleLog } from '../../store/schedules.js';
import { lastNightOf, unmetTimes } from './due-nights.js';
import { adoptOlder, likelyQueueOf, restoreOlder } from './older-schedules.js';
import {
  describeSchedule,
  namespaceIdOf,
  saveSchedule,
  type ScheduleHost,
  templateOf,
  versionOf,
  withPause,
  YEAR,
} from './temporal-copy.js';

/** A schedule that the store and Temporal both have. */
export interface LiveSchedule {
  name: string;
  log: ScheduleLog;
  record: ScheduleRecord;
  template: Stamped<ScheduleTemplate>;
  description: ScheduleDescription;
}

/** The schedule, once Temporal's copy has been made or mended. With `taskQueue`, that of another queue is left alone. */
export async function syncSchedule(
  host: ScheduleHost,
  name: string,
  taskQueue?: string,
): Promise<LiveSchedule | undefined> {
  const log = await scheduleLog(host.store, name).sync();
  const { current } = log.state;
  const copy = await describeSchedule(host.client, name);
  // Another store on this server has a schedule of the same name.
  if (copy && !(await templateOf(host.store, copy))) return undefined;
  const queue = current?.taskQueue ?? copy?.action.taskQueue ?? (await likelyQueueOf(host.store, name));
  if (taskQueue !== undefined && queue !== taskQueue) return undefined;

  if (current) await (copy ? mend(host, name, log, current, copy) : restore(host, name, log, current));
  else await (copy ? adoptOlder(host, name, log, copy) : restoreOlder(host, name, log, queue));

  const record = log.state.current;
  const template = record && (await readTemplate(host.store, record.version));
  const description = await describeSchedule(host.client, name);
  return record && template && description && { name, log, record, template, description };
}

/** A worker's part: restores its queue's schedules, and starts the last night that fell due while one was lost. */
export async function keepSchedules(host: ScheduleHost, taskQueue: string): Promise<void> {
  const keep = async (name: string): Promise<void> => {
    const schedule = await syncSchedule(host, name, taskQueue);
    if (schedule?.description.info.numActionsTaken !== 0) return;
    const madeAt = schedule.description.info.createdAt.getTime();
    const due = unmetTimes(schedule.record, await lastNightOf(host.store, name), madeAt).at(-1);
    if (due === undefined) return;
    const range = { start: new Date(due - 1000), end: new Date(due), overlap: 'SKIP' } as const;
    await host.client.schedule.getHandle(name).backfill(range);
  };
  // One damaged schedule must not keep the others from coming back.
  const outcomes = await Promise.allSettled((await host.store.ids('schedules')).map(keep));
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
}

/**
 * Brings Temporal's copy back in line with the store. A pause in the Temporal UI is kept. So is an unpause, except on
 * the embedded server, where any account on the machine could make it and so spend money.
 */
async function mend(
  host: ScheduleHost,
  name: string,
  log: ScheduleLog,
  record: Stamped<ScheduleRecord>,
  copy: ScheduleDescription,
): Promise<void> {
  const isInLine =
    versionOf(copy) === record.version &&
    copy.action.taskQueue === record.taskQueue &&
    copy.state.paused === record.paused;
  if (isInLine && Date.now() - Date.parse(record.at) < YEAR) return;
  const paused = copy.state.paused || (host.isEmbedded && record.paused);
  await saveSchedule(host, name, log, withPause(record, paused), 'update');
}

async function restore(
  host: ScheduleHost,
  name: string,
  log: ScheduleLog,
  record: ScheduleRecord,
): Promise<void> {
  const wasDeleted = record.namespaceId === (await namespaceIdOf(host.client));
  await saveSchedule(host, name, log, { ...record, paused: record.paused || wasDeleted }, 'create');
  host.onNotice(
    wasDeleted
      ? `The schedule ${name} was deleted in Temporal, and is back, paused. To delete it for good: longhaul schedule rm ${name}`
      : `Temporal had lost the schedule ${name}. It has been put back from the store.`,
  );
}
