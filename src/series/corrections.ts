/** Corrections follow their answers into another series, as when a file has moved and `--reuse` names its old batch. */
import type { ManifestEntry } from '../core/log/batch.js';
import type { CellEdit } from '../core/log/review.js';
import { rowNameOf } from '../jobs/row-identity.js';
import { correctionsOf, correctionsOfSeries } from '../store/corrections.js';
import type { Store } from '../store/store.js';
import type { SeriesRequest } from './request.js';

/** A row that has been edited in its own series stays as it is there. */
export async function bringCorrections(
  store: Store,
  { reuse, series }: SeriesRequest,
  entries: ManifestEntry[],
): Promise<void> {
  if (reuse === undefined) return;
  const source = await correctionsOf(store, (await store.batch(reuse).sync()).state);
  if (source.length === 0) return;
  const names = entries.filter(({ reused }) => reused).map(rowNameOf);
  const rows = [...new Map(names.map((name) => [name.key ?? name.subject, name])).values()];
  const own = await correctionsOfSeries(store, series);
  await own.append((stored) => {
    const edits: CellEdit[] = [];
    for (const row of rows.filter((each) => stored.ofRow(each).length === 0)) {
      for (const { column, isByName, value, was, asOf, confirmedAt } of source.state.inForce(row))
        if (!confirmedAt) edits.push({ row, column, isByName, value, was, asOf });
    }
    return edits.length > 0 ? { type: 'edits', batch: reuse, edits } : undefined;
  });
}
