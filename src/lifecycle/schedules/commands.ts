/** The commands on schedules. Each changes Temporal's copy first, so that what Temporal refuses is not recorded. */
import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { type ScheduleTemplate, sharedTag } from '../../core/log/batch.js';
import type { MissedNights, ScheduleSettings } from '../../core/log/schedule.js';
import { LonghaulError } from '../../core/errors.js';
import type { BatchJob } from '../../core/job/job.js';
import { DEFAULT_TASK_QUEUE } from '../../core/protocol.js';
import { durationMs } from '../../jobs/duration.js';
import { checkId } from '../../jobs/identity.js';
import { LAST, namedBatch, requestOfNight } from '../../series/request.js';
import { Manifest, type ManifestDraft, manifestNameOf } from '../../store/manifest.js';
import { dueTimeOf } from '../../store/nights.js';
import { folderOf } from '../../store/paths.js';
import { scheduleLog } from '../../store/schedules.js';
import type { Store } from '../../store/store.js';
import { type BatchSettingOptions, checkAgainst, planBatch, settingsFrom } from '../batch-plan.js';
import type { Context } from '../context.js';
import { checkScheduleNotMoved } from '../moved-file.js';
import { awaitNight, type WaitOptions } from '../wait.js';
import { lastNightOf, missedNights, STARTING_MS, unmetTimes } from './due-nights.js';
import { isQueueServed, warnIfUnserved } from '../temporal/liveness.js';
import { readWithOfOlder } from './older-schedules.js';
import { changedFiles, stampFiles } from './source-files.js';
import { type LiveSchedule, syncSchedule } from './sync.js';
import {
  describeSchedule,
  putSchedule,
  runningNightOf,
  type ScheduleHost,
  scheduleHost,
  templateOf,
  withPause,
} from './temporal-copy.js';

export interface ScheduleOptions extends BatchSettingOptions {
  jobs: readonly BatchJob[];
  /** Five fields, such as `0 4 * * *`. */
  cron: string;
  /** An IANA name. It also decides each night's date. @default this machine's */
  timeZone?: string;
  /** @default 'longhaul' */
  taskQueue?: string;
  title?: string;
  /** Compare each night with the one before (`last`), or with this batch. Null stops comparing. */
  since?: string | null;
  /** The path of the file that the jobs came from. The nights then belong to the series of that file. */
  file?: string;
  /** Answers younger than this are reused, such as `30d`. Null removes it. @default each night buys everything */
  maxAge?: string | null;
  /** @internal The job file that `file` was read with. */
  jobFile?: string;
  /** @internal The options that the jobs were read with, which the next update starts from. */
  readWith?: object;
}

export interface Schedule {
  name: string;
  cron: string;
  timeZone: string;
  taskQueue: string;
  jobs: number;
  budgetUsd: number | null;
  paused: boolean;
  nextAt: string | null;
  /** The id of the newest night's batch. */
  lastBatch: string | null;
  /** The nights that did not run, between the last two that did and since. */
  missed: MissedNights | null;
  /** The batch file that its jobs were read from, if that is known. */
  file: string | null;
  /** Its files that have been edited since they were read. The nights go on with the jobs as they were then. */
  changedFiles: string[];
  hasWorker: boolean;
}

export interface Schedules {
  add(name: string, options: ScheduleOptions): Promise<Schedule>;
  /** Options that are not given stay as they were. */
  update(name: string, options: Partial<ScheduleOptions>): Promise<Schedule>;
  list(): Promise<Schedule[]>;
  /** Starts a night now, unless one is still running. */
  trigger(name: string): Promise<void>;
  pause(name: string): Promise<void>;
  unpause(name: string): Promise<void>;
  /** The nights that it has started stay in the store. */
  remove(name: string): Promise<void>;
  /** @internal The options that its jobs were last read with. */
  readWith(name: string): Promise<object>;
  /** @internal Waits while it has a night that no worker has begun. */
  awaitNight(name: string, options: WaitOptions): Promise<'stored' | 'timeout'>;
}

export function schedulesOf(context: Context): Schedules {
  const { store, config } = context;

  async function host(): Promise<ScheduleHost> {
    return scheduleHost(config, store, (await context.temporal()).client);
  }

  async function get(name: string): Promise<LiveSchedule> {
    const schedule = await syncSchedule(await host(), name);
    if (schedule) return schedule;
    throw noSuchSchedule(name);
  }

  async function save(name: string, settings: ScheduleSettings, mode: 'create' | 'update'): Promise<void> {
    const record = await putSchedule(await host(), name, settings, mode);
    await (await scheduleLog(store, name).sync()).append(() => record);
  }

  async function checked(name: string): Promise<Schedule> {
    const schedule = await summaryOf(await host(), await get(name));
    await warnIfUnserved(context, schedule);
    return schedule;
  }

  return {
    readWith: async (name) => {
      const schedule = await get(name);
      return (
        schedule.template.readWith ?? readWithOfOlder((await draftOf(store, schedule)).entries, config.onInfo)
      );
    },
    awaitNight: (name, options) => awaitNight(context, name, options),
    add: async (name, options) => {
      const settings = await writeVersion(context, checkId(name), options);
      await save(name, settings, 'create');
      return checked(name);
    },
    update: async (name, options) => {
      await save(name, await writeVersion(context, name, options, await get(name)), 'update');
      return checked(name);
    },
    list: async () => {
      const here = await host();
      const found = await Promise.all((await store.ids('schedules')).map((name) => syncSchedule(here, name)));
      return Promise.all(found.flatMap((schedule) => (schedule ? summaryOf(here, schedule) : [])));
    },
    trigger: async (name) => {
      const { log, description } = await get(name);
      const running = runningNightOf(description);
      if (running === undefined) await log.append(() => ({ type: 'trigger' }));
      else config.onNotice(`${running} is still running, so no second night is started.`);
      await (await host()).client.schedule.getHandle(name).trigger('SKIP');
      await checked(name);
    },
    pause: async (name) => save(name, withPause((await get(name)).record, true), 'update'),
    unpause: async (name) => {
      await save(name, withPause((await get(name)).record, false), 'update');
      await checked(name);
    },
    remove: async (name) => {
      if (!(await store.ids('schedules')).includes(name)) throw noSuchSchedule(name);
      const { client } = await host();
      const copy = await describeSchedule(client, name);
      if (copy && (await templateOf(store, copy))) await client.schedule.getHandle(name).delete();
      const folder = folderOf('schedules', name);
      await store.storage.remove(folder);
      await store.blobs.release((user) => user.startsWith(`${folder}/`));
    },
  };
}

/** Stores a new version of the template, and returns the settings that put it to use. */
async function writeVersion(
  context: Context,
  name: string,
  options: Partial<ScheduleOptions>,
  old?: LiveSchedule,
): Promise<ScheduleSettings> {
  const { store, config } = context;
  const cron = checkCron(options.cron ?? old?.template.cron ?? '');
  const timeZone = checkTimeZone(options.timeZone ?? old?.template.timeZone);
  const settings = settingsFrom(options, old?.template);
  const { since = old?.template.since } = options;
  const { maxAge } = options;
  const maxAgeMs = typeof maxAge === 'string' ? durationMs(maxAge, 'The max age') : undefined;
  const files = [options.file, options.jobFile].flatMap((path) => (path === undefined ? [] : resolve(path)));
  const fixedBaseline =
    since && since !== LAST ? await namedBatch(store, since, 'to compare with') : undefined;
  const plan =
    options.jobs || !old
      ? await planBatch(options.jobs ?? [], { title: old?.template.title, ...options })
      : undefined;
  const { workflowsUrl } = (await context.temporal()).server;

  const version = `${folderOf('schedules', name)}/${randomUUID()}`;
  const draft = plan ?? (old && (await draftOf(store, old)));
  const { entries = [] } = draft ?? {};
  for (const warning of checkAgainst(settings, entries)) config.onNotice(warning);
  const { fingerprint = '', title = '' } = plan ?? old?.template ?? {};
  const template: ScheduleTemplate = {
    ...settings,
    cron,
    timeZone,
    fingerprint,
    title,
    workflowsUrl,
    jobs: entries.length,
    tag: sharedTag(entries),
    manifest: manifestNameOf(entries),
    since: since ?? undefined,
    maxAgeMs: maxAge === undefined ? old?.template.maxAgeMs : maxAgeMs,
    file: options.file === undefined ? old?.template.file : resolve(options.file),
    sources: plan ? await stampFiles(files) : old?.template.sources,
    readWith: plan ? options.readWith : old?.template.readWith,
    preview: config.preview ?? old?.template.preview,
  };
  const taskQueue = options.taskQueue ?? old?.record.taskQueue ?? DEFAULT_TASK_QUEUE;
  if (template.file !== old?.template.file)
    await checkScheduleNotMoved(context, name, requestOfNight(template, entries, taskQueue), template.out);
  if (fixedBaseline) await store.uses.add(fixedBaseline.folder, version);
  if (draft) await new Manifest(store, version, template.manifest).write(draft);
  await store.records.write(`${version}/template.json`, template);

  const keepsItsTimes = old?.template.cron === cron && old.template.timeZone === timeZone;
  return {
    version,
    taskQueue,
    paused: old?.record.paused ?? false,
    activeSince: keepsItsTimes ? old.record.activeSince : new Date().toISOString(),
  };
}

function draftOf(store: Store, { record, template }: LiveSchedule): Promise<ManifestDraft> {
  return new Manifest(store, record.version, template.manifest).draft(template.jobs);
}

async function summaryOf({ store, client }: ScheduleHost, schedule: LiveSchedule): Promise<Schedule> {
  const { name, record, template, description } = schedule;
  const { taskQueue, paused } = record;
  const running = runningNightOf(description);
  const last = await lastNightOf(store, name);
  const waiting = running === undefined ? undefined : dueTimeOf(running);
  const unmet = unmetTimes(record, last, Date.now() - STARTING_MS).filter((time) => time !== waiting);
  return {
    name,
    cron: template.cron,
    timeZone: template.timeZone,
    taskQueue,
    jobs: template.jobs,
    budgetUsd: template.budgetUsd,
    paused,
    nextAt: paused ? null : (description.info.nextActionTimes[0]?.toISOString() ?? null),
    lastBatch: running ?? last?.id ?? null,
    missed: missedNights(unmet, last?.header.missed) ?? null,
    file: template.file ?? null,
    changedFiles: await changedFiles(template.sources),
    hasWorker: await isQueueServed(client, taskQueue),
  };
}

function noSuchSchedule(name: string): LonghaulError {
  return new LonghaulError(
    `There is no schedule ${name} for this server and store. \`longhaul schedule ls\` lists them.`,
  );
}

/** Temporal reads a sixth field as the year, where other tools read it as seconds. It checks the rest itself. */
function checkCron(cron: string): string {
  if (/^(@\w+|\S+(\s+\S+){4})$/.test(cron.trim())) return cron.trim();
  throw new LonghaulError(
    `The cron expression needs five fields, in quotes, such as "0 4 * * *"; got "${cron}".`,
  );
}

function checkTimeZone(timeZone: string | undefined): string {
  try {
    return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
  } catch {
    throw new LonghaulError(
      `The time zone must be an IANA name, such as Europe/Berlin; got "${timeZone ?? ''}".`,
    );
  }
}
