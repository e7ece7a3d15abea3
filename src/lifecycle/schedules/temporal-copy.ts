/** Writes and reads Temporal's copy of a schedule. */
import { basename } from 'node:path/posix';
import type { Client, ScheduleDescription, ScheduleSpec } from '@temporalio/client';
import type { Config } from '../../config.js';
import { LonghaulError, messageOf, rootOf } from '../../core/errors.js';
import type { ScheduleTemplate } from '../../core/log/batch.js';
import type { Stamped } from '../../core/log/executions.js';
import type { ScheduleRecord, ScheduleSettings } from '../../core/log/schedule.js';
import type { BatchInput } from '../../core/pool/protocol.js';
import { readTemplate } from '../../store/manifest.js';
import { folderOf } from '../../store/paths.js';
import type { ScheduleLog } from '../../store/schedules.js';
import type { Store } from '../../store/store.js';
import { clockChangeExceptions } from './due-times.js';
import { allowsPreviews, isEmbedded } from '../temporal/server.js';
import { batchWorkflowOptions } from '../temporal/workflows.js';

export const YEAR = 365 * 86_400_000;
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

/** Temporal would not take the schedule as it is. */
export class ScheduleRefusedError extends LonghaulError {}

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
  // Temporal has parsed the cron expression, so we take the calendars from it instead of parsing it ourselves.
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

/** The id of the night that Temporal has started, and that has not ended. There is at most one. */
export function runningNightOf({ info }: ScheduleDescription): string | undefined {
  return info.runningActions[0]?.workflow.workflowId;
}

/** The template that Temporal's copy names, if this store has it. */
export async function templateOf(
  store: Store,
  copy: ScheduleDescription,
): Promise<Stamped<ScheduleTemplate> | undefined> {
  const version = versionOf(copy);
  return isVersionOf(copy.scheduleId, version) ? readTemplate(store, version) : undefined;
}

/** Anyone who can reach Temporal could put any path into the copy, so it must lie in the schedule's own folder. */
function isVersionOf(name: string, version: string): boolean {
  return version === `${folderOf('schedules', name)}/${basename(version)}`;
}

export function versionOf({ action }: ScheduleDescription): string {
  return (action.args?.[0] as BatchInput | undefined)?.schedule ?? '';
}

/** A command that changed the schedule meanwhile wins, and the next look mends Temporal's copy. */
export async function saveSchedule(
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

export async function namespaceIdOf({ workflowService, options: { namespace } }: Client): Promise<string> {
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
    throw new ScheduleRefusedError(message, { cause });
  };
}
