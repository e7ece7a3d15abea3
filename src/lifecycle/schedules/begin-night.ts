import { join } from 'node:path';
import type { Buying } from '../../core/job/buying.js';
import type { BatchHeader } from '../../core/log/batch.js';
import { hasExecution } from '../../core/log/executions.js';
import type { MissedNights } from '../../core/log/schedule.js';
import type { Ref } from '../../core/protocol.js';
import { dateOf } from '../../jobs/freeze.js';
import type { Reader } from '../../queries/reader.js';
import { bringCorrections } from '../../series/corrections.js';
import { planSeries } from '../../series/plan.js';
import { requestOfNight } from '../../series/request.js';
import { Manifest, readTemplate } from '../../store/manifest.js';
import { dueTimeOf, folderOfNight, scheduleOf } from '../../store/nights.js';
import { scheduleLog, type ScheduleLog } from '../../store/schedules.js';
import { bringNights, joinSeries } from '../../store/series.js';
import type { Store } from '../../store/store.js';
import { settingsFrom } from '../batch-plan.js';
import { batchStart, beginExecution } from '../begin.js';
import { notInStore, wrongStore } from '../worker-checks.js';
import { lastNightOf, missedNights, unmetTimes } from './due-nights.js';
import { changedFiles } from './source-files.js';

/** Makes tonight's batch from its schedule's template, with its own date and output folder. Says what it will buy. */
export async function beginNight(
  reader: Reader,
  night: Ref & { schedule: string; taskQueue: string },
  worker: { storedWorkOnly: boolean; preview: boolean },
): Promise<Buying | undefined> {
  const { store } = reader;
  const { id, execution: token, taskQueue } = night;
  const log = await store.batch(id).sync();
  if (hasExecution(log.state, token)) return undefined;
  if (log.state.execution) throw notInStore(`The night ${id} has begun already, and runs only once.`);
  const { version: schedule = night.schedule, missed } = await admitNight(store, id, worker.storedWorkOnly);
  const template = await readTemplate(store, schedule);
  if (!template) throw wrongStore(`the schedule of ${id}`, store);
  const { fingerprint, title, jobs, tag, timeZone, out, workflowsUrl, preview = worker.preview } = template;

  // Each night gets a manifest of its own, so that it outlives any change to its schedule.
  const draft = await new Manifest(store, schedule, template.manifest).draft(jobs);
  const request = requestOfNight(template, draft.entries, taskQueue, scheduleOf(id));
  const { series } = request;
  await bringNights(store, series);
  await bringCorrections(store, log, request);
  const planned = await planSeries(reader, log, request);
  const changed = await changedFiles(template.sources);
  const header: BatchHeader = {
    type: 'batch',
    fingerprint,
    title,
    date: dateOf(new Date(), timeZone),
    jobs,
    tag,
    file: template.file,
    numbersRuns: !preview,
    missed,
    changedFiles: changed.length > 0 ? changed : undefined,
  };
  const settings = settingsFrom({ out: out && join(out, folderOfNight(id)) }, template);
  const start = batchStart(log, header, settings, { ...draft, ...planned });
  await joinSeries(store, series, id);
  await beginExecution(store, start, { token, taskQueue, workflowsUrl, preview }, () => !log.state.execution);
  return planned.buying;
}

/**
 * The template for a night that Temporal has started, and the nights that were missed before it. With
 * `storedWorkOnly`, the night must be one that the store's timetable has due, or that `schedule trigger` asked for.
 */
async function admitNight(
  store: Store,
  id: string,
  storedWorkOnly: boolean,
): Promise<{ version?: string; missed?: MissedNights }> {
  const name = scheduleOf(id);
  const log = name === undefined ? undefined : await scheduleLog(store, name).sync();
  const schedule = log?.state.current;
  const unmet = schedule && name ? unmetTimes(schedule, await lastNightOf(store, name)) : [];
  const isAskedFor = unmet.includes(dueTimeOf(id)) || (schedule && (await claimTrigger(log, id)));
  if (storedWorkOnly && !isAskedFor)
    throw notInStore(
      `No schedule has ${id} due. On this server, start a night with: longhaul schedule trigger`,
    );
  return { version: schedule?.version, missed: missedNights(unmet.filter((time) => time !== dueTimeOf(id))) };
}

/** Uses up the last `schedule trigger`, which allows one night. Says whether this night got it. */
async function claimTrigger(log: ScheduleLog, night: string): Promise<boolean> {
  await log.append(({ hasOpenTrigger }) => (hasOpenTrigger ? { type: 'trigger', night } : undefined));
  return log.state.trigger?.night === night;
}
