/** Keeps Temporal's Schedules in line with the store, which is the record, and puts back those that Temporal has lost. */
import { basename } from 'node:path/posix';
import type { Client, ScheduleDescription, ScheduleSpec } from '@temporalio/client';
import type { Config } from '../../config.js';
import { LonghaulError, messageOf, rootOf } from '../../core/errors.js';
import type { ScheduleTemplate } from '../../core/log/batch.js';
import type { Stamped } from '../../core/log/executions.js';
import type { ScheduleRecord, ScheduleSettings } from '../../core/log/schedule.js';
import type { BatchInput } from '../../core/pool/protocol.js';
import { DEFAULT_TASK_QUEUE } from '../../core/protocol.js';
import { readTemplate } from '../../store/manifest.js';
import { folderOf } from '../../store/paths.js';
import { olderScheduleVersions, type ScheduleLog, scheduleLog } from '../../store/schedules.js';
import type { Store } from '../../store/store.js';
import { lastNightOf, unmetTimes } from './due-nights.js';
import { clockChangeExceptions } from './due-times.js';
import { allowsPreviews, isEmbedded } from '../temporal/server.js';
import { batchWorkflowOptions } from '../temporal/workflows.js';

const YEAR = 365 * 86_400_000;
/** How far ahead Temporal is told of clock changes. It is told again when its copy is a year old. */
const HORIZON = 5 * YEAR;
/** However long the machine slept, one night starts when it wakes. The others are skipped, and reported as missed. */
const POLICIES = { overlap: 'SKIP', catchupWindow: YEAR } as const;

export interface ScheduleHost {
  store: Store;
  client: Client;
  /** Any account on the machine can change its schedules. */
  isEmbedded: boolean;
  allowsPreviews: boolean;
  onNotice: (message: string) => void;
}

export async function scheduleHost(config: Config, store: Store, client: Client): Promise<ScheduleHost> {
  return {
    store,
    client,
    isEmbedded: await isEmbedded(config),
    allowsPreviews: await allowsPreviews(config),
    onNotice: config.onNotice,
  };
}

/** A schedule that the store and Temporal both have. */
export interface LiveSchedule {
  name: string;
  log: ScheduleLog;
  record: ScheduleRecord;
  template: Stamped<ScheduleTemplate>;
  description: ScheduleDescription;
}

/** Temporal would not take the schedule as it is. */
class Refusal extends LonghaulError {}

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
  else await (copy ? adopt(host, name, log, copy) : restoreOlder(host, name, log, queue));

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

/** Gives Temporal the schedule, and returns what to write in its log. */
export async function putSchedule(
  host: ScheduleHost,
  name: string,
  { version, taskQueue, paused, activeSince }: ScheduleSettings,
  mode: 'create' | 'update',
): Promise<ScheduleRecord> {
  const { store, client } = host;
  const template = await readTemplate(store, version);
  if (!template)
    throw new LonghaulError(`The schedule ${name} has lost its jobs. Remove it, and add it again.`);
  const { cron, timeZone } = template;
  const definition = {
    action: {
      type: 'startWorkflow' as const,
      workflowType: 'batch',
      workflowId: name,
      taskQueue,
      args: [{ schedule: version } satisfies BatchInput],
      ...batchWorkflowOptions({ ...template, preview: template.preview ?? host.allowsPreviews }),
    },
    policies: POLICIES,
    state: { paused },
  };
  const handle = client.schedule.getHandle(name);
  const update = (spec: ScheduleSpec): Promise<void> => handle.update(() => ({ ...definition, spec }));

  const spec = { cronExpressions: [cron], timezone: timeZone };
  await (
    mode === 'create' ? client.schedule.create({ ...definition, spec, scheduleId: name }) : update(spec)
  ).catch(explain(name));
  // Temporal has read the expression, and so says what it means.
  const timetable = { calendars: (await handle.describe()).spec.calendars ?? [], timeZone };
  const exceptions = clockChangeExceptions(timetable, Date.now() - YEAR, Date.now() + HORIZON);
  if (exceptions.skip.length > 0) await update({ ...spec, ...exceptions });

  const namespaceId = await namespaceIdOf(client);
  return { type: 'schedule', version, taskQueue, paused, activeSince, ...timetable, namespaceId };
}

export function withPause(settings: ScheduleSettings, paused: boolean): ScheduleSettings {
  const isUnpaused = settings.paused && !paused;
  return { ...settings, paused, activeSince: isUnpaused ? new Date().toISOString() : settings.activeSince };
}

export async function describeSchedule(
  client: Client,
  name: string,
): Promise<ScheduleDescription | undefined> {
  try {
    return await client.schedule.getHandle(name).describe();
  } catch (error) {
    if (error instanceof Error && error.name === 'ScheduleNotFoundError') return undefined;
    throw error;
  }
}

/** The template that Temporal's copy names, if this store has it. */
export async function templateOf(
  store: Store,
  copy: ScheduleDescription,
): Promise<Stamped<ScheduleTemplate> | undefined> {
  const version = versionOf(copy);
  return isVersionOf(copy.scheduleId, version) ? readTemplate(store, version) : undefined;
}

/** Whoever wrote the copy could name any path. */
function isVersionOf(name: string, version: string): boolean {
  return version === `${folderOf('schedules', name)}/${basename(version)}`;
}

function versionOf({ action }: ScheduleDescription): string {
  return (action.args?.[0] as BatchInput | undefined)?.schedule ?? '';
}

/** A pause in the Temporal UI counts. An unpause, which spends, counts only where not everyone can do it. */
async function mend(
  host: ScheduleHost,
  name: string,
  log: ScheduleLog,
  record: Stamped<ScheduleRecord>,
  copy: ScheduleDescription,
): Promise<void> {
  const isTrue =
    versionOf(copy) === record.version &&
    copy.action.taskQueue === record.taskQueue &&
    copy.state.paused === record.paused;
  if (isTrue && Date.now() - Date.parse(record.at) < YEAR) return;
  const paused = copy.state.paused || (host.isEmbedded && record.paused);
  await save(host, name, log, withPause(record, paused), 'update');
}

async function restore(
  host: ScheduleHost,
  name: string,
  log: ScheduleLog,
  record: ScheduleRecord,
): Promise<void> {
  const wasDeleted = record.namespaceId === (await namespaceIdOf(host.client));
  await save(host, name, log, { ...record, paused: record.paused || wasDeleted }, 'create');
  host.onNotice(
    wasDeleted
      ? `The schedule ${name} was deleted in Temporal, and is back, paused. To delete it for good: longhaul schedule rm ${name}`
      : `Temporal had lost the schedule ${name}. It has been put back from the store.`,
  );
}

/** 0.1.0 and 0.2.0 kept a schedule's queue, its pause and its current version in Temporal alone. */
async function adopt(
  host: ScheduleHost,
  name: string,
  log: ScheduleLog,
  copy: ScheduleDescription,
): Promise<void> {
  const settings = {
    version: versionOf(copy),
    taskQueue: copy.action.taskQueue,
    paused: copy.state.paused,
    activeSince: (copy.info.lastUpdatedAt ?? copy.info.createdAt).toISOString(),
  };
  await save(host, name, log, settings, 'update');
}

/** Such a schedule, lost before it was adopted. It stays paused unless its nights show that it was running. */
async function restoreOlder(
  host: ScheduleHost,
  name: string,
  log: ScheduleLog,
  taskQueue: string,
): Promise<void> {
  for (const { version, at } of await olderScheduleVersions(host.store, name)) {
    const settings = { version, taskQueue, paused: true, activeSince: at };
    // Those releases also kept the versions that Temporal refused.
    const record = await save(host, name, log, settings, 'create').catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
    });
    if (!record) continue;
    const running = { ...record, paused: false };
    const hasLapsed = unmetTimes(running, await lastNightOf(host.store, name)).length > 1;
    if (!hasLapsed) await save(host, name, log, running, 'update');
    const pause = `It has had no night lately, so it is paused: longhaul schedule unpause ${name}`;
    host.onNotice(
      `Temporal had lost the schedule ${name}, which an earlier release made. It has been put back, on the task queue "${taskQueue}". ${hasLapsed ? pause : ''}`.trim(),
    );
    return;
  }
}

async function likelyQueueOf(store: Store, name: string): Promise<string> {
  return (await lastNightOf(store, name))?.taskQueue ?? DEFAULT_TASK_QUEUE;
}

/** A command that changed the schedule meanwhile wins, and the next look mends Temporal's copy. */
async function save(
  host: ScheduleHost,
  name: string,
  log: ScheduleLog,
  settings: ScheduleSettings,
  mode: 'create' | 'update',
): Promise<ScheduleRecord> {
  const before = log.state.current;
  // Two workers can put back one schedule at the same moment.
  const record = await putSchedule(host, name, settings, mode).catch((error: unknown) => {
    if (!(error instanceof Error) || !isTaken(error.cause)) throw error;
    return putSchedule(host, name, settings, 'update');
  });
  await log.append(({ current }) => (current === before ? record : undefined));
  return record;
}

async function namespaceIdOf({ workflowService, options: { namespace } }: Client): Promise<string> {
  return (await workflowService.describeNamespace({ namespace })).namespaceInfo?.id ?? '';
}

function isTaken(error: unknown): boolean {
  return error instanceof Error && error.name === 'ScheduleAlreadyRunning';
}

function explain(name: string): (cause: unknown) => never {
  return (cause) => {
    const message = isTaken(cause)
      ? `The schedule ${name} exists. Change it with: longhaul schedule update ${name}`
      : `Temporal refused the schedule: ${messageOf(rootOf(cause))}`;
    throw new Refusal(message, { cause });
  };
}
