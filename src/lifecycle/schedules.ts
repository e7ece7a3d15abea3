/** Temporal Schedules of a batch. The jobs stay in the store; the schedule holds only where they are. */
import { randomUUID } from 'node:crypto';
import type {
  Client,
  ScheduleDescription,
  ScheduleHandle,
  ScheduleOptions as TemporalOptions,
} from '@temporalio/client';
import type { BatchInput } from '../core/pool/protocol.js';
import { type ManifestEntry, type ScheduleTemplate, sharedTag } from '../core/log/batch.js';
import { LonghaulError, messageOf, rootOf } from '../core/errors.js';
import type { BatchJob } from '../core/job/job.js';
import { DEFAULT_TASK_QUEUE } from '../core/protocol.js';
import { checkId } from '../jobs/identity.js';
import { Manifest, manifestNameOf, readTemplate } from '../store/manifest.js';
import { folderOf } from '../store/paths.js';
import { type BatchSettingOptions, checkAgainst, planBatch, settingsFrom } from './batch-plan.js';
import { clockChangeWarnings } from './clock-changes.js';
import type { Context } from './context.js';
import { isQueueServed, warnIfUnserved } from './liveness.js';
import { batchToCompareWith, LAST } from '../series/since.js';
import { batchWorkflowOptions } from './workflows.js';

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
  /** @internal */
  source(name: string): Promise<{ readWith: object | undefined; jobs: ManifestEntry[] }>;
}

interface Existing {
  handle: ScheduleHandle;
  description: ScheduleDescription;
  folder: string;
  template: ScheduleTemplate;
}

/** After an outage, a night starts late only if it was due within this time. */
const CATCH_UP = '6 hours';

export function schedulesOf(context: Context): Schedules {
  const { store, config } = context;

  async function find(name: string): Promise<Existing | undefined> {
    const handle = (await context.temporal()).client.schedule.getHandle(name);
    const description = await handle.describe().catch((error: unknown) => {
      if (!(error instanceof Error) || error.name !== 'ScheduleNotFoundError') throw error;
    });
    const folder = (description?.action.args?.[0] as BatchInput | undefined)?.schedule;
    if (!description || folder === undefined) return undefined;
    const template = await readTemplate(store, folder);
    return template && { handle, description, folder, template };
  }

  async function get(name: string): Promise<Existing> {
    const existing = await find(name);
    if (existing) return existing;
    throw new LonghaulError(
      `There is no schedule ${name} for this server and store. \`longhaul schedule ls\` lists them.`,
    );
  }

  /** Stores a new version of the template. A night that is already queued keeps the old one. */
  async function define(
    name: string,
    options: Partial<ScheduleOptions>,
    old?: Existing,
  ): Promise<Pick<TemporalOptions, 'spec' | 'action'>> {
    const { cron = old?.template.cron ?? '', timeZone = old?.template.timeZone } = options;
    const timing = { cron: checkCron(cron), timeZone: checkTimeZone(timeZone) };
    const settings = settingsFrom(options, old?.template);
    const { since = old?.template.since } = options;
    const fixedBaseline = since && since !== LAST ? await batchToCompareWith(store, since) : undefined;
    const plan =
      options.jobs || !old
        ? await planBatch(options.jobs ?? [], { title: old?.template.title, ...options })
        : undefined;
    const { workflowsUrl } = (await context.temporal()).server;

    const folder = `${folderOf('schedules', name)}/${randomUUID()}`;
    const draft =
      plan ??
      (old && (await new Manifest(store, old.folder, old.template.manifest).draft(old.template.jobs)));
    const { entries = [] } = draft ?? {};
    for (const warning of checkAgainst(settings, entries)) config.onNotice(warning);
    const { fingerprint = '', title = '' } = plan ?? old?.template ?? {};
    const template: ScheduleTemplate = {
      ...{ ...settings, ...timing, fingerprint, title, workflowsUrl },
      jobs: entries.length,
      tag: sharedTag(entries),
      manifest: manifestNameOf(entries),
      since: since ?? undefined,
      readWith: plan ? options.readWith : old?.template.readWith,
    };
    if (fixedBaseline) await store.uses.add(fixedBaseline.folder, folder);
    if (draft) await new Manifest(store, folder, template.manifest).write(draft);
    await store.records.write(`${folder}/template.json`, template);
    return {
      spec: { cronExpressions: [timing.cron], timezone: timing.timeZone },
      action: {
        type: 'startWorkflow',
        workflowType: 'batch',
        workflowId: name,
        taskQueue: options.taskQueue ?? old?.description.action.taskQueue ?? DEFAULT_TASK_QUEUE,
        args: [{ schedule: folder } satisfies BatchInput],
        ...batchWorkflowOptions(template),
      },
    };
  }

  async function checked(name: string): Promise<Schedule> {
    const schedule = await summaryOf((await context.temporal()).client, await get(name));
    await warnIfUnserved(context, schedule);
    return schedule;
  }

  async function defined(name: string): Promise<Schedule> {
    const { description, template } = await get(name);
    for (const warning of clockChangeWarnings(description.spec.calendars ?? [], template.timeZone))
      config.onNotice(warning);
    return checked(name);
  }

  return {
    source: async (name) => {
      const { folder, template } = await get(name);
      const { entries } = await new Manifest(store, folder, template.manifest).draft(template.jobs);
      return { readWith: template.readWith, jobs: entries };
    },
    add: async (name, options) => {
      const definition = await define(checkId(name), options);
      const { client } = await context.temporal();
      const policies = { overlap: 'SKIP', catchupWindow: CATCH_UP } as const;
      await client.schedule.create({ scheduleId: name, ...definition, policies }).catch(explain(name));
      return defined(name);
    },
    update: async (name, options) => {
      const old = await get(name);
      const definition = await define(name, options, old);
      await old.handle.update((previous) => ({ ...previous, ...definition })).catch(explain(name));
      return defined(name);
    },
    list: async () => {
      const { client } = await context.temporal();
      const found = await Promise.all((await store.ids('schedules')).map(find));
      return Promise.all(found.flatMap((existing) => (existing ? summaryOf(client, existing) : [])));
    },
    trigger: async (name) => {
      const { handle, description } = await get(name);
      const running = description.info.runningActions[0]?.workflow.workflowId;
      if (running !== undefined)
        config.onNotice(`${running} is still running, so no second night is started.`);
      await handle.trigger('SKIP');
      await checked(name);
    },
    pause: async (name) => (await get(name)).handle.pause(),
    unpause: async (name) => {
      await (await get(name)).handle.unpause();
      await checked(name);
    },
    remove: async (name) => {
      await (await get(name)).handle.delete();
      const folder = folderOf('schedules', name);
      await store.storage.remove(folder);
      await store.blobs.release((user) => user.startsWith(`${folder}/`));
    },
  };
}

async function summaryOf(client: Client, { description, template }: Existing): Promise<Schedule> {
  const { scheduleId: name, action, state, info } = description;
  const { cron, timeZone, jobs, budgetUsd } = template;
  return {
    ...{ name, cron, timeZone, taskQueue: action.taskQueue, jobs, budgetUsd, paused: state.paused },
    nextAt: state.paused ? null : (info.nextActionTimes[0]?.toISOString() ?? null),
    lastBatch: info.recentActions.at(-1)?.action.workflow.workflowId ?? null,
    hasWorker: await isQueueServed(client, action.taskQueue),
  };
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

function explain(name: string): (error: unknown) => never {
  return (cause) => {
    if (cause instanceof Error && cause.name === 'ScheduleAlreadyRunning') {
      throw new LonghaulError(
        `The schedule ${name} exists. Change it with: longhaul schedule update ${name}`,
        { cause },
      );
    }
    throw new LonghaulError(`Temporal refused the schedule: ${messageOf(rootOf(cause))}`, { cause });
  };
}
