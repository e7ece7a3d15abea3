/**
 * A column is known by its description, so `cfo: Their name` in place of `ceo: Their name` is a renaming. But once the
 * two have stood side by side, it is not. The series remembers that, and each manifest marks such columns.
 */
import { type Column, columnsOf, isSameColumn, sharingDescriptions } from '../core/job/columns.js';
import type { ManifestEntry } from '../core/log/batch.js';
import { distinct } from '../core/mapping.js';
import type { CorrectionLog } from '../store/corrections.js';

/** The columns that share their description with another of the same job. */
export function sharedIn(entries: ManifestEntry[]): Column[] {
  return distinct(entries.map(({ job }) => job.columns)).flatMap((settings) =>
    sharingDescriptions(columnsOf(settings)),
  );
}

export async function rememberShared(log: CorrectionLog, shared: Column[]): Promise<void> {
  await log.append((stored) => {
    const columns = shared.filter((column) => !isAmong(stored.shared, column));
    return columns.length > 0 ? { type: 'shared_descriptions', columns } : undefined;
  });
}

export function withSharedMarked(entry: ManifestEntry, shared: Column[]): ManifestEntry {
  if (shared.length === 0 || !entry.job.columns) return entry;
  const columns = { ...entry.job.columns };
  for (const column of columnsOf(columns)) {
    const { name, type, description } = column;
    if (isAmong(shared, column)) columns[name] = { type, description, isByName: true };
  }
  return { ...entry, job: { ...entry.job, columns } };
}

function isAmong(shared: Column[], column: Column): boolean {
  return shared.some((each) => isSameColumn(each, column));
}
