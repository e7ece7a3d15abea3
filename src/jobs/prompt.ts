import type { BatchState, ManifestEntry } from '../core/log/batch.js';
import type { PinnedJob } from '../core/job/job.js';
import { labelOf } from '../core/text.js';
import { titleOf } from './freeze.js';
import { namingCellOf } from './row-prompt.js';
import { fillPrompt } from './template.js';

/** A job's prompt with its variables filled in, or the beginning of its first message. */
export function promptOf({ job, vars }: ManifestEntry, date: string): string {
  return job.prompt === undefined ? titleOf(job) : fillPrompt(job.prompt, vars, date);
}

export function labelOfEntry(entry: ManifestEntry, date: string): string {
  const title = titleOf({ prompt: promptOf(entry, date) });
  return labelOf({ namingCell: namingCellOf(entry), vars: entry.vars, title });
}

/** The job that a batch runs for an entry of its manifest. */
export function jobOfEntry(entry: ManifestEntry, { date, since }: BatchState['plan']): PinnedJob {
  return {
    ...entry.job,
    prompt: entry.job.prompt && promptOf(entry, date),
    ...(since !== undefined && { fetchesFresh: true }),
  };
}
