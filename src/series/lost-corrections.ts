/** Notes on corrections that an edit of the file puts out of use. Each is reported once, and not every night. */
import { ignoreUnreadable } from '../core/errors.js';
import { columnsOf, isSameText } from '../core/job/columns.js';
import { correctionsFor } from '../core/job/corrections.js';
import type { BatchNote } from '../core/job/notes.js';
import type { ManifestEntry } from '../core/log/batch.js';
import { groupBy } from '../core/mapping.js';
import { rowNameOf } from '../jobs/row-identity.js';
import type { Edits, StoredEdit } from '../store/corrections.js';
import { batchesOf } from '../store/series.js';
import type { Store } from '../store/store.js';
import { correctionsForRows } from './corrections.js';
import type { SeriesRequest } from './request.js';

type Fate = 'in_use' | 'corrected_column_changed' | 'corrected_column_gone';

/** `before` is the batch before. It has reported what it left out for the same reason. */
export async function notesOfLostCorrections(
  store: Store,
  edits: Edits,
  entries: ManifestEntry[],
  before: string | undefined,
): Promise<BatchNote[]> {
  const open = edits.allInForce().filter(({ confirmedAt }) => !confirmedAt);
  if (open.length === 0) return [];
  const fates = fatesIn(entries, edits);
  const unused = open.filter((edit) => fates.get(edit) !== 'in_use');
  if (unused.length === 0 || before === undefined) return notesOf(unused, fates);
  const log = await store.batch(before).sync();
  const earlier = fatesIn(await store.allJobsOf(log), edits);
  const isNews = (edit: StoredEdit): boolean =>
    fates.get(edit) !== earlier.get(edit) || edit.at > log.state.plan.at;
  return notesOf(unused.filter(isNews), fates);
}

/**
 * Corrections belong to a file and a tag. If the file was last run under another tag, this names those that were made
 * there since the batch `before`. `--reuse` brings them along.
 */
export async function notesOfOtherTag(
  store: Store,
  edits: Edits,
  { series, entries, reuse }: SeriesRequest,
  { own, before }: { own: string; before: string | undefined },
): Promise<BatchNote[]> {
  for await (const last of batchesOf(store, series)) {
    const { id, plan } = last.state;
    if (id === own) continue;
    if (series.file === undefined || plan.tag === series.tag || id === reuse) break;
    const since = before === undefined ? '' : (await store.batch(before).sync()).state.plan.at;
    const theirs = (await correctionsForRows(store, last, entries).catch(ignoreUnreadable)) ?? [];
    const count = theirs.filter(({ row, at }) => at >= since && edits.ofRow(row).length === 0).length;
    return count > 0 ? [{ kind: 'corrected_under_other_tag', batch: id, tag: plan.tag ?? null, count }] : [];
  }
  return [];
}

/** What these rows make of each correction. One whose row is not among them has no entry. */
function fatesIn(entries: ManifestEntry[], edits: Edits): Map<StoredEdit, Fate> {
  const fates = new Map<StoredEdit, Fate>();
  for (const entry of entries) {
    const corrections = edits.inForce(rowNameOf(entry));
    if (corrections.length === 0) continue;
    const columns = columnsOf(entry.job.columns);
    const applied = correctionsFor(columns, corrections);
    for (const edit of corrections) {
      if (applied.includes(edit)) fates.set(edit, 'in_use');
      else if (columns.some(({ name }) => isSameText(name, edit.column.name)))
        fates.set(edit, 'corrected_column_changed');
      else fates.set(edit, 'corrected_column_gone');
    }
  }
  return fates;
}

function notesOf(lost: StoredEdit[], fates: Map<StoredEdit, Fate>): BatchNote[] {
  const notes: BatchNote[] = [];
  for (const [kind, alike] of groupBy(lost, (edit) => fates.get(edit))) {
    if (kind === undefined) notes.push({ kind: 'corrected_rows_changed', count: alike.length });
    else if (kind !== 'in_use')
      for (const [column, { length }] of groupBy(alike, (edit) => edit.column.name))
        notes.push({ kind, column, count: length });
  }
  return notes;
}
