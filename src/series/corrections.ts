/** Corrections follow their table into another series: that of a file which was moved or copied. */
import type { BatchState } from '../core/log/batch.js';
import type { CellEdit } from '../core/log/review.js';
import { rowNameOf } from '../jobs/row-identity.js';
import { correctionsOf, correctionsOfSeries } from '../store/corrections.js';
import { batchesOf, type Series, seriesNameOf, seriesOf } from '../store/series.js';
import type { BatchLog, Store } from '../store/store.js';
import type { SeriesRequest } from './request.js';
import { rememberShared, sharedIn } from './shared-descriptions.js';

type Request = Pick<SeriesRequest, 'entries' | 'series' | 'reuse'>;

/** The series that keeps a batch's corrections. A batch that has begun stays in its own, whichever file carries it on. */
export function correctedSeriesOf({ state }: BatchLog, { series }: Request): Series {
  return state.execution ? seriesOf(state) : series;
}

/**
 * Readies the corrections of a batch that is about to begin. It notes which columns they must tell apart, and takes
 * those of the batch that `--reuse` names, and of one that the file has adopted just before.
 */
export async function bringCorrections(store: Store, own: BatchLog, request: Request): Promise<void> {
  const { reuse } = request;
  const series = correctedSeriesOf(own, request);
  const shared = sharedIn(request.entries);
  if (shared.length > 0) await rememberShared(await correctionsOfSeries(store, series), shared);
  if (reuse !== undefined) await copy(store, (await store.batch(reuse).sync()).state, series, request);
  if (own.state.execution) return;
  const newest = (await batchesOf(store, series).next()).value as BatchLog | undefined;
  if (newest && newest.state.plan.tag === series.tag) await copy(store, newest.state, series, request);
}

/** A row that has been edited in its new series stays as it is there. */
async function copy(store: Store, from: BatchState, to: Series, { entries }: Request): Promise<void> {
  if (seriesNameOf(seriesOf(from)) === seriesNameOf(to)) return;
  const { state: source } = await correctionsOf(store, from);
  if (source.all.length + source.shared.length === 0) return;
  const rows = [...new Map(entries.map(rowNameOf).map((name) => [name.key ?? name.subject, name])).values()];
  const log = await correctionsOfSeries(store, to);
  await rememberShared(log, source.shared);
  await log.append((stored) => {
    const edits: CellEdit[] = [];
    for (const row of rows.filter((each) => stored.ofRow(each).length === 0)) {
      for (const { column, value, was, asOf, confirmedAt } of source.inForce(row))
        if (!confirmedAt) edits.push({ row, column, value, was, asOf });
    }
    return edits.length > 0 ? { type: 'edits', batch: from.id, edits } : undefined;
  });
}
