/** What a command says as it starts: whether it resumes, joins, reuses or buys. */
import type { Buying, ColumnBuying, FormerFile, ReasonToBuy } from '../core/job/buying.js';
import type { BatchState, BatchTerms } from '../core/log/batch.js';
import type { Overview } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { dollars, duration, excerpt, plural } from '../core/text.js';
import { spendingOf } from '../core/job/spending.js';
import type { Obstacle } from '../core/job/work-left.js';
import type { SpendCap } from '../queries/spend-caps.js';
import { describeObstacle } from './next-step.js';
import { capName } from './notes.js';

export function storedNotice(
  kind: Overview['kind'],
  id: string,
  obstacle: Obstacle,
  resumed = false,
): string {
  const again = resumed ? '' : ` For a new ${kind}, add --again.`;
  const why = ` ${describeObstacle(obstacle, id)}`;
  // A command to copy must end the line.
  const advice = obstacle.kind === 'needs_resume' ? again + why : why + again;
  return `This is the stored result of ${id}; nothing was bought.${advice}`;
}

export function joinNotice(
  kind: Overview['kind'],
  id: string,
  hasOtherTerms: boolean,
  staysEconomy = false,
): string {
  const terms = hasOtherTerms ? ` and keeps its own ${kind === 'run' ? 'limits' : 'settings'}` : '';
  const economy = ` It still uses Message Batches. For direct calls: longhaul cancel ${id}, then longhaul resume ${id} --no-economy`;
  return `Following ${id}, which is already running${terms}.${staysEconomy ? economy : ''}`;
}

export function resumeNotice(state: RunState | BatchState, status = 'interrupted'): string {
  const opening = `Resuming ${state.id} (${status})`;
  return 'conversation' in state
    ? `${opening} after ${plural(spendingOf(state).responses, 'stored response')}.`
    : `${opening}. Finished jobs cost nothing.`;
}

/** For work that had a budget, and goes on without. `state` has the new execution already. */
export function droppedBudgetWarning(state: RunState | BatchState): string | undefined {
  if ('conversation' in state)
    return (
      state.header?.batch && `warning: ${state.id} now has only its own limits, and not its batch's budget.`
    );
  const [before, now] = state.executions.slice(-2).map(({ budgetUsd }) => budgetUsd);
  if (!before || now !== null) return undefined;
  return `warning: This continues ${state.id}. Its budget of ${dollars(before)} no longer applies, because none was given this time.`;
}

export function olderWorkNotice(id: string, ageMs: number): string {
  return `warning: This continues ${id}, so the answers that it already has are up to ${duration(ageMs)} old.`;
}

/** The one line that a batch says before it spends. */
export function buyingNotice({ maxAgeMs, done, reused, from, toBuy, columns }: Buying): string {
  const age = ageInWords(maxAgeMs);
  const words: Record<ReasonToBuy, string> = {
    new: 'with no earlier answer',
    edited: 'whose question or settings have changed',
    unfinished: 'left unfinished earlier and started again',
    begun: 'continued from where the work stopped',
    too_old: `whose answer is older than ${age}`,
    could_not_look: 'whose research could not look last time',
    to_compare: 'researched again for --since',
    again: 'asked for anew',
  };
  const reasons = (Object.keys(words) as ReasonToBuy[]).flatMap((reason) => {
    const count = toBuy[reason];
    return count === undefined ? [] : `${count} ${words[reason]}`;
  });
  const jobs = Object.values(toBuy).reduce((sum, count) => sum + count, 0);
  const sources =
    from.length > 2 ? plural(from.length, 'earlier batch', 'earlier batches') : from.join(' and ');
  const cells = cellSentences(columns);
  return [
    done > 0 && `Keeping the ${plural(done, 'job')} that it has finished.`,
    reused > 0 &&
      `Reusing ${plural(reused, 'finished job')} of ${sources}${cells.length > 0 ? '' : ' at no cost'}.`,
    ...cells,
    jobs > 0 && `Buying ${plural(jobs, 'job')}: ${reasons.join(', ')}.`,
    jobs === 0 && cells.length === 0 && 'No job is researched again.',
    ...columns.map(setAsideSentence),
    toBuy.too_old !== undefined && 'To keep older answers, raise --max-age.',
    toBuy.too_old === undefined && reused > 0 && 'To buy everything, add --again.',
  ]
    .filter(Boolean)
    .join(' ');
}

export function noBudgetNotice(ceilingUsd: number): string {
  return `There is no --budget. The limits of the jobs with work left add up to ${dollars(ceilingUsd)}.`;
}

/** What `repair` says before it spends. */
export function repairNotice(columns: ColumnBuying[]): string {
  return cellSentences(columns).join(' ') || 'No cell is left to repair.';
}

function cellSentences(columns: ColumnBuying[]): string[] {
  const cellsThatAre = (fate: 'fromAnswer' | 'repaired'): string | undefined => {
    const some = columns.filter((column) => column[fate] > 0);
    const count = some.reduce((sum, column) => sum + column[fate], 0);
    const names = excerpt(some.map(({ name }) => `"${name}"`).join(', '), 200);
    return count > 0 ? `${plural(count, 'cell')} of ${names}` : undefined;
  };
  const [filled, repaired] = [cellsThatAre('fromAnswer'), cellsThatAre('repaired')];
  return [
    filled && `Filling ${filled} from stored answers, with research only where an answer has no cited value.`,
    repaired && `Repairing ${repaired}.`,
  ].flatMap((sentence) => sentence ?? []);
}

function setAsideSentence({ name, correctionsSetAside: count }: ColumnBuying): string | undefined {
  if (count === undefined) return undefined;
  return `Leaving out ${plural(count, 'correction')} of "${excerpt(name, 100)}" until that column has its earlier description and type again.`;
}

export function formerFileNotice(former: FormerFile, again = false): string {
  const option = again ? `give --reuse ${former.batch} in place of --again` : `add --reuse ${former.batch}`;
  return `${leftBehindSentences(former)} To take those along, ${option} once.`;
}

/** A schedule has no `--reuse`, but its nights carry on the series that a command on its file has begun. */
export function formerFileOfScheduleNotice(former: FormerFile): string {
  return `${leftBehindSentences(former)} To take those along, first run \`longhaul batch\` on this file once, with the same columns and --reuse ${former.batch} --first 1.`;
}

function leftBehindSentences({ file, corrections, isGone }: FormerFile): string {
  const where = isGone ? `${file}, which is gone` : file;
  const what = corrections > 0 ? `answers and ${plural(corrections, 'correction')}` : 'answers';
  return `These rows were last run from ${where}. A file at another path begins a new series, without their ${what}.`;
}

/** Names the batch that this one is compared with, unless an earlier execution has said so. */
export function comparisonNotice(
  { id, execution }: BatchState,
  since: BatchTerms['since'],
): string | undefined {
  if (since === undefined || since === execution?.since) return undefined;
  if (since === null) return 'There is no earlier batch of this file to compare with.';
  return execution
    ? `Comparing the answers that ${id} has with ${since}. To research them again, add --again.`
    : `Comparing with ${since}.`;
}

/** A warning for a batch whose likely cost may not fit under a monthly cap. */
export function capNotice(
  cap: SpendCap,
  { lowUsd, highUsd }: { lowUsd: number; highUsd: number },
): string | undefined {
  const leftUsd = Math.max(0, cap.capUsd - cap.spentUsd - cap.reservedUsd);
  if (highUsd <= leftUsd) return undefined;
  const cost =
    lowUsd === highUsd ? `about ${dollars(lowUsd)}` : `roughly ${dollars(lowUsd)} to ${dollars(highUsd)}`;
  const verdict = lowUsd > leftUsd ? 'will not fit' : 'may not fit';
  return `warning: This batch ${verdict}: it costs ${cost}, and ${dollars(leftUsd)} is left of ${capName(cap)}. It stops at the cap, and can be resumed.`;
}

/** In the largest unit that gives a whole number, such as `30 days`. */
function ageInWords(ms: number): string {
  const units = { day: 86_400_000, hour: 3_600_000, minute: 60_000 };
  const [unit, size] = Object.entries(units).find(([, each]) => ms % each === 0) ?? ['second', 1000];
  return plural(ms / size, unit);
}
