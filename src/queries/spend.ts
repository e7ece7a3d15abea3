/** What the jobs in a store have cost, by their summaries. */
import type { Summary } from '../core/log/records.js';
import { toUsd } from '../core/usage.js';
import { ignoreUnreadable, LonghaulError } from '../core/errors.js';
import { durationMs } from '../jobs/duration.js';
import { dateOf } from '../jobs/freeze.js';
import type { LogName } from '../store/paths.js';
import type { Store } from '../store/store.js';
import { problemWith, type Reader, streamInOrder } from './reader.js';
import { readSummary } from './summary.js';

const GROUPINGS = ['tag', 'model', 'day'] as const;

export interface SpendOptions {
  /** @default 'tag' */
  by?: (typeof GROUPINGS)[number];
  /** Only what was bought within this time, such as `30d`. */
  within?: string;
}

export interface SpendRow {
  /** The tag, the model, or the day as YYYY-MM-DD in this machine's time zone. Null for work without a tag. */
  key: string | null;
  /** The runs that bought anything under this key. A side run counts as the run that it serves. */
  runs: number;
  costUsd: number;
}

/** Days are listed in order, and anything else by cost. `warn` hears of each log that cannot be read. */
export async function spend(
  store: Store,
  { by = 'tag', within }: SpendOptions,
  warn: (message: string) => void,
): Promise<SpendRow[]> {
  if (!GROUPINGS.includes(by)) throw new LonghaulError(`"by" must be one of ${GROUPINGS.join(', ')}.`);
  const since = within === undefined ? -Infinity : Date.now() - durationMs(within, 'within');
  return spendSince(store, { by, since }, warn);
}

/** `since` is in epoch milliseconds. */
export async function spendSince(
  store: Store,
  { by, since }: { by: (typeof GROUPINGS)[number]; since: number },
  warn: (message: string) => void,
): Promise<SpendRow[]> {
  // Whether a run is live changes nothing of what it has bought.
  const reader: Reader = { store, liveStatus: () => Promise.resolve('interrupted') };
  const read = (id: string): Promise<Summary | undefined> => {
    const log = store.run(id);
    return readSummary(reader, log).catch((error: unknown) => {
      warn(`The cost of ${id} is not counted. ${problemWith(log, error)}`);
      return undefined;
    });
  };

  const sums = new Map<string | null, { runs: Set<string>; micros: number }>();
  for await (const summary of streamInOrder(await runsSince(store, since), read)) {
    // A side run is part of its parent's summary.
    if (!summary || summary.overview.task !== undefined) continue;
    const { id, tag = null } = summary.overview;
    for (const { at, model, micros } of summary.spending.purchases.filter(
      ({ at }) => Date.parse(at) >= since,
    )) {
      const key = { day: dateOf(new Date(at)), model, tag }[by];
      const { runs = new Set<string>(), micros: before = 0 } = sums.get(key) ?? {};
      sums.set(key, { runs: runs.add(id), micros: before + micros });
    }
  }
  return [...sums]
    .map(([key, { runs, micros }]) => ({ key, runs: runs.size, costUsd: toUsd(micros) }))
    .sort((a, b) => (by === 'day' ? 0 : b.costUsd - a.costUsd) || (a.key ?? '').localeCompare(b.key ?? ''));
}

/** The ids of all runs that bought anything since then, and perhaps of others. */
async function runsSince(store: Store, since: number): Promise<Iterable<string>> {
  const names = since > 0 ? await store.days.since(new Date(since)) : undefined;
  const ids = names && (await runsIn(store, names).catch(ignoreUnreadable));
  return ids ?? store.ids('runs');
}

/** These runs, and the jobs of these batches. Undefined if a batch was pruned, since it can have left runs behind. */
async function runsIn(store: Store, names: LogName[]): Promise<Set<string> | undefined> {
  const ids = new Set(names.filter(({ kind }) => kind === 'run').map(({ id }) => id));
  for (const { id } of names.filter(({ kind }) => kind === 'batch')) {
    const batch = await store.begunBatch(id);
    if (!batch) return undefined;
    for await (const { run } of store.jobsOf(batch)) ids.add(run.id);
  }
  return ids;
}
