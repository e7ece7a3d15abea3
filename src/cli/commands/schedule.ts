import { resolve } from 'node:path';
import { LonghaulError } from '../../core/errors.js';
import { dollars } from '../../core/text.js';
import type { Job, Schedule, ScheduleOptions, Schedules } from '../../index.js';
import { describeNote } from '../../render/notes.js';
import { EXIT } from '../exit-codes.js';
import { type BatchFlags, batchTermsOf, given, type LimitFlags, type ReadFlags } from '../flags.js';
import { withSession } from '../session.js';
import { readBatchJobs } from '../starting.js';
import { print, printJson, say } from '../terminal.js';
import { table } from '../views/table.js';

interface ScheduleFlags extends ReadFlags, BatchFlags {
  cron?: string;
  timeZone?: string;
  taskQueue?: string;
  json?: boolean;
}

export async function add(
  name: string,
  file: string,
  flags: ScheduleFlags & { cron: string },
): Promise<number> {
  const options = {
    ...optionsOf(flags),
    ...(await readBatchJobs(file, flags)),
    file,
    jobFile: flags.file,
    readWith: readWithOf(flags),
    cron: flags.cron,
  };
  if (flags.budget === undefined) say("There is no --budget, so only the jobs' own limits bound a night.");
  return withSchedules(async (schedules) => printOne(await schedules.add(name, options), flags));
}

export async function update(name: string, file: string | undefined, flags: ScheduleFlags): Promise<number> {
  const givenNow = readWithOf(flags);
  if (file === undefined && Object.keys(givenNow).length > 0)
    throw new LonghaulError(
      'Options such as --file, --model and --template shape the jobs, so give the batch file too.',
    );
  return withSchedules(async (schedules) => {
    const options = optionsOf(flags);
    if (file === undefined) {
      printOne(await schedules.update(name, options), flags);
      return;
    }
    const before: ReadFlags & { defaults?: Job } = await schedules.readWith(name);
    // One list of domains replaces the other.
    const lists = (givenNow.domains ?? givenNow.blockDomains) && {
      domains: undefined,
      blockDomains: undefined,
    };
    const readWith = { ...before, ...lists, ...givenNow };
    const jobs = await readBatchJobs(file, readWith, readWith.defaults);
    printOne(
      await schedules.update(name, { ...options, ...jobs, file, jobFile: readWith.file, readWith }),
      flags,
    );
  });
}

/** The flags that shape the jobs, and not the schedule. The type makes a new one fail the build until it is listed. */
function readWithOf(flags: ReadFlags): ReadFlags {
  const shaping: Record<Exclude<keyof ReadFlags, keyof LimitFlags | 'economy'>, unknown> = {
    file: flags.file && resolve(flags.file),
    model: flags.model,
    template: flags.template,
    key: flags.key,
    preview: flags.preview,
    attach: flags.attach,
    domains: flags.domains,
    blockDomains: flags.blockDomains,
    column: flags.column,
    minWords: flags.minWords,
    minSources: flags.minSources,
    check: flags.check,
    repair: flags.repair,
    deep: flags.deep,
    reviewPlan: flags.reviewPlan,
    tag: flags.tag,
  };
  return given(shaping as ReadFlags);
}

export function ls(flags: { json?: boolean }): Promise<number> {
  return withSchedules(async (schedules) => {
    const all = await schedules.list();
    if (flags.json) printJson(all);
    else if (all.length > 0) print(scheduleTable(all));
    else say('No schedules.');
    all.forEach(warnIfFilesChanged);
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
  const { cron, timeZone, taskQueue, since, maxAge } = flags;
  return {
    ...batchTermsOf(flags),
    cron,
    timeZone,
    taskQueue,
    since: since === false ? null : since,
    maxAge: maxAge === false ? null : maxAge,
  };
}

function warnIfFilesChanged({ name, file, changedFiles }: Schedule): void {
  if (file === null || changedFiles.length === 0) return;
  say(
    `warning: ${describeNote({ kind: 'schedule_files_changed', schedule: name, file, changed: changedFiles })}`,
  );
}

function printOne(schedule: Schedule, { json }: { json?: boolean }): void {
  if (json) printJson(schedule);
  else print(scheduleTable([schedule]));
}

function scheduleTable(schedules: Schedule[]): string {
  const rows = schedules.map(
    ({ name, cron, timeZone, jobs, budgetUsd, taskQueue, hasWorker, nextAt, paused, lastBatch, missed }) => [
      name,
      `${cron} ${timeZone}`,
      jobs,
      budgetUsd === null ? 'none' : dollars(budgetUsd),
      hasWorker ? taskQueue : `${taskQueue} (no worker)`,
      paused ? 'paused' : nextAt === null ? 'never' : localTime(nextAt, timeZone),
      lastBatch ?? '',
      missed ? `${missed.count}, last ${localTime(missed.last, timeZone)}` : '',
    ],
  );
  return table([['NAME', 'WHEN', 'JOBS', 'BUDGET', 'QUEUE', 'NEXT', 'LAST BATCH', 'MISSED'], ...rows]);
}

function localTime(time: string, timeZone: string): string {
  return new Date(time).toLocaleString('sv-SE', { timeZone }).slice(0, 16);
}
