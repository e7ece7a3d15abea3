import { join } from 'node:path';
import type { Buying } from '../../core/job/buying.js';
import type { BatchHeader } from '../../core/log/batch.js';
import { hasExecution } from '../../core/log/executions.js';
import type { Ref } from '../../core/protocol.js';
import { dateOf } from '../../jobs/freeze.js';
import { storedResearchIdOf } from '../../jobs/row-identity.js';
import type { Reader } from '../../queries/reader.js';
import { planSeries } from '../../series/plan.js';
import { Manifest, readTemplate } from '../../store/manifest.js';
import { folderOfNight, scheduleOf } from '../../store/nights.js';
import { bringNights, joinSeries } from '../../store/series.js';
import { settingsFrom } from '../batch-plan.js';
import { batchStart, beginExecution } from '../begin.js';
import { admitNight } from './due-nights.js';
import { notInStore, wrongStore } from '../guards.js';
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
  const { file, since, maxAgeMs } = template;

  // Each night gets a manifest of its own, so that it outlives any change to its schedule.
  const draft = await new Manifest(store, schedule, template.manifest).draft(jobs);
  // A template of format 1 or 2 does not say what stands for a row's research.
  const entries = draft.entries.map((entry) => ({
    ...entry,
    research: storedResearchIdOf(entry, undefined),
  }));
  const series = { file, schedule: scheduleOf(id), fingerprint, tag, taskQueue };
  await bringNights(store, series);
  // Without a max age, each night buys everything, however often the schedule runs.
  const planned = await planSeries(reader, log, {
    entries,
    series,
    since,
    maxAgeMs,
    again: maxAgeMs === undefined,
  });
  const changed = await changedFiles(template.sources);
  const header: BatchHeader = {
    type: 'batch',
    fingerprint,
    title,
    date: dateOf(new Date(), timeZone),
    jobs,
    tag,
    file,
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
