/** What is in a store. Ended runs are listed from their last record alone. */
import { LonghaulError, StoreError } from '../core/errors.js';
import { overviewOf } from '../core/outcome.js';
import type { Overview } from '../core/result.js';
import { batchOverview, batchResultOf, standings } from '../queries/batch.js';
import { mapInOrder } from '../queries/in-order.js';
import type { Store } from '../store/store.js';
import type { Context } from '../lifecycle/context.js';
import { apparentStatus } from '../lifecycle/liveness.js';

/** Newest first. A log that cannot be read is reported, and does not hide the others. */
export async function list(
  context: Context,
  filter: { status?: Overview['status'] } = {},
): Promise<Overview[]> {
  const { store, config } = context;
  const tolerant = (read: (context: Context, id: string) => Promise<Overview | undefined>) => (id: string) =>
    read(context, id).catch((error: unknown) => {
      if (!(error instanceof StoreError)) throw error;
      config.onNotice(`${id} is left out. ${error.message}`);
      return undefined;
    });
  const runs = await mapInOrder(await store.ids('runs'), tolerant(runOverview));
  const batches = await mapInOrder(await store.ids('batches'), tolerant(overviewOfBatch));
  return [...runs, ...batches]
    .filter(
      (overview): overview is Overview =>
        overview !== undefined && overview.status === (filter.status ?? overview.status),
    )
    .sort((a, b) => Date.parse(b.startedAt) - Date.parse(a.startedAt));
}

export async function kindOf(store: Store, id: string): Promise<'run' | 'batch' | undefined> {
  if (id === '') return undefined;
  return (await store.run(id).peek()) ? 'run' : (await store.batch(id).peek()) && 'batch';
}

export function notFound(store: Store, what: string): LonghaulError {
  return new LonghaulError(
    `There is no ${what} in the store at ${store.storage.location}. \`longhaul ls\` lists what is there.`,
  );
}

async function runOverview(context: Context, id: string): Promise<Overview | undefined> {
  const log = context.store.run(id);
  const last = await log.peek();
  if (!last || last.type === 'result') return last?.overview;
  const { state: run } = await log.sync();
  return run.result?.overview ?? overviewOf(run, { status: await apparentStatus(context, 'run', run) });
}

async function overviewOfBatch(context: Context, id: string): Promise<Overview | undefined> {
  const log = await context.store.batch(id).sync();
  const { state } = log;
  if (!state.execution) return undefined;
  if (state.result && state.result.overview.status !== 'incomplete') return state.result.overview;
  // The jobs of an incomplete batch may have been resumed or approved since.
  const status = state.result ? undefined : await apparentStatus(context, 'batch', state);
  return batchOverview(log, batchResultOf(log, await standings(context.store, log, 'interrupted')), status);
}
