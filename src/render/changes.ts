/** What a batch says about its changes, in every format. */
import type { BatchJobResult } from '../core/job/batch-result.js';
import type { Change, ChangeKind, Difference, LeftJob } from '../core/job/changes.js';
import type { Claim } from '../core/job/claims.js';
import { cellText } from '../core/job/columns.js';
import type { CompletedResult } from '../core/job/result.js';
import type { Uncompared } from '../queries/changes.js';
import { disputesOf } from './trouble.js';

/** The part of a report that tells of changes. */
interface ComparedJobs {
  readonly jobs: readonly BatchJobResult[];
  readonly compared?: { since: string | null; left: readonly LeftJob[] };
}

/** In the order in which they are shown. */
export const CHANGE_WORDS: Record<ChangeKind, string> = {
  changed: 'changed',
  unknown: 'could not tell',
  new: 'new',
  unchanged: 'unchanged',
  kept: 'kept',
};

const WHY_UNCOMPARED: Record<Uncompared['reason'], string> = {
  unfinished: 'The job did not finish.',
  young: 'Its answer was young enough to keep.',
  baseline_unreadable: 'Its earlier answer could not be read.',
  no_baseline: 'It has no earlier answer.',
  never_compared: 'The comparison was never made.',
};

export function wordedChange(change: Change | Uncompared): Change {
  if (!('reason' in change)) return change;
  const { kind, since, reason } = change;
  return { kind, since, summary: WHY_UNCOMPARED[reason], differences: [] };
}

/** Marks the new values that the check disputes. The comparison could not do so, because it runs before the check. */
export function withDisputes(change: Change, { cells = {}, claims }: CompletedResult): Change {
  const groundsOf = ({ column, after }: Difference): Claim[] =>
    column === undefined
      ? claims.filter(({ text }) => after.text.includes(text.trim()))
      : Object.entries(cells).flatMap(([name, cell]) =>
          name === column
            ? { ...(cell.foundBy ?? cell), text: cellText({ ...cell, value: cell.found ?? cell.value }) }
            : [],
        );
  const cautions: string[] = [];
  const differences = change.differences.map((difference) => {
    const [dispute] = disputesOf(groundsOf(difference));
    if (!dispute) return difference;
    const { verdict, text, ...passage } = dispute;
    const { column, after } = difference;
    cautions.push(
      `The new ${column === undefined ? 'statement' : `value of ${column}`} is ${verdict} by its source.`,
    );
    // For a cell, `after.text` may include the verdict already, so the bare value is used.
    const shown = column === undefined ? after.text : text;
    return { ...difference, after: { text: `${shown} (${verdict})`, evidence: [passage] } };
  });
  // The caution comes first, because a long summary is cut short in a chat message.
  return { ...change, differences, summary: [...cautions, change.summary].join(' ') };
}

export function changeCounts({ jobs }: ComparedJobs): Record<ChangeKind, number> {
  const counts = { changed: 0, unknown: 0, new: 0, unchanged: 0, kept: 0 };
  for (const { change } of jobs) if (change) counts[change] += 1;
  return counts;
}

/** Such as "2 changed, 1 could not tell, 37 unchanged". Undefined for a batch that does not compare. */
export function changesLine(report: ComparedJobs): string | undefined {
  if (!report.compared) return undefined;
  const { length: left } = report.compared.left;
  return Object.entries(changeCounts(report))
    .flatMap(([kind, count]) => (count > 0 ? `${count} ${CHANGE_WORDS[kind as ChangeKind]}` : []))
    .concat(left > 0 ? `${left} left the file` : [])
    .join(', ');
}

export function sinceLine({ compared }: Pick<ComparedJobs, 'compared'>): string {
  return compared?.since ? `Compared with ${compared.since}.` : 'There was no earlier batch to compare with.';
}

/** A job's key, and its label where that says more. */
export function keyAndLabel({ key, label }: { key: string; label: string }): string {
  const holdsKey = /^\d+$/.test(key) ? label === key : label.startsWith(key);
  return holdsKey ? label : `${key} · ${label}`;
}
