/** The only code that deletes a run. */
import { list } from '../client/inventory.js';
import { LonghaulError } from '../core/errors.js';
import type { Executed, Stamped } from '../core/executions.js';
import type { Overview } from '../core/result.js';
import { durationMs } from '../jobs/duration.js';
import { standings } from '../queries/batch.js';
import { commandLog } from '../store/commands.js';
import type { Context } from './context.js';

export interface PruneOptions {
  /** How long ago it must have ended, such as `30d`. */
  olderThan: string;
  dryRun?: boolean;
}

interface Prunable {
  folder: string;
  state: Executed & { result: Stamped<{ overview: Overview }> | undefined };
}

/** Removes whole finished runs and batches, and returns them. What is live or waits for approval stays. */
export async function prune(
  context: Context,
  { olderThan, dryRun = false }: PruneOptions,
): Promise<Overview[]> {
  const { store } = context;
  if (/\d\s*m\b/i.test(olderThan)) {
    throw new LonghaulError(
      '"m" could mean minutes or months. Write minutes as 30min, and months as days, such as 180d.',
    );
  }
  const cutoff = Date.now() - durationMs(olderThan, 'The age');
  const isOld = ({ state: { result } }: Prunable): boolean =>
    result !== undefined && result.overview.status !== 'needs_approval' && Date.parse(result.at) <= cutoff;

  const pruned: Overview[] = [];
  for (const overview of await list(context)) {
    if (overview.batch !== null || Date.parse(overview.startedAt) > cutoff) continue;
    // Each is read again just before it goes, in case it has been resumed since the listing.
    const log: Prunable = await store[overview.kind](overview.id).sync();
    const jobs =
      isOld(log) && overview.kind === 'batch' ? await foldersOfJobs(context, overview.id, isOld) : [];
    if (!isOld(log) || !jobs) continue;
    pruned.push(overview);
    if (dryRun) continue;
    const commands = await commandLog(store, log.state.header?.fingerprint ?? '').sync();
    if (commands.state.id === overview.id) await store.storage.remove(commands.folder);
    for (const folder of [...jobs, log.folder]) await store.storage.remove(folder);
  }
  return pruned;
}

/** Undefined if any job keeps the batch. */
async function foldersOfJobs(
  { store }: Context,
  id: string,
  isOld: (log: Prunable) => boolean,
): Promise<string[] | undefined> {
  const folders: string[] = [];
  for (const job of await standings(store, await store.batch(id).sync(), 'interrupted')) {
    if (job.status === 'not_started') continue;
    const log = await store.run(job.id).sync();
    if (!isOld(log)) return undefined;
    folders.push(log.folder);
  }
  return folders;
}
