/** Temporal Schedules of a batch. The jobs stay in the store; the schedule holds only where they are. */
import { randomUUID } from 'node:crypto';
import type {
  Client,
  ScheduleDescription,
  ScheduleHandle,
  ScheduleOptions as TemporalOptions,
} from '@temporalio/client';
import type { BatchInput } from '../core/batch-protocol.js';
import type { ScheduleTemplate } from '../core/batch.js';
import { LonghaulError, messageOf, rootOf } from '../core/errors.js';
import type { BatchJob } from '../core/job.js';
import { DEFAULT_TASK_QUEUE } from '../core/protocol.js';
import { escapeMarkdown } from '../core/text.js';
import { checkId } from '../jobs/identity.js';
import { encodeRecord, readRecord } from '../store/journal.js';
import { Manifest } from '../store/manifest.js';
import { folderOf } from '../store/store.js';
import { type BatchTerms, planBatch, settingsFrom } from './batch-plan.js';
import type { Context } from './context.js';
import { isQueueServed, warnIfUnserved } from './liveness.js';

export interface ScheduleOptions extends BatchTerms {
  jobs: readonly BatchJob[];
  /** Five fields, such as `0 2 * * *`. */
  cron: string;
  /** An IANA name. It also decides each night's date. @default this machine's */
  timeZone?: string;
  /** @default 'longhaul' */
  taskQueue?: string;
  title?: string;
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
    const template = await readRecord<ScheduleTemplate>(store.storage, `${folder}/template.json`);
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
    const plan = options.jobs || !old ? await planBatch(options.jobs ?? [], options) : undefined;
    const { workflowsUrl } = (await context.temporal()).server;

    const folder = `${folderOf('schedules', name)}/${randomUUID()}`;
    const written = plan && (await Manifest.write(store.storage, folder, plan.entries, plan.attachments));
    if (!plan && old) await new Manifest(store.storage, old.folder, old.template.manifest).copyTo(folder);
    const { fingerprint = '', title = '' } = plan ?? old?.template ?? {};
    const template: ScheduleTemplate = {
      ...{ ...settings, ...timing, fingerprint, title, workflowsUrl },
      jobs: plan?.entries.length ?? old?.template.jobs ?? 0,
      manifest: written?.name ?? old?.template.manifest ?? '',
    };
    await store.storage.create(`${folder}/template.json`, encodeRecord(template));
    return {
      spec: { cronExpressions: [timing.cron], timezone: timing.timeZone },
      action: {
        type: 'startWorkflow',
        workflowType: 'batch',
        workflowId: name,
        taskQueue: options.taskQueue ?? old?.description.action.taskQueue ?? DEFAULT_TASK_QUEUE,
        args: [{ schedule: folder } satisfies BatchInput],
        staticSummary: escapeMarkdown(title),
      },
    };
  }

  async function checked(name: string): Promise<Schedule> {
    const schedule = await summaryOf((await context.temporal()).client, await get(name));
    await warnIfUnserved(context, schedule);
    return schedule;
  }

  return {
    add: async (name, options) => {
      const definition = await define(checkId(name), options);
      const { client } = await context.temporal();
      const policies = { overlap: 'SKIP', catchupWindow: CATCH_UP } as const;
      await client.schedule.create({ scheduleId: name, ...definition, policies }).catch(explain(name));
      return checked(name);
    },
    update: async (name, options) => {
      const old = await get(name);
      const definition = await define(name, options, old);
      await old.handle.update((previous) => ({ ...previous, ...definition })).catch(explain(name));
      return checked(name);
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
      await store.storage.remove(folderOf('schedules', name));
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
    `The cron expression needs five fields, in quotes, such as "0 2 * * *"; got "${cron}".`,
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
