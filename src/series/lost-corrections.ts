/** Notes on corrections that no longer apply after an edit of the file. Each is reported once, and not every night. */
import type { ColumnBuying } from '../core/job/buying.js';
import type { BatchNote } from '../core/job/notes.js';
import type { ManifestEntry } from '../core/log/batch.js';
import { rowNameOf } from '../jobs/row-identity.js';
import type { Edits, StoredEdit } from '../store/corrections.js';
import type { Store } from '../store/store.js';

/** A column that keeps no cell is one that has just been redefined. */
export function notesOfRedefined(columns: ColumnBuying[]): BatchNote[] {
  return columns.flatMap(({ name, kept, correctionsSetAside: count }) =>
    count !== undefined && kept === 0
      ? { kind: 'corrected_column_changed' as const, column: name, count }
      : [],
  );
}

/** A row without a key is known by its content, so an edit makes it another row. `before` is the batch before. */
export async function notesOfEditedRows(
  store: Store,
  edits: Edits,
  entries: ManifestEntry[],
  before: string,
): Promise<BatchNote[]> {
  if (edits.all.every(({ row }) => row.key !== undefined)) return [];
  const keylessOf = (entry: ManifestEntry): StoredEdit[] =>
    edits.inForce(rowNameOf(entry)).filter(({ row, confirmedAt }) => row.key === undefined && !confirmedAt);
  const lost = new Set<StoredEdit>();
  for await (const entry of store.jobsOf(await store.batch(before).sync()))
    for (const edit of keylessOf(entry)) lost.add(edit);
  for (const edit of entries.flatMap(keylessOf)) lost.delete(edit);
  return lost.size > 0 ? [{ kind: 'corrected_rows_changed', count: lost.size }] : [];
}
