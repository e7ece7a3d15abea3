/**
 * The schedules of 0.1.0 and 0.2.0. Those releases kept a schedule's queue, its pause and its current version in
 * Temporal alone, so such a schedule gets its log when it is first seen.
 */
import type { ScheduleDescription } from '@temporalio/client';
import type { ManifestEntry } from '../../core/log/batch.js';
import { FORMAT_VERSION } from '../../core/log/format.js';
import { DEFAULT_TASK_QUEUE } from '../../core/protocol.js';
import { readTemplate } from '../../store/manifest.js';
import { folderOf } from '../../store/paths.js';
import type { ScheduleLog } from '../../store/schedules.js';
import type { Store } from '../../store/store.js';
import { lastNightOf, unmetTimes } from './due-nights.js';
import { ScheduleRefusedError, saveSchedule, type ScheduleHost, versionOf } from './temporal-copy.js';

/** Begins the log from Temporal's copy. */
export async function adoptOlder(
  host: ScheduleHost,
  name: string,
  log: ScheduleLog,
  copy: ScheduleDescription,
): Promise<void> {
  const settings = {
    version: versionOf(copy),
    taskQueue: copy.action.taskQueue,
    paused: copy.state.paused,
    activeSince: (copy.info.lastUpdatedAt ?? copy.info.createdAt).toISOString(),
  };
  await saveSchedule(host, name, log, settings, 'update');
}

/** Puts back a schedule that Temporal lost before it had a log. It stays paused unless it had a night lately. */
export async function restoreOlder(
  host: ScheduleHost,
  name: string,
  log: ScheduleLog,
  taskQueue: string,
): Promise<void> {
  for (const { version, at } of await olderScheduleVersions(host.store, name)) {
    const settings = { version, taskQueue, paused: true, activeSince: at };
    // Those releases also kept the versions that Temporal refused.
    const record = await saveSchedule(host, name, log, settings, 'create').catch((error: unknown) => {
      if (!(error instanceof ScheduleRefusedError)) throw error;
    });
    if (!record) continue;
    const running = { ...record, paused: false };
    const hasLapsed = unmetTimes(running, await lastNightOf(host.store, name)).length > 1;
    if (!hasLapsed) await saveSchedule(host, name, log, running, 'update');
    const pause = `It has had no night lately, so it is paused: longhaul schedule unpause ${name}`;
    host.onNotice(
      `Temporal had lost the schedule ${name}, which an earlier release made. It has been put back, on the task queue "${taskQueue}". ${hasLapsed ? pause : ''}`.trim(),
    );
    return;
  }
}

export async function likelyQueueOf(store: Store, name: string): Promise<string> {
  return (await lastNightOf(store, name))?.taskQueue ?? DEFAULT_TASK_QUEUE;
}

/** 0.1.0 kept a schedule's jobs and not its options. What all the jobs share is kept, under the file's own settings. */
export function readWithOfOlder(entries: ManifestEntry[], say: (message: string) => void): object {
  const shared = (pick: (entry: ManifestEntry) => string | undefined): string | undefined => {
    const [value, ...others] = new Set(entries.map(pick));
    return others.length === 0 ? value : undefined;
  };
  const model = shared(({ job }) => job.model);
  const prompt = shared(({ job, vars }) => vars && job.prompt);
  const isPrivate = entries.every(({ job }) => job.preview === false);
  const kept = [model && `the model ${model}`, prompt && 'the template', isPrivate && '--no-preview'].filter(
    Boolean,
  );
  say(
    `This schedule was made by a release that did not keep its options. Kept from its jobs: ${kept.join(', ') || 'nothing'}. ` +
      'If it was added with --file, or with a --model or --template that overrode the batch file, repeat that once.',
  );
  const defaults = { ...(model && { model }), ...(prompt && { prompt }) };
  return { defaults, ...(isPrivate && { preview: false }) };
}

/** The schedule's stored templates, newest first. */
async function olderScheduleVersions(store: Store, name: string): Promise<{ version: string; at: string }[]> {
  const folder = folderOf('schedules', name);
  const versions = [];
  for (const element of await store.storage.list(folder)) {
    const version = `${folder}/${element}`;
    const template = await readTemplate(store, version);
    if (template && template.v < FORMAT_VERSION) versions.push({ version, at: template.at });
  }
  return versions.sort((a, b) => b.at.localeCompare(a.at));
}
