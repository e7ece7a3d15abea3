/** What a batch says about its changes, in every format. */
import type { ChangeKind } from '../core/job/changes.js';
import type { Report } from './report.js';

/** In the order in which they are shown. */
export const CHANGE_WORDS: Record<ChangeKind, string> = {
  changed: 'changed',
  unknown: 'could not tell',
  new: 'new',
  unchanged: 'unchanged',
  kept: 'kept',
};

export function changeCounts({ jobs }: Pick<Report, 'jobs'>): Record<ChangeKind, number> {
  const counts = { changed: 0, unknown: 0, new: 0, unchanged: 0, kept: 0 };
  for (const { change } of jobs) if (change) counts[change] += 1;
  return counts;
}

/** Such as "2 changed, 1 could not tell, 37 unchanged". Undefined for a batch that does not compare. */
export function changesLine(report: Pick<Report, 'jobs' | 'compared'>): string | undefined {
  if (!report.compared) return undefined;
  const { length: left } = report.compared.left;
  return Object.entries(changeCounts(report))
    .flatMap(([kind, count]) => (count > 0 ? `${count} ${CHANGE_WORDS[kind as ChangeKind]}` : []))
    .concat(left > 0 ? `${left} left the file` : [])
    .join(', ');
}

export function sinceLine({ compared }: Pick<Report, 'compared'>): string {
  return compared?.since ? `Compared with ${compared.since}.` : 'There was no earlier batch to compare with.';
}

/** A job's key, and its label where that says more. */
export function keyAndLabel({ key, label }: { key: string; label: string }): string {
  return label.startsWith(key) && !/^\d+$/.test(key) ? label : `${key} · ${label}`;
}
