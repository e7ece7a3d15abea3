/** What the runs in a store have cost. Each response is in one run's log, so adding those up counts it once. */
import { isLost } from '../core/conversation/lost-attempts.js';
import type { RunState } from '../core/log/run-state.js';
import { toUsd } from '../core/usage.js';
import { LonghaulError } from '../core/errors.js';
import { durationMs } from '../jobs/duration.js';
import { dateOf } from '../jobs/freeze.js';
import type { Store } from '../store/store.js';
import { problemWith, streamInOrder } from './reader.js';

export const GROUPINGS = ['tag', 'model', 'day'] as const;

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

interface Purchase {
  at: string;
  micros: number;
}

/** Days are listed in order, and anything else by cost. `warn` hears of each log that cannot be read. */
export async function spend(
  store: Store,
  { by = 'tag', within }: SpendOptions,
  warn: (message: string) => void,
): Promise<SpendRow[]> {
  if (!GROUPINGS.includes(by)) throw new LonghaulError(`"by" must be one of ${GROUPINGS.join(', ')}.`);
  const since = within === undefined ? -Infinity : Date.now() - durationMs(within, 'within');
  const read = async (id: string): Promise<RunState | undefined> => {
    const log = store.run(id);
    try {
      // A log whose last record is too old need not be read.
      const last = within === undefined ? undefined : await log.peek();
      return last && Date.parse(last.at) < since ? undefined : (await log.sync()).state;
    } catch (error) {
      warn(`The cost of ${id} is not counted. ${problemWith(log, error)}`);
      return undefined;
    }
  };

  const sums = new Map<string | null, { runs: Set<string>; micros: number }>();
  for await (const run of streamInOrder(await store.ids('runs'), read)) {
    if (!run?.header) continue;
    const { job, parent } = run.header;
    for (const { at, micros } of purchasesOf(run).filter(({ at }) => Date.parse(at) >= since)) {
      const key = by === 'day' ? dateOf(new Date(at)) : by === 'model' ? job.params.model : (job.tag ?? null);
      const { runs = new Set<string>(), micros: before = 0 } = sums.get(key) ?? {};
      sums.set(key, { runs: runs.add(parent?.task ? parent.id : run.id), micros: before + micros });
    }
  }
  return [...sums]
    .map(([key, { runs, micros }]) => ({ key, runs: runs.size, costUsd: toUsd(micros) }))
    .sort((a, b) => (by === 'day' ? 0 : b.costUsd - a.costUsd) || (a.key ?? '').localeCompare(b.key ?? ''));
}

/** As in a result's `costUsd`: every segment, and what lost attempts had reported. */
function purchasesOf({ conversation: { segments, unstored } }: RunState): Purchase[] {
  const lost = [...unstored.values()].filter(isLost);
  return [...segments, ...lost].flatMap(({ at, bill }) => (bill ? { at, micros: bill.micros } : []));
}
