/** What a new batch does about the batches of its series that have not ended. */
import type { RunState } from '../core/log/run-state.js';
import { readJobs } from '../queries/batch-jobs.js';
import { mapInOrder } from '../queries/reader.js';
import { isStaleNight } from '../series/carry-on.js';
import type { SeriesPlan } from '../series/plan.js';
import type { SeriesRequest } from '../series/request.js';
import { scheduleOf } from '../store/nights.js';
import type { BatchLog, Store } from '../store/store.js';
import { cancel } from './cancel.js';
import type { Context } from './context.js';

/** An order that nobody collects is billed all the same, so those that the new batch does not take over are ended. */
export async function settleUnended(
  context: Context,
  plan: SeriesPlan,
  request: SeriesRequest,
): Promise<void> {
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
      await endOrders(context, log, takenOver);
    }
  }
}

async function endOrders(context: Context, log: BatchLog, takenOver: Set<string>): Promise<void> {
  const { store } = context;
  await mapInOrder(readJobs(context, log), async ({ run, summary }) => {
    if (!run || summary?.live !== 'interrupted' || takenOver.has(run.id) || !(await hasOpenOrder(store, run)))
      return;
    context.noteOnce(
      `${log.state.id} has orders open that this batch does not need. They are ended, and counted.`,
    );
    await cancel(context, store.run(run.id));
  });
}

async function hasOpenOrder(store: Store, run: RunState): Promise<boolean> {
  const sides = await mapInOrder(run.sideRuns.all, async ({ id }) => (await store.run(id).sync()).state);
  return [run, ...sides].some(({ conversation }) => conversation.openMessageBatch);
}
