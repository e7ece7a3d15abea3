import { join } from 'node:path';
import { withRuns } from '../core/batch.js';
import { hasExecution } from '../core/executions.js';
import type { Ref } from '../core/protocol.js';
import { dateOf } from '../jobs/freeze.js';
import { Manifest, manifestNameOf, readTemplate } from '../store/manifest.js';
import type { Store } from '../store/store.js';
import { settingsFrom } from './batch-plan.js';
import { beginExecution } from './begin.js';
import { wrongStore } from './guards.js';

/** Makes tonight's batch from its schedule's template, with its own date and output folder. */
export async function beginNight(
  store: Store,
  night: Ref & { schedule: string; taskQueue: string },
): Promise<void> {
  const { id, execution: token, schedule, taskQueue } = night;
  const log = await store.batch(id).sync();
  if (hasExecution(log.state, token)) return;
  const template = await readTemplate(store, schedule);
  if (!template) throw wrongStore(`the schedule of ${id}`, store);
  const { fingerprint, title, jobs, tag, timeZone, out, workflowsUrl } = template;

  // Each night gets a manifest of its own, so that it outlives any change to its schedule.
  const draft = await new Manifest(store, schedule, template.manifest).draft(jobs);
  const manifest = { ...draft, entries: withRuns(id, fingerprint, draft.entries) };
  const header = {
    type: 'batch',
    fingerprint,
    title,
    date: dateOf(new Date(), timeZone),
    jobs,
    tag,
  } as const;
  const terms = {
    ...settingsFrom({ out: out && join(out, id.replaceAll(':', '-')) }, template),
    manifest: manifestNameOf(manifest.entries),
    resumed: false,
  };
  const isNew = (): boolean => !hasExecution(log.state, token);
  await beginExecution(
    store,
    { kind: 'batch', log, header, terms, manifest },
    { token, taskQueue, workflowsUrl },
    isNew,
  );
}
