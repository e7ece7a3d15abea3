/**
 * Finds what earlier batches have for each row. Every manifest carries its rows' newest answers forward, so the batch
 * before usually says all. The finder reads further back only for a row that is new there, or was researched otherwise.
 */
import { isUnreadable, messageOf } from '../core/errors.js';
import type { Baseline, LeftJob, PreviousAnswer } from '../core/job/changes.js';
import {
  type BatchState,
  type ManifestEntry,
  type ManifestJob,
  type RunReference,
  sharedTag,
  type UnreadableBatch,
} from '../core/log/batch.js';
import { labelOfEntry } from '../jobs/prompt.js';
import { mapInOrder, problemWith, type Reader } from '../queries/reader.js';
import { summariseRun } from '../queries/summary.js';
import { carriesAnswers } from '../store/older-formats.js';
import { batchesOf, type Series } from '../store/series.js';
import type { BatchLog } from '../store/store.js';
import { lacksCells } from '../tasks/cells/filling.js';
import { couldNotLook } from './could-not-look.js';
import { type Match, matchRows } from './matching.js';
import { isYounger } from './request.js';

/** A run of the same research that a new batch could take as its own. */
export interface ReusableRun {
  run: RunReference;
  /** When its research ended, or was interrupted. */
  at: string;
  /** It completed, and was stopped before its cells. */
  lacksCells?: boolean;
  /** It could not look, and nor could any research of its row since this time. */
  couldNotLookSince?: string;
  /** What it was to be compared with, if it was stopped before that. */
  openBaseline?: Baseline;
  /** Where it was found, unless that batch had only carried it forward. */
  source?: { batch: BatchState; entry: ManifestEntry };
}

export interface Earlier {
  /** The newest completed answer of the same research or, if there is none, of the same key or question. */
  answer?: PreviousAnswer;
  /** A run that cannot be read. The row is not new, although nothing can be compared. */
  damaged?: Baseline;
  /** The newest run that completed or was refused. */
  finished?: ReusableRun;
  /** The newest run that had got somewhere when the process that ran it died. */
  interrupted?: ReusableRun;
  /** How the row's last run ended, if it came to nothing. */
  lastTry?: 'failed' | 'unfinished';
  /** When `--again` last asked for the row. Whoever did so wanted nothing older. */
  askedAgainAt?: string;
}

export interface Found {
  /** In the order of the rows. */
  rows: Earlier[];
  /** The newest batch that did the same research or else the newest at all, with the jobs that only it has. */
  before?: { id: string; left: LeftJob[] };
}

interface Search extends Earlier {
  /** No batch that had ended by this time has a newer answer. */
  knownUpTo?: number;
}

type RunFacts = UsableRun | { state: 'failed' | 'unfinished' | 'damaged' | 'absent' };

interface UsableRun {
  state: 'completed' | 'refused' | 'interrupted';
  at: string;
  lacksCells?: boolean;
  couldNotLook?: boolean;
  baselines?: string[];
}

/** How many batches that are too old to reuse are still read for a row's last answer. */
const OLDER_BATCHES = 10;

export class Finder {
  /** The batches that had to be passed over. */
  readonly unreadable: UnreadableBatch[] = [];
  /** The batches that it came across, and that have not ended. */
  readonly unended = new Map<string, BatchLog>();

  readonly #runs = new Map<string, Promise<RunFacts>>();
  #pruning: Promise<Set<string>> | undefined;

  constructor(
    private readonly reader: Reader,
    private readonly rows: ManifestEntry[],
    /** The batch that asks, which is never its own source. */
    private readonly ownId: string,
  ) {}

  /** The batches of a series that can have these rows, newest first, and not far beyond `maxAgeMs`. */
  async *batchesOf(series: Series, maxAgeMs: number | undefined): AsyncGenerator<BatchLog> {
    const tags = new Set(this.rows.map(({ job }) => job.tag));
    let older = 0;
    for await (const log of batchesOf(this.reader.store, series, this.#passOver)) {
      if (log.state.id === this.ownId) continue;
      const { at, tag } = log.state.plan;
      const isYoung = isYounger(at, maxAgeMs);
      // A batch whose jobs have several tags has none itself.
      if (tag === series.tag || (isYoung && (tag === undefined || tags.has(tag)))) yield log;
      if (tag === series.tag && !isYoung) older += 1;
      if (older >= OLDER_BATCHES) return;
    }
  }

  /** What one batch has, of any age and tag. A schedule's night runs even if the batch that it names is damaged. */
  async findIn(id: string): Promise<Found> {
    const log = this.reader.store.batch(id);
    const isWhole = await log.sync().catch((error: unknown) => this.#passOver(error, log));
    return this.find(isWhole && log.state.execution ? [log] : [], { crossesTags: true });
  }

  /** `batches` are newest first. */
  async find(batches: AsyncIterable<BatchLog> | BatchLog[], { crossesTags = false } = {}): Promise<Found> {
    const searches: Search[] = this.rows.map(() => ({}));
    const tag = sharedTag(this.rows);
    const taken = new Set<string>();
    /** When the newest batch of each version of the file began. It knew what that version had had by then. */
    const versions = new Map<string, number>();
    let before: (Found['before'] & { isAlike: boolean }) | undefined;

    for await (const log of batches) {
      const { id, plan, result } = log.state;
      const endedAt = result ? Date.parse(result.at) : Number.MAX_SAFE_INTEGER;
      const needsIt = ({ knownUpTo = 0 }: Search): boolean => knownUpTo < endedAt;
      if (!result && id !== this.ownId) this.unended.set(id, log);
      if (!searches.some(needsIt)) break;
      if ((versions.get(plan.fingerprint) ?? 0) >= endedAt) continue;
      // Damage in an earlier batch must not block a new one.
      const earlier = await this.reader.store
        .allJobsOf(log)
        .catch((error: unknown) => this.#passOver(error, log));
      if (!earlier) continue;

      const { pairs, left } = matchRows(this.rows, earlier, { crossesTags });
      await mapInOrder(pairs, async ([index, match]) => {
        const search = searches[index];
        if (search && needsIt(search)) await this.#learn(search, match, log.state, taken);
      });
      if (carriesAnswers(log.state) && !versions.has(plan.fingerprint))
        versions.set(plan.fingerprint, Date.parse(plan.at));
      const isAlike = [...pairs.values()].some((match) => match.isAlike);
      if ((crossesTags || plan.tag === tag) && (!before || (isAlike && !before.isAlike))) {
        const leftJobs = left.map((entry) => ({ key: entry.key, label: labelOfEntry(entry, plan.date) }));
        before = { id, left: leftJobs, isAlike };
      }
      if (searches.every(({ knownUpTo }) => knownUpTo === Infinity)) break;
    }
    return { rows: searches, before };
  }

  /** Adds what one batch has for a row. `taken` keeps two equal rows from getting the same run. */
  async #learn(
    search: Search,
    match: Match<ManifestJob>,
    batch: BatchState,
    taken: Set<string>,
  ): Promise<void> {
    const { entry, isAlike } = match;
    const claim = ({ id }: RunReference): boolean => {
      if (taken.has(id)) return false;
      taken.add(id);
      return true;
    };
    const sinceOf = ({ couldNotLook, at }: UsableRun): string | undefined =>
      couldNotLook ? (entry.couldNotLookSince ?? at) : undefined;
    if (!isAlike && search.answer) return;
    if (isAlike && batch.plan.again) search.askedAgainAt ??= batch.plan.at;

    const own = await this.#factsOf(entry.run);
    const isFree = 'at' in own && claim(entry.run);
    if (isFree && isAlike) {
      const { at, lacksCells, baselines } = own;
      const openBaseline =
        entry.baseline && baselines?.includes(entry.baseline.id) === false ? entry.baseline : undefined;
      const candidate = {
        run: entry.run,
        at,
        lacksCells,
        couldNotLookSince: sinceOf(own),
        openBaseline,
        source: { batch, entry },
      };
      if (own.state === 'interrupted') search.interrupted ??= candidate;
      else search.finished = newer(search.finished, candidate);
    }
    if (isFree && own.state === 'completed') {
      offer(search, { ...entry.run, since: batch.id, asOf: own.at }, isAlike);
      if (isAlike) search.knownUpTo = entry.reused ? Date.parse(batch.plan.at) : Infinity;
      return;
    }
    if (own.state === 'damaged') search.damaged ??= { ...entry.run, since: batch.id };
    if (isAlike && (own.state === 'failed' || own.state === 'unfinished')) search.lastTry ??= own.state;
    if (isAlike && carriesAnswers(batch)) search.knownUpTo ??= Date.parse(batch.plan.at);

    // A batch of format 2 carried only baselines, and did not say whether they were alike.
    const carried: (Baseline & { isUnlike?: true }) | undefined =
      entry.previous ?? (entry.baseline && { ...entry.baseline, isUnlike: true });
    const facts = carried && (await this.#factsOf(carried));
    if (!carried || facts?.state !== 'completed') return;
    const { id, fingerprint, batch: buyer, since } = carried;
    const run = { id, fingerprint, batch: buyer };
    const isSame = isAlike && !carried.isUnlike;
    if (isSame && !claim(run)) return;
    offer(search, { ...run, since, asOf: facts.at }, isSame);
    if (isSame)
      search.finished = newer(search.finished, { run, at: facts.at, couldNotLookSince: sinceOf(facts) });
  }

  readonly #passOver = (error: unknown, log?: BatchLog): undefined => {
    const problem = log ? problemWith(log, error) : messageOf(error);
    if (!this.unreadable.some((known) => known.problem === problem))
      this.unreadable.push({ batch: log?.state.id ?? null, problem });
  };

  #factsOf(run: RunReference): Promise<RunFacts> {
    const facts = this.#runs.get(run.id) ?? this.#read(run);
    this.#runs.set(run.id, facts);
    return facts;
  }

  /** It reads the whole log, so that a run with a damaged record is bought again instead of being kept. */
  async #read({ id, fingerprint, batch }: RunReference): Promise<RunFacts> {
    const { store } = this.reader;
    this.#pruning ??= store.uses.beingPruned();
    if ((await this.#pruning).has(store.batch(batch).folder)) return { state: 'absent' };
    try {
      const log = await store.run(id).sync();
      const { header, execution, conversation, sideRuns, lastRecordAt } = log.state;
      if (header?.fingerprint !== fingerprint || !execution) return { state: 'absent' };
      const { answeredAt, live, overview } = (await summariseRun(this.reader, log)).summary;
      if (answeredAt !== undefined && overview.status === 'refused')
        return { state: 'refused', at: answeredAt };
      if (answeredAt !== undefined) {
        const baselines = sideRuns.done.flatMap(({ task, key }) => (task === 'compare' ? (key ?? []) : []));
        return {
          state: 'completed',
          at: answeredAt,
          lacksCells: lacksCells(log.state),
          couldNotLook: await couldNotLook(log.state, store.readRun),
          baselines,
        };
      }
      const hasProgress =
        conversation.segments.length + sideRuns.all.length > 0 || conversation.openMessageBatch;
      // On a task queue, the next worker carries the run on by itself.
      if (live === 'interrupted' && execution.owner && hasProgress)
        return { state: 'interrupted', at: new Date(lastRecordAt).toISOString() };
      return { state: overview.status === 'failed' ? 'failed' : 'unfinished' };
    } catch (error) {
      if (!isUnreadable(error)) throw error;
      return { state: 'damaged' };
    }
  }
}

/** An answer of the same research beats any other, so that a trial never becomes the usual night's baseline. */
function offer(search: Search, answer: PreviousAnswer, isAlike: boolean): void {
  const known = search.answer;
  if (!isAlike) search.answer ??= { ...answer, isUnlike: true };
  else if (!known || known.isUnlike || known.asOf < answer.asOf) search.answer = answer;
}

function newer(known: ReusableRun | undefined, candidate: ReusableRun): ReusableRun {
  return known && known.at >= candidate.at ? known : candidate;
}
