/** Plans a batch against its series: what each row reuses, what it is compared with, and what is left to buy. */
import type { Buying, ColumnBuying, ReasonToBuy } from '../core/job/buying.js';
import type { LeftJob } from '../core/job/changes.js';
import { type ManifestEntry, type ManifestJob, manifestJob, type SeriesTerms } from '../core/log/batch.js';
import { readJobs, withCorrections } from '../queries/batch-jobs.js';
import type { Reader } from '../queries/reader.js';
import { correctionsOfSeries } from '../store/corrections.js';
import { carriesAnswers } from '../store/older-formats.js';
import type { BatchLog } from '../store/store.js';
import { cellsToBuy } from './cells-to-buy.js';
import { type BatchComparison, findBaselines, keepsBaselines } from './comparison.js';
import { correctedSeriesOf } from './corrections.js';
import { type Earlier, Finder } from './finder.js';
import { notesOfLostCorrections, notesOfOtherTag } from './lost-corrections.js';
import { DEFAULT_MAX_AGE_MS, type SeriesRequest } from './request.js';
import { type Choice, choose, fieldsOf, type OwnJob, type Rules } from './reuse-rule.js';
import { withSharedMarked } from './shared-descriptions.js';

export interface SeriesPlan {
  /** With the runs to reuse, and each row's earlier answer. */
  entries: ManifestEntry[];
  /** The same as they will run: each with its position, its run and its corrections. */
  toRun: ManifestJob[];
  /** Null if there is no earlier batch, and undefined if nothing is compared. */
  since: string | null | undefined;
  left: LeftJob[];
  terms: SeriesTerms;
  buying: Buying;
  /** Other batches of the series that have not ended. */
  unended: BatchLog[];
}

/** `own` is the batch's log. If it has begun, what it has run or reused stays as it is. This writes nothing. */
export async function planSeries(reader: Reader, own: BatchLog, given: SeriesRequest): Promise<SeriesPlan> {
  const { id, header, execution } = own.state;
  const maxAgeMs = given.maxAgeMs ?? execution?.series?.maxAgeMs;
  const request = { ...given, maxAgeMs };
  const finder = new Finder(reader, request.entries, id);
  const ownJobs = await ownJobsOf(reader, own);
  const earlier = await finder.find(finder.batchesOf(request.series, maxAgeMs));
  const named = request.reuse === undefined ? undefined : await finder.findIn(request.reuse);
  const comparison: BatchComparison = keepsBaselines(own, request)
    ? {
        since: execution?.since,
        left: await reader.store.manifestOf(own).left(),
        rows: ownJobs.map(({ entry }) => entry),
      }
    : await findBaselines(finder, own, request);

  const taken = new Set(ownJobs.flatMap(({ entry, state }) => (state === 'not_started' ? [] : entry.run.id)));
  const rules: Rules = {
    maxAgeMs,
    again: request.again === true || (header?.again && request.reuse === undefined),
    takesOver: request.takesOver,
    comparedWith: comparison.since,
    isFree: (run) => !taken.has(run.id) && run.batch !== id,
  };
  const corrections = await correctionsOfSeries(reader.store, correctedSeriesOf(own, request));
  const { shared } = corrections.state;
  const choices: Choice[] = [];
  const entries = request.entries.map((entry, index) => {
    const facts = {
      own: ownJobs[index],
      earlier: withNamedAnswer(earlier.rows[index] ?? {}, named?.rows[index], maxAgeMs),
      named: named?.rows[index]?.finished,
      compared: comparison.rows[index] ?? {},
    };
    const choice = choose(facts, rules);
    choices.push(choice);
    if ('candidate' in choice) taken.add(choice.candidate.run.id);
    return { ...withSharedMarked(entry, shared), ...fieldsOf(choice, facts, rules) };
  });

  const batch = { id, fingerprint: request.series.fingerprint };
  const toRun = entries.map((entry, index) => withCorrections(manifestJob(batch, entry, index), corrections));
  // A row that has no run yet needs no look into the store.
  const inScope = toRun.slice(0, request.first).map((job) => ({ ...job, run: entries[job.index]?.run }));
  const columns = await cellsToBuy(reader.store, inScope);
  const buying = buyingOf(choices.slice(0, request.first), columns, maxAgeMs);
  const before = earlier.before?.id;
  const notes = [
    ...(await notesOfLostCorrections(reader.store, corrections.state, entries, before)),
    ...(await notesOfOtherTag(reader.store, corrections.state, request, { own: id, before })),
  ];
  const { unreadable } = finder;
  return {
    entries,
    toRun,
    since: comparison.since,
    left: comparison.left,
    terms: {
      maxAgeMs,
      oldestKept: entries.flatMap(({ asOf, askedForAt }) => askedForAt ?? asOf ?? []).sort()[0],
      unreadable: unreadable.length > 0 ? unreadable : undefined,
      notes: notes.length > 0 ? notes : undefined,
    },
    buying,
    unended: [...finder.unended.values()],
  };
}

/** Under a max age, a row that is new to the series also takes the last answer that `--reuse`'s batch showed for it. */
function withNamedAnswer(
  earlier: Earlier,
  named: Earlier | undefined,
  maxAgeMs: number | undefined,
): Earlier {
  if (earlier.answer || !named?.finished || maxAgeMs === undefined) return earlier;
  return { ...earlier, answer: named.answer, finished: named.finished };
}

async function ownJobsOf(reader: Reader, own: BatchLog): Promise<OwnJob[]> {
  const jobs: OwnJob[] = [];
  if (!own.state.execution) return jobs;
  for await (const { entry, summary } of readJobs(reader, own)) {
    // A run that cannot be read has no summary, and stays the job's until someone restores or prunes it.
    const hasBegun = summary !== undefined || (await reader.store.run(entry.run.id).exists());
    const state = summary?.answeredAt !== undefined ? 'finished' : hasBegun ? 'begun' : 'not_started';
    // Only a damaged run can have been pruned from under the batch.
    const isShown =
      entry.showsPrevious && entry.previous && (await reader.store.run(entry.previous.id).exists());
    jobs.push({
      entry: { ...entry, showsPrevious: isShown ? true : undefined },
      state,
      carriesAnswer: carriesAnswers(own.state),
    });
  }
  return jobs;
}

function buyingOf(choices: Choice[], columns: ColumnBuying[], maxAgeMs = DEFAULT_MAX_AGE_MS): Buying {
  const buying: Buying = { jobs: choices.length, maxAgeMs, done: 0, reused: 0, from: [], toBuy: {}, columns };
  const buy = (reason: ReasonToBuy): void => {
    buying.toBuy[reason] = (buying.toBuy[reason] ?? 0) + 1;
  };
  for (const choice of choices) {
    if (choice.kind === 'buy') {
      buy(choice.reason);
    } else if (choice.kind === 'own') {
      if (choice.job.state === 'finished') buying.done += 1;
      else buy('begun');
    } else if (choice.kind === 'interrupted') {
      buy('begun');
    } else {
      const { source, run } = choice.candidate;
      const from = source?.batch.id ?? run.batch;
      buying.reused += 1;
      if (!buying.from.includes(from)) buying.from.push(from);
    }
  }
  return buying;
}
