import type { Change } from '../core/job/changes.js';
import { viewOfEntry } from './job-terms.js';
import { comparisonOf } from '../tasks/compare/task.js';
import type { JobView } from './batch-jobs.js';

/** The change of a job that has no comparison, with the reason why. */
export interface Uncompared extends Pick<Change, 'kind' | 'since'> {
  reason: 'unfinished' | 'young' | 'baseline_unreadable' | 'no_baseline' | 'never_compared';
}

/** For a job of a batch that compares. A job with a baseline must have been read whole, or have its outline. */
export function changeOf({ entry, row, run, outline }: JobView): Change | Uncompared {
  if (outline?.change) return outline.change;
  const { baseline, change } = entry;
  const since = baseline?.since ?? null;
  if (row.status !== 'completed') return { since, kind: 'unknown', reason: 'unfinished' };
  if (change === 'kept') return { since, kind: 'kept', reason: 'young' };
  if (change === 'unknown') return { since, kind: 'unknown', reason: 'baseline_unreadable' };
  if (!baseline) return { since, kind: 'new', reason: 'no_baseline' };
  const comparison = run && comparisonOf(run, { ...viewOfEntry(entry), baseline });
  return comparison ? { since, ...comparison } : { since, kind: 'unknown', reason: 'never_compared' };
}
