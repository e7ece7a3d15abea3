/** The check of `doctor` that reads the store. */

import { isUnreadable } from '../core/errors.js';
import type { Finding } from '../core/finding.js';
import { plural } from '../core/text.js';
import { mapInOrder } from '../queries/reader.js';
import { auditsOf } from '../store/audits.js';
import { correctionsOf } from '../store/corrections.js';
import type { LogName } from '../store/paths.js';
import { damaged } from '../store/storage.js';
import type { BatchLog, RunLog, Store } from '../store/store.js';

const MOST_NAMED = 10;

/** Reads every record of every run and batch, the newest first, for as long as it is given. */
export async function findDamage(store: Store, withinMs: number): Promise<Finding[]> {
  const logs = await newestFirst(store);
  const deadline = Date.now() + withinMs;
  const problems = new Set<string>();
  let read = 0;
  const check = async ({ kind, id }: LogName): Promise<void> => {
    if (Date.now() >= deadline) return;
    read += 1;
    try {
      await (kind === 'run' ? readRun(store, store.run(id)) : readBatch(store, store.batch(id)));
    } catch (error) {
      if (!isUnreadable(error)) throw error;
      problems.add(error.message);
    }
  };
  await mapInOrder(logs, check);

  const finding = (status: Finding['status'], message: string): Finding => ({
    check: 'records',
    status,
    message,
  });
  const scope =
    read === logs.length
      ? `${plural(read, 'log')}.`
      : `the newest ${read} of ${plural(logs.length, 'log')}. To read them all: longhaul doctor --all`;
  if (problems.size === 0) return [finding('ok', `No damage in ${scope}`)];
  return [
    ...[...problems].slice(0, MOST_NAMED).map((problem) => finding('warn', problem)),
    finding('warn', `${plural(problems.size, 'file')} to restore from a backup, or to prune, in ${scope}`),
  ];
}

async function readRun(store: Store, log: RunLog): Promise<void> {
  const { id, conversation } = (await log.sync()).state;
  for (const { fileId } of conversation.files) {
    const key = store.fileKey(id, fileId);
    if (!(await store.storage.read(key))) throw damaged(store.storage, key, 'missing');
  }
}

async function readBatch(store: Store, log: BatchLog): Promise<void> {
  if (!(await log.sync()).state.execution) return;
  for await (const { run, reused } of store.jobsOf(log)) {
    const answer = store.run(run.id);
    if (reused && !(await answer.exists())) throw damaged(store.storage, answer.folder, 'missing');
  }
  await store.manifestOf(log).left();
  await auditsOf(store, log);
  await correctionsOf(store, log.state);
}

/** The index of days names only single runs and batches. The id of a job or a side run is its owner's, a dot, and more. */
async function newestFirst(store: Store): Promise<LogName[]> {
  const lastDays = new Map<string, number>();
  for (const day of await store.days.all())
    for (const { id } of await store.days.on(day)) lastDays.set(id, Date.parse(day));
  const lastDayOf = (id: string): number =>
    lastDays.get(id) ?? (id.includes('.') ? lastDayOf(id.slice(0, id.lastIndexOf('.'))) : 0);
  const names = (await store.allLogNames()).map((name) => ({ ...name, day: lastDayOf(name.id) }));
  return names.sort((a, b) => b.day - a.day);
}
