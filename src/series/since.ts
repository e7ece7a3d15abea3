/** What `--since` means for a command, which is recognised without it. */
import { sharedTag } from '../core/log/batch.js';
import { LonghaulError } from '../core/errors.js';
import { readBatch } from '../queries/batch-summary.js';
import { load, notFound } from '../queries/reader.js';
import type { BatchLog, Store } from '../store/store.js';
import { type Baselines, withBaselines } from './baselines.js';
import type { BatchPlan } from '../lifecycle/batch-plan.js';
import { type Command, knownId } from '../lifecycle/choose-id.js';
import type { Context } from '../lifecycle/context.js';
import { batchesOfFile, type ReuseOptions } from './reuse.js';

export const LAST = 'last';

export interface SinceOptions extends ReuseOptions {
  /** Research each job afresh, and compare it with its answer in this batch. `last` is the newest earlier one of `file`. */
  since?: string;
}

/**
 * A batch is never its own baseline. If the only batch that `since` can mean is the one that the command would carry
 * on, the command starts a new one. It refuses a bad `since` before anything is stored.
 */
export async function needsNewBatch(
  context: Context,
  plan: BatchPlan,
  command: Command,
  options: SinceOptions,
): Promise<boolean> {
  const { since, id, file } = options;
  if (since === undefined) return false;
  if (since === LAST && file === undefined)
    throw new LonghaulError('"since: last" needs "file", the path that the earlier batch was read from.');
  if (since !== LAST) await batchToCompareWith(context.store, since);
  if (since === id) throw new LonghaulError(`${id} cannot be compared with itself. Give a new id, or none.`);
  const known = id === undefined ? await knownId(context, command, options) : undefined;
  if (known === undefined) return false;

  const own = await load(context.store.batch(known));
  if (since === known && !own.state.result)
    throw new LonghaulError(`${known} has not ended. Finish it first: longhaul resume ${known}`);
  if (since !== LAST) return since === known;
  if (!own.state.result || own.state.plan.since !== undefined) return false;
  return !(await lastBatch(context, plan, own, options)) && !(await readBatch(context, own)).nextStep;
}

/** A batch that has baselines keeps them, unless the command names another batch. */
export async function findBaselines(
  context: Context,
  plan: BatchPlan,
  own: BatchLog,
  options: SinceOptions,
): Promise<Baselines> {
  const { store, config } = context;
  const { since } = options;
  const had = own.state.execution?.since;
  if (had !== undefined && [undefined, LAST, had].includes(since)) {
    const { entries, left } = await store.manifestOf(own).draft(plan.entries.length);
    return {
      since: had,
      entries: plan.entries.map((entry, index) => ({ ...entry, baseline: entries[index]?.baseline })),
      left,
    };
  }
  if (since === undefined) return { since, entries: plan.entries };

  const earlier = await (since === LAST
    ? lastBatch(context, plan, own, options)
    : batchToCompareWith(store, since));
  if (!earlier)
    config.onNotice('There is no earlier batch of this file to compare with, so every job is new.');
  else if (!own.state.execution) config.onNotice(`Comparing with ${earlier.state.id}.`);
  else
    config.onNotice(
      `Comparing the answers that ${own.state.id} has with ${earlier.state.id}. To research them again, add --again.`,
    );
  return withBaselines(store, plan.entries, earlier, { withinTags: since === LAST });
}

export async function batchToCompareWith(store: Store, id: string): Promise<BatchLog> {
  const log = await store.find(id);
  if (log?.kind !== 'batch' || !(await load(log)).state.execution)
    throw notFound(store, `batch ${id} to compare with`);
  return log;
}

async function lastBatch(
  context: Context,
  { entries }: BatchPlan,
  { state: own }: BatchLog,
  options: SinceOptions,
): Promise<BatchLog | undefined> {
  const tag = sharedTag(entries);
  let trial: BatchLog | undefined;
  for await (const log of batchesOfFile(context, options)) {
    const { id, plan } = log.state;
    if (id === own.id || plan.tag !== tag || (own.header && plan.at >= own.header.at)) continue;
    // A trial of the first rows has no answer for the others, unless it carries their baselines.
    if (plan.first === undefined || plan.since !== undefined) return log;
    trial ??= log;
  }
  return trial;
}
