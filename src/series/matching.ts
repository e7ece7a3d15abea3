/** Pairs a batch's rows with those of an earlier batch, wherever they have moved. */
import type { ManifestEntry } from '../core/log/batch.js';
import { groupBy } from '../core/mapping.js';
import { ownKeyOf, questionIdOf } from '../jobs/row-identity.js';

export interface Match<Entry extends ManifestEntry> {
  entry: Entry;
  /** The entry asked for the same research. Otherwise it has only the same key or the same question. */
  isAlike: boolean;
}

export interface Matches<Entry extends ManifestEntry> {
  /** By the position of the row. */
  pairs: Map<number, Match<Entry>>;
  /** The earlier entries that no row was paired with. */
  left: Entry[];
}

interface Pass {
  /** Rows with equal marks are paired. One without a mark waits for the next pass. */
  markOf(entry: ManifestEntry, tag: string | undefined): unknown[] | undefined;
  isAlike: boolean;
  /** Two rows that both have keys are told apart by them. */
  needsOneWithoutKey?: true;
}

const PASSES: Pass[] = [
  { markOf: (entry) => [entry.research, ownKeyOf(entry)], isAlike: true },
  { markOf: ({ research }) => [research], isAlike: true },
  {
    markOf: (entry, tag) => (ownKeyOf(entry) === undefined ? undefined : [tag, entry.key]),
    isAlike: false,
  },
  { markOf: (entry, tag) => [tag, questionIdOf(entry)], isAlike: false, needsOneWithoutKey: true },
];

/** Each earlier entry is used once, so equal rows stay apart. */
export function matchRows<Entry extends ManifestEntry>(
  rows: ManifestEntry[],
  earlier: Entry[],
  { crossesTags = false } = {},
): Matches<Entry> {
  const pairs = new Map<number, Match<Entry>>();
  const unpaired = new Set(earlier);
  for (const pass of PASSES) {
    if (pairs.size === rows.length) break;
    const markOf = (row: ManifestEntry): string | undefined => {
      const mark = pass.markOf(row, crossesTags ? undefined : row.job.tag);
      return mark && JSON.stringify(mark);
    };
    const queues = groupBy(unpaired, markOf);
    queues.delete(undefined);
    for (const [index, row] of rows.entries()) {
      const queue = pairs.has(index) ? undefined : queues.get(markOf(row));
      const needsKeyless = pass.needsOneWithoutKey && ownKeyOf(row) !== undefined;
      const place = queue?.findIndex((entry) => !needsKeyless || ownKeyOf(entry) === undefined) ?? -1;
      const [found] = queue && place >= 0 ? queue.splice(place, 1) : [];
      if (!found) continue;
      pairs.set(index, { entry: found, isAlike: pass.isAlike });
      unpaired.delete(found);
    }
  }
  return { pairs, left: [...unpaired] };
}
