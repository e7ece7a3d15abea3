/** What `--since` compares each row with. */
import type { Baseline, LeftJob } from '../core/job/changes.js';
import type { ManifestEntry } from '../core/log/batch.js';
import type { BatchLog } from '../store/store.js';
import type { Finder } from './finder.js';
import { isYounger, LAST, type SeriesRequest } from './request.js';

export type RowComparison = Pick<ManifestEntry, 'baseline' | 'change'>;

export interface BatchComparison {
  /** Null if there is no earlier batch, and undefined if nothing is compared. */
  since: string | null | undefined;
  left: LeftJob[];
  rows: RowComparison[];
}

/** A batch that has baselines keeps them, unless the command names another batch. */
export function keepsBaselines({ state }: BatchLog, { since }: SeriesRequest): boolean {
  const had = state.execution?.since;
  return had !== undefined && [undefined, LAST, had].includes(since);
}

export async function findBaselines(
  finder: Finder,
  own: BatchLog,
  request: SeriesRequest,
): Promise<BatchComparison> {
  const { since } = request;
  if (since === undefined) return { since, left: [], rows: [] };
  const { rows, before } = await (since === LAST
    ? finder.find(batchesBefore(finder, own, request))
    : finder.findIn(since));
  const mayBeLost = finder.unreadable.length > 0;
  return {
    since: before?.id ?? null,
    left: before?.left ?? [],
    rows: rows.map(({ answer, damaged }) => {
      const baseline = answer ?? damaged;
      if (baseline) return { baseline: baselineFrom(baseline) };
      return mayBeLost ? { change: 'unknown' } : {};
    }),
  };
}

/** The batches that `--since last` can mean, newest first. */
export async function* batchesBefore(
  finder: Finder,
  { state: own }: BatchLog,
  { series, maxAgeMs }: SeriesRequest,
): AsyncGenerator<BatchLog> {
  const trials: BatchLog[] = [];
  let hasFound = false;
  for await (const log of finder.batchesOf(series, maxAgeMs)) {
    const { plan, result } = log.state;
    if (own.header && plan.at >= own.header.at) continue;
    // Nobody has been told what an interrupted night found, so the next batch takes its place.
    if (!hasFound && !result && plan.since !== undefined && isYounger(plan.at, maxAgeMs)) continue;
    if (plan.first !== undefined && plan.since === undefined) {
      trials.push(log);
    } else {
      hasFound = true;
      yield log;
    }
  }
  // A trial of the first rows counts only where there is nothing else.
  if (!hasFound) yield* trials;
}

function baselineFrom({ id, fingerprint, batch, since }: Baseline): Baseline {
  return { id, fingerprint, batch, since };
}
