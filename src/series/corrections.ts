/** Corrections follow their table into another series: that of a file which was moved, copied or given another tag. */
import { ignoreUnreadable } from '../core/errors.js';
import { type ManifestEntry, sharedTag } from '../core/log/batch.js';
import { rowNameOf } from '../jobs/row-identity.js';
import { correctionsOf, correctionsOfSeries, type StoredEdit } from '../store/corrections.js';
import { batchesOf, type Series, seriesNameOf, seriesOf } from '../store/series.js';
import type { BatchLog, Store } from '../store/store.js';
import { matchRows } from './matching.js';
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
  if (reuse !== undefined) await copy(store, await store.batch(reuse).sync(), series, request);
  if (own.state.execution) return;
  const newest = (await batchesOf(store, series).next()).value as BatchLog | undefined;
  if (newest && newest.state.plan.tag === series.tag) await copy(store, newest, series, request);
}

/**
 * A row that has been edited in its new series stays as it is there. Corrections of rows that the file lacks come too,
 * so that they are reported like those of any removed row, and apply when the row is back.
 */
async function copy(store: Store, from: BatchLog, to: Series, { entries }: Request): Promise<void> {
  if (seriesNameOf(seriesOf(from.state)) === seriesNameOf(to)) return;
  const { state: source } = await correctionsOf(store, from.state);
  if (source.all.length + source.shared.length === 0) return;
  const ofRows = await correctionsForRows(store, from, entries);
  const placed = new Set(ofRows.map(({ number }) => number));
  const others = source.allInForce().filter(({ number, confirmedAt }) => !confirmedAt && !placed.has(number));
  const log = await correctionsOfSeries(store, to);
  await rememberShared(log, source.shared);
  await log.append((stored) => {
    const edits = [...ofRows, ...others]
      .filter(({ row }) => stored.ofRow(row).length === 0)
      .map(({ row, column, value, was, asOf }) => ({ row, column, value, was, asOf }));
    return edits.length > 0 ? { type: 'edits', batch: from.state.id, edits } : undefined;
  });
}

/** The unconfirmed corrections that the series of `from` has for these rows, each under its row's present name. */
export async function correctionsForRows(
  store: Store,
  from: BatchLog,
  entries: ManifestEntry[],
): Promise<StoredEdit[]> {
  const { state: source } = await correctionsOf(store, from.state);
  if (source.all.length === 0) return [];
  // The name of a row without a key includes its tag, so it is looked up under the tag that it had.
  const { plan } = from.state;
  const isRetagged = plan.tag !== sharedTag(entries);
  const earlier = isRetagged ? await store.allJobsOf(from).catch(ignoreUnreadable) : undefined;
  const { pairs } = matchRows(entries, earlier ?? [], { crossesTags: true });
  const byRow = entries.map((entry, index) => {
    const { tag } = pairs.get(index)?.entry.job ?? (isRetagged ? plan : entry.job);
    const row = rowNameOf(entry);
    const edits = source.inForce(rowNameOf({ ...entry, job: { ...entry.job, tag } }));
    return [row.key ?? row.subject, edits.map((edit) => ({ ...edit, row }))] as const;
  });
  return [...new Map(byRow).values()].flat().filter(({ confirmedAt }) => !confirmedAt);
}
