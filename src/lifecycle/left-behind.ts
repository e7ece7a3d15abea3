/** What a new batch does about the batches of its series that have not ended. */
import type { RunState } from '../core/log/run-state.js';
import { readJobs } from '../queries/batch-jobs.js';
import { mapInOrder } from '../queries/reader.js';
import { isStaleNight } from '../series/carry-on.js';
import type { SeriesPlan } from '../series/plan.js';
import type { SeriesRequest } from '../series/request.js';
import { scheduleOf } from '../store/nights.js';
import type { BatchLog, Log, Store } from '../store/store.js';
import { cancel } from './cancel.js';
import type { Context } from './context.js';
import { awaitEnd } from './follow.js';

/**
 * A request in a Message Batch (an order) is billed even if nobody collects it. So the orders that the new batch does
 * not take over are cancelled and counted.
 *
 * Returns the jobs that must be cancelled later, because their Message Batch also holds orders that the new batch
 * needs.
 */
export async function settleUnended(
  context: Context,
  plan: SeriesPlan,
  request: SeriesRequest,
): Promise<string[]> {
  const later: string[] = [];
  const takenOver = new Set(plan.entries.flatMap(({ run }) => run?.id ?? []));
  for (const log of plan.unended) {
    const { id, plan: earlier } = log.state;
    if (plan.terms.unreadable?.some(({ batch }) => batch === id)) continue;
    const isSameCommand = earlier.fingerprint === request.series.fingerprint && scheduleOf(id) === undefined;
    if ((await context.liveStatus(log)) === 'running') {
      context.noteOnce(
        `${id} is still running, so both batches buy its unfinished jobs. To stop it: longhaul cancel ${id}`,
      );
    } else if (isSameCommand && (await isStaleNight(context, log, request))) {
      context.noteOnce(
        `${id} was interrupted too long ago to be tonight's. It is cancelled, and a new night begins.`,
      );
      await cancel(context, log);
    } else if (earlier.economy && earlier.owner) {
      later.push(...(await endOrders(context, log, takenOver)));
    }
  }
  return later;
}

/** Waits for the end of a run or a batch. A batch then counts the orders that it had left open, which have ended too. */
export async function awaitEndAndCollect(context: Context, log: Log): Promise<void> {
  await awaitEnd(context, log);
  const ids = log.kind === 'batch' && context.hasWorker ? (log.state.header?.leftBehind ?? []) : [];
  await mapInOrder(ids, async (id) => {
    const run = await context.store.run(id).sync();
    const isLeft =
      run.state.execution && !run.state.result && (await context.liveStatus(run)) === 'interrupted';
    if (isLeft) await cancel(context, run);
  });
}

async function endOrders(context: Context, log: BatchLog, takenOver: Set<string>): Promise<string[]> {
  const { store } = context;
  const jobs = await mapInOrder(readJobs(context, log), async ({ row: { id }, run, summary }) => ({
    id,
    orders: run && summary?.live === 'interrupted' ? await openOrdersOf(store, run) : [],
  }));
  const needed = new Set(jobs.flatMap(({ id, orders }) => (takenOver.has(id) ? orders : [])));
  const left = jobs.filter(({ id, orders }) => orders.length > 0 && !takenOver.has(id));
  if (left.length > 0)
    context.noteOnce(
      `${log.state.id} has orders open that this batch does not need. They are ended, and counted.`,
    );
  const later = await mapInOrder(left, async ({ id, orders }) => {
    if (orders.some((order) => needed.has(order))) return [id];
    await cancel(context, store.run(id));
    return [];
  });
  return later.flat();
}

/** Names the Message Batches that the job and its side runs wait on. */
async function openOrdersOf(store: Store, run: RunState): Promise<string[]> {
  const sides = await mapInOrder(run.sideRuns.all, ({ id }) => store.readRunIfIntact(id));
  return [run, ...sides].flatMap((each) => {
    const order = each?.conversation.openMessageBatch;
    return order?.pack ?? order?.messageBatchId ?? [];
  });
}
