import type { Change } from '../core/job/changes.js';
import { viewOfEntry } from './job-terms.js';
import { comparisonOf } from '../tasks/compare/task.js';
import type { JobView } from './batch-jobs.js';

/** For a job of a batch that compares. A job with a baseline must have been read whole, or have its outline. */
export function changeOf({ entry, row, run, outline }: JobView): Change {
  if (outline?.change) return outline.change;
  const { baseline, change } = entry;
  const nothing = { since: baseline?.since ?? null, differences: [] };
  if (row.status !== 'completed') return { ...nothing, kind: 'unknown', summary: 'The job did not finish.' };
  if (change === 'kept') return { ...nothing, kind: 'kept', summary: 'Its answer was young enough to keep.' };
  if (change === 'unknown')
    return { ...nothing, kind: 'unknown', summary: 'Its earlier answer could not be read.' };
  if (!baseline) return { ...nothing, kind: 'new', summary: 'It has no earlier answer.' };
  const comparison = run && comparisonOf(run, { ...viewOfEntry(entry), baseline });
  return { ...nothing, kind: 'unknown', summary: 'The comparison was never made.', ...comparison };
}
