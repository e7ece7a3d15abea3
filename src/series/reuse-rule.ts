/** For one row: an answer younger than the max age is reused, and everything else is bought. */
import type { ReasonToBuy } from '../core/job/buying.js';
import type { ManifestEntry, ManifestJob, RunReference } from '../core/log/batch.js';
import type { RowComparison } from './comparison.js';
import { retryAfterMs } from './could-not-look.js';
import type { ReusableRun, Earlier } from './finder.js';
import { isYounger, type SeriesRequest } from './request.js';

/** What the batch has for a row from an earlier execution of its own. */
export interface OwnJob {
  entry: ManifestJob;
  state: 'finished' | 'begun' | 'not_started';
  /** The entry names the row's earlier answer, if the row has one. */
  carriesAnswer: boolean;
}

export interface RowFacts {
  own: OwnJob | undefined;
  earlier: Earlier;
  /** Its run in the batch that `--reuse` names. */
  named: ReusableRun | undefined;
  compared: RowComparison;
}

export interface Rules extends Pick<SeriesRequest, 'maxAgeMs' | 'again' | 'takesOver'> {
  /** The batch's `since`. */
  comparedWith: string | null | undefined;
  /** False for a run that another row of the batch has. */
  isFree(run: RunReference): boolean;
}

export type Choice =
  | { kind: 'own'; job: OwnJob }
  | { kind: 'young' | 'named' | 'interrupted'; candidate: ReusableRun }
  | { kind: 'buy'; reason: ReasonToBuy };

export function choose({ own, earlier, named, compared }: RowFacts, rules: Rules): Choice {
  // Without a max age, `--since` asks for fresh research, so a baseline is never the new answer too.
  const needsFresh = rules.comparedWith !== undefined && rules.maxAgeMs === undefined;
  const isBaseline = ({ id }: RunReference): boolean => needsFresh && id === compared.baseline?.id;
  if (own && own.state !== 'not_started' && !isBaseline(own.entry.run)) return { kind: 'own', job: own };

  const mayTake = ({ run }: ReusableRun): boolean => !rules.again && rules.isFree(run) && !isBaseline(run);
  const fits = (candidate: ReusableRun): boolean =>
    mayTake(candidate) &&
    isYoung(candidate, rules) &&
    !isDueForRetry(candidate, rules) &&
    !wasGivenUp(candidate, earlier) &&
    (!needsFresh || isForComparison(candidate, rules));
  const { finished, interrupted } = earlier;
  if (named?.source && mayTake(named)) return { kind: 'named', candidate: named };
  if (finished && fits(finished)) return { kind: 'young', candidate: finished };
  if (interrupted && rules.takesOver && fits(interrupted))
    return { kind: 'interrupted', candidate: interrupted };
  return { kind: 'buy', reason: reasonToBuy(earlier, rules) };
}

/** What the manifest says of the row, beside the job itself. */
export function fieldsOf(choice: Choice, facts: RowFacts, rules: Rules): Partial<ManifestEntry> {
  const { earlier, compared } = facts;
  const comparison = comparisonOf(choice, compared, rules);
  if (choice.kind === 'own') {
    const { run, reused, asOf, askedForAt, previous, showsPrevious, isHalfDone, hasFailed } =
      choice.job.entry;
    const carried = choice.job.carriesAnswer ? previous : answerBefore(run, earlier);
    return {
      run,
      reused,
      asOf,
      askedForAt,
      previous: carried,
      showsPrevious,
      isHalfDone,
      hasFailed,
      couldNotLookSince: choice.job.entry.couldNotLookSince,
      ...comparison,
    };
  }

  const candidate = choice.kind === 'buy' ? undefined : choice.candidate;
  const previous = candidate?.lacksCells
    ? candidate.source?.entry.previous
    : answerBefore(candidate?.run, earlier);
  const showsPrevious = rules.maxAgeMs !== undefined && previous !== undefined && !previous.isUnlike;
  return {
    run: candidate?.run,
    reused: candidate && true,
    asOf: candidate?.at,
    askedForAt: choice.kind === 'named' ? new Date().toISOString() : candidate?.source?.entry.askedForAt,
    previous,
    showsPrevious: showsPrevious || undefined,
    isHalfDone: wasStopped(choice) || undefined,
    hasFailed: (!candidate && earlier.lastTry === 'failed') || undefined,
    couldNotLookSince: (candidate ?? earlier.finished)?.couldNotLookSince,
    ...comparison,
  };
}

/**
 * Age counts from the research. But without a max age, an answer that `--reuse` asked for counts from then, so that
 * later edits keep it.
 */
function isYoung({ at, source }: ReusableRun, { maxAgeMs }: Rules): boolean {
  return maxAgeMs === undefined ? isYounger(source?.entry.askedForAt ?? at) : isYounger(at, maxAgeMs);
}

function isDueForRetry({ at, couldNotLookSince }: ReusableRun, { maxAgeMs }: Rules): boolean {
  if (maxAgeMs === undefined || couldNotLookSince === undefined) return false;
  return !isYounger(at, retryAfterMs(at, couldNotLookSince));
}

/** Whether `--again` was given for the row lately, and after this run. The user then wants nothing older. */
function wasGivenUp({ at }: ReusableRun, { askedAgainAt }: Earlier): boolean {
  return askedAgainAt !== undefined && at < askedAgainAt && isYounger(askedAgainAt);
}

/** Whether the run was researched to be compared with the batch that this one is compared with. */
function isForComparison({ source }: ReusableRun, { comparedWith }: Rules): boolean {
  return source !== undefined && source.batch.plan.since === comparedWith && source.entry.change !== 'kept';
}

function comparisonOf(choice: Choice, compared: RowComparison, rules: Rules): RowComparison {
  const { baseline, change } = compared;
  if (!isKeptAsItIs(choice, compared, rules))
    return { baseline, change: change === 'kept' ? undefined : change };
  // If the money ran out before a row was compared, it is compared now, so that its change is still reported.
  const open = choice.kind === 'young' ? choice.candidate.openBaseline : undefined;
  return open ? { baseline: open } : { change: 'kept' };
}

/** Under a max age, a young row is not compared, unless it was researched for a comparison that was cut short. */
function isKeptAsItIs(choice: Choice, compared: RowComparison, rules: Rules): boolean {
  if (rules.comparedWith === undefined || choice.kind === 'buy') return false;
  if (choice.kind === 'own')
    return compared.change === 'kept' || choice.job.entry.run.id === compared.baseline?.id;
  const { candidate } = choice;
  if (candidate.run.id === compared.baseline?.id) return true;
  const wasCutShort = isForComparison(candidate, rules) && !candidate.source?.batch.result;
  return choice.kind === 'young' && rules.maxAgeMs !== undefined && !wasCutShort;
}

function wasStopped(choice: Choice): boolean {
  if (choice.kind === 'buy' || choice.kind === 'own') return false;
  const { lacksCells = false, openBaseline } = choice.candidate;
  return choice.kind === 'interrupted' || lacksCells || openBaseline !== undefined;
}

function answerBefore(run: RunReference | undefined, { answer }: Earlier): Earlier['answer'] {
  return answer?.id === run?.id ? undefined : answer;
}

function reasonToBuy({ finished, answer, interrupted, lastTry }: Earlier, rules: Rules): ReasonToBuy {
  if (!finished && (interrupted ?? lastTry)) return 'unfinished';
  if (!finished) return answer ? 'edited' : 'new';
  if (rules.again) return 'again';
  if (rules.comparedWith !== undefined && rules.maxAgeMs === undefined) return 'to_compare';
  if (isDueForRetry(finished, rules)) return 'could_not_look';
  return isYoung(finished, rules) ? 'again' : 'too_old';
}
