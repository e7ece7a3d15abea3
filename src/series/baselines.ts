/** Gives each job of a batch the answer that an earlier batch had for it. */
import type { ManifestEntry, ManifestJob } from '../core/log/batch.js';
import type { Baseline, LeftJob } from '../core/job/changes.js';
import { fingerprintOf } from '../jobs/identity.js';
import { labelOfEntry } from '../jobs/prompt.js';
import { readJobs } from '../queries/batch-jobs.js';
import type { BatchLog, Store } from '../store/store.js';
import { identityOf } from '../lifecycle/batch-plan.js';

export interface Baselines {
  /** Null if there is no earlier batch, and undefined if nothing is compared. */
  since: string | null | undefined;
  entries: ManifestEntry[];
  left?: LeftJob[];
}

/** What a job can be recognised by. Its position is not among them. */
interface Marks {
  ownKey: string | undefined;
  identity: string | undefined;
  question: string;
}

interface EarlierJob extends Marks, LeftJob {
  baseline: Baseline | undefined;
}

/** With `withinTags`, a job is never matched with one of another tag. */
export async function withBaselines(
  store: Store,
  entries: ManifestEntry[],
  earlier: BatchLog | undefined,
  { withinTags }: { withinTags: boolean },
): Promise<Baselines> {
  if (!earlier) return { since: null, entries };
  const marksOf = (entry: ManifestEntry, hasOwnKey = entry.hasOwnKey): Marks => {
    const { prompt, messages } = entry.job;
    const tag = withinTags ? entry.job.tag : undefined;
    const question = { prompt, messages, tag, vars: entry.vars };
    return {
      ownKey: hasOwnKey ? JSON.stringify([tag, entry.key]) : undefined,
      identity: entry.identity ?? identityOf(entry, undefined),
      question: fingerprintOf([question], undefined),
    };
  };

  const { id: since, plan } = earlier.state;
  const unmatched = new Set<EarlierJob>();
  const reader = { store, liveStatus: () => Promise.resolve('interrupted' as const) };
  for await (const { entry, row } of readJobs(reader, earlier)) {
    // An answer that cannot be read is still a baseline: the job is not new, and its change cannot be told.
    const isAnswered = row.status === 'completed' || (row.problem !== undefined && !entry.baseline);
    unmatched.add({
      ...marksOf(entry, entry.hasOwnKey ?? !isPosition(entry)),
      key: entry.key,
      label: labelOfEntry(entry, plan.date),
      baseline: isAnswered ? { ...entry.run, since } : entry.baseline,
    });
  }

  const matches = match(
    entries.map((entry) => marksOf(entry)),
    unmatched,
  );
  return {
    since,
    entries: entries.map((entry, index) => ({ ...entry, baseline: matches.get(index)?.baseline })),
    left: [...unmatched].map(({ key, label }) => ({ key, label })),
  };
}

/** By key where both have one. Otherwise by all that was written, and then by the question alone. */
function match(jobs: Marks[], unmatched: Set<EarlierJob>): Map<number, EarlierJob> {
  const matches = new Map<number, EarlierJob>();
  for (const mark of ['ownKey', 'identity', 'question'] as const) {
    // Equal rows wait in line, so that each has a baseline of its own.
    const waiting = new Map<string | undefined, EarlierJob[]>();
    for (const job of unmatched)
      waiting
        .set(job[mark], waiting.get(job[mark]) ?? [])
        .get(job[mark])
        ?.push(job);
    for (const [index, job] of jobs.entries()) {
      const line = matches.has(index) || job[mark] === undefined ? [] : (waiting.get(job[mark]) ?? []);
      const at = line.findIndex(({ ownKey }) => mark === 'ownKey' || !ownKey || !job.ownKey);
      const [found] = at < 0 ? [] : line.splice(at, 1);
      if (!found) continue;
      matches.set(index, found);
      unmatched.delete(found);
    }
  }
  return matches;
}

/** Format 1 did not say whether the user gave a key. */
function isPosition({ key, index }: ManifestJob): boolean {
  return key === String(index + 1);
}
