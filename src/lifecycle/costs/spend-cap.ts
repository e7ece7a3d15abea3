/** Sets or removes a monthly cap. */
import { z } from 'zod';
import { LonghaulError } from '../../core/errors.js';
import { thisMonth } from '../../core/log/spend-cap.js';
import { toMicros } from '../../core/usage.js';
import { checkJob } from '../../jobs/schema.js';
import { spendSince } from '../../queries/spend.js';
import { readSpendCaps, type SpendCap } from '../../queries/spend-caps.js';
import type { Context } from '../context.js';

export interface SpendCapOptions {
  /** Cap only the work with this tag. @default all work in the store */
  tag?: string;
}

const MOST_USD = 1e9;

export async function setSpendCap(
  context: Context,
  usd: number | null,
  options: SpendCapOptions,
): Promise<SpendCap[]> {
  if (!z.number().min(0).max(MOST_USD).nullable().safeParse(usd).success)
    throw new LonghaulError('The cap must be a number of dollars from 0 to a billion, or none.');
  const { tag = null } = checkJob({ prompt: 'Any', tag: options.tag });
  const micros = usd === null ? null : toMicros(usd);
  const { spendCaps } = context.store;
  const { state } = await spendCaps.settings.sync();
  if (!state.countsThisMonth && micros !== null) await countUncapped(context);
  await spendCaps.settings.append((caps) =>
    (caps.micros.get(tag) ?? null) === micros ? undefined : { type: 'cap', tag, micros },
  );
  return readSpendCaps(context);
}

/** Nothing is counted before a month's first cap, so what it bought until then is read from the runs, once. */
async function countUncapped({ store, config }: Context): Promise<void> {
  const since = Date.parse(thisMonth());
  const rows = await spendSince(store, { by: 'tag', since }, config.onNotice);
  const charges = rows.map(({ key, costUsd }) => ({ tag: key, micros: toMicros(costUsd) }));
  await store.spendCaps.append(() => ({ type: 'uncapped', charges }));
}
