import { join } from 'node:path';
import { type ScheduleTemplate, withRuns } from '../core/log/batch.js';
import { isUnreadable } from '../core/errors.js';
import { hasExecution } from '../core/log/executions.js';
import type { Ref } from '../core/protocol.js';
import { dateOf } from '../jobs/freeze.js';
import { Manifest, manifestNameOf, readTemplate } from '../store/manifest.js';
import { folderOfNight, nightsOf, scheduleOf } from '../store/nights.js';
import type { BatchLog, Store } from '../store/store.js';
import { withBaselines } from '../series/baselines.js';
import { settingsFrom } from './batch-plan.js';
import { beginExecution } from './begin.js';
import { admitNight } from './due-nights.js';
import { notInStore, wrongStore } from './guards.js';
import { LAST } from '../series/since.js';

/** Makes tonight's batch from its schedule's template, with its own date and output folder. */
export async function beginNight(
  store: Store,
  night: Ref & { schedule: string; taskQueue: string },
  worker: { storedWorkOnly: boolean; preview: boolean },
): Promise<void> {
  const { id, execution: token, taskQueue } = night;
  const log = await store.batch(id).sync();
  if (hasExecution(log.state, token)) return;
  if (log.state.execution) throw notInStore(`The night ${id} has begun already, and runs only once.`);
  const { version: schedule = night.schedule, missed } = await admitNight(store, id, worker.storedWorkOnly);
  const template = await readTemplate(store, schedule);
  if (!template) throw wrongStore(`the schedule of ${id}`, store);
  const { fingerprint, title, jobs, tag, timeZone, out, workflowsUrl, preview = worker.preview } = template;
  const numbersRuns = !preview;

  // Each night gets a manifest of its own, so that it outlives any change to its schedule.
  const draft = await new Manifest(store, schedule, template.manifest).draft(jobs);
  const withinTags = template.since === LAST;
  const { since, entries, left } =
    template.since === undefined
      ? draft
      : await withBaselines(store, draft.entries, await batchBefore(store, night, template), { withinTags });
  const manifest = { ...draft, since, left, entries: withRuns(id, fingerprint, entries, { numbersRuns }) };
  const header = {
    type: 'batch',
    fingerprint,
    title,
    date: dateOf(new Date(), timeZone),
    jobs,
    tag,
    numbersRuns,
    missed,
  } as const;
  const terms = {
    ...settingsFrom({ out: out && join(out, folderOfNight(id)) }, template),
    manifest: manifestNameOf(manifest.entries, since),
    resumed: false,
    since,
  };
  const isNew = (): boolean => !log.state.execution;
  await beginExecution(
    store,
    { kind: 'batch', log, header, terms, manifest },
    { token, taskQueue, workflowsUrl, preview },
    isNew,
  );
}

/** What tonight is compared with. A night that cannot be read is passed over, and never stops the next one. */
async function batchBefore(
  store: Store,
  night: { id: string; taskQueue: string },
  { since = LAST, tag }: ScheduleTemplate,
): Promise<BatchLog | undefined> {
  const ids =
    since === LAST ? (await nightsOf(store, scheduleOf(night.id))).filter((id) => id < night.id) : [since];
  for (const id of ids) {
    const log = store.batch(id);
    try {
      const [first] = (await log.sync()).state.executions;
      if (!first || (since === LAST && (log.state.plan.tag !== tag || first.taskQueue !== night.taskQueue)))
        continue;
      await store.manifestOf(log).draft(log.state.plan.jobs);
      return log;
    } catch (error) {
      if (!isUnreadable(error)) throw error;
    }
  }
  return undefined;
}
