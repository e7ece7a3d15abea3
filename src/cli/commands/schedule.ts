import type { Schedule, ScheduleOptions, Schedules } from '../../lifecycle/schedules.js';
import { LonghaulError } from '../../core/errors.js';
import { dollars } from '../../core/text.js';
import { EXIT } from '../exit-codes.js';
import { type BatchFlags, batchTermsOf, type JobFlags } from '../flags.js';
import { withSession } from '../session.js';
import { readBatch } from '../starting.js';
import { print, printJson, say, table } from '../terminal.js';

interface ScheduleFlags extends JobFlags, BatchFlags {
  cron?: string;
  timeZone?: string;
  taskQueue?: string;
  template?: string;
  json?: boolean;
}

export async function add(
  name: string,
  file: string,
  flags: ScheduleFlags & { cron: string },
): Promise<number> {
  const options = { ...optionsOf(flags), ...(await readBatch(file, flags)), cron: flags.cron };
  if (flags.budget === undefined) say("There is no --budget, so only the jobs' own limits bound a night.");
  return withSchedules(async (schedules) => printOne(await schedules.add(name, options), flags));
}

export async function update(name: string, file: string | undefined, flags: ScheduleFlags): Promise<number> {
  if (file === undefined && ((flags.file ?? flags.model ?? flags.template) !== undefined || !flags.preview)) {
    throw new LonghaulError(
      '--file, --model, --template and --no-preview shape the jobs, so give the batch file too.',
    );
  }
  const options = { ...optionsOf(flags), ...(file !== undefined && (await readBatch(file, flags))) };
  return withSchedules(async (schedules) => printOne(await schedules.update(name, options), flags));
}

export function ls(flags: { json?: boolean }): Promise<number> {
  return withSchedules(async (schedules) => {
    const all = await schedules.list();
    if (flags.json) printJson(all);
    else if (all.length > 0) print(scheduleTable(all));
    else say('No schedules.');
  });
}

export function control(verb: 'trigger' | 'pause' | 'unpause' | 'rm'): (name: string) => Promise<number> {
  const done = { trigger: 'Triggered', pause: 'Paused', unpause: 'Unpaused', rm: 'Deleted' }[verb];
  return (name) =>
    withSchedules(async (schedules) => {
      await schedules[verb === 'rm' ? 'remove' : verb](name);
      say(`${done} ${name}.`);
    });
}

async function withSchedules(use: (schedules: Schedules) => Promise<void>): Promise<number> {
  await withSession({ standing: true }, ({ schedules }) => use(schedules));
  return EXIT.ok;
}

function optionsOf(flags: ScheduleFlags): Partial<ScheduleOptions> {
  const { cron, timeZone, taskQueue } = flags;
  return { ...batchTermsOf(flags), cron, timeZone, taskQueue };
}

function printOne(schedule: Schedule, { json }: { json?: boolean }): void {
  if (json) printJson(schedule);
  else print(scheduleTable([schedule]));
}

function scheduleTable(schedules: Schedule[]): string {
  const rows = schedules.map(
    ({ name, cron, timeZone, jobs, budgetUsd, taskQueue, hasWorker, nextAt, paused, lastBatch }) => [
      name,
      `${cron} ${timeZone}`,
      jobs,
      budgetUsd === null ? 'none' : dollars(budgetUsd),
      hasWorker ? taskQueue : `${taskQueue} (no worker)`,
      paused
        ? 'paused'
        : nextAt === null
          ? 'never'
          : new Date(nextAt).toLocaleString('sv-SE', { timeZone }).slice(0, 16),
      lastBatch ?? '',
    ],
  );
  return table([['NAME', 'WHEN', 'JOBS', 'BUDGET', 'QUEUE', 'NEXT', 'LAST BATCH'], ...rows]);
}
