/** What is wrong with one job, in words for a reader. */
import { type Claim, type Evidence, isDisputed, type Verdict } from '../core/job/claims.js';
import { cellText } from '../core/job/columns.js';
import type { AbortReason, RunDetails, RunResult, TruncationReason } from '../core/job/result.js';
import { excerpt, visibleJson } from '../core/text.js';
import { VERDICTS } from '../evidence/verdicts.js';
import { planIn } from './branches.js';
import { describeNote, isHarmless } from './notes.js';
import type { ReportJob } from './report-job.js';
import { cellsIn, claimsIn, isRevised, pendingIn, supportOf } from './support.js';
import { isoDay } from './words.js';

/** Every field can quote a model, a page or a server, so all of it is untrusted text. */
export interface Trouble {
  /** Whole sentences on one line, or nothing. */
  why: string;
  disputes: Dispute[];
  /** The calls that wait for approval, with their arguments. */
  calls: string[];
}

/** A contradicted or unsupported claim, with the checker's passage or else the one that it cites. */
export interface Dispute extends Evidence {
  text: string;
  verdict: Verdict;
}

const REASONS = new Map<string, string>(
  Object.entries({
    max_continuations: 'Stopped at its limit of continuations.',
    wall_budget: 'Stopped when its time ran out.',
    max_cost: 'Stopped at its cost limit.',
    spend_cap: 'Stopped at the monthly spending cap.',
    max_total_tokens: 'Stopped at its token limit.',
    max_tokens: 'Cut off at the length limit of a response.',
    context_window: "Cut off when the model's context window was full.",
    expectation: 'The answer was shorter, or cited fewer sources, than the job expects.',
    empty_response: 'The model ended without an answer.',
    schema: 'The answer did not fit the output schema.',
    unknown_stop_reason: 'The model stopped for a reason that Longhaul does not know.',
  } satisfies Record<AbortReason | TruncationReason, string>),
);

const MOST_DISPUTES = 10;
const MOST_CALLS = 10;

export function troubleOf(job: ReportJob): Trouble {
  const result = job.details?.result;
  const disputed = disputedIn(result);
  // A disputed claim is shown beside its passage.
  const shownOtherwise = ['claim_disputed', ...(isRevised(result) ? ['lookup_failed', 'nothing_cited'] : [])];
  const notes = (result?.notes ?? []).filter(
    (note) => !isHarmless(note) && !shownOtherwise.includes(note.kind),
  );
  const isUntold = job.status === 'completed' && job.comparison?.kind === 'unknown';
  const sentences = [
    whyUnfinished(job),
    isUntold && `Could not tell what changed. ${job.comparison?.summary ?? ''}`,
    disputed.length > 0 &&
      (claimsIn(result).some(isDisputed) && !isRevised(result)
        ? supportOf(result)
        : 'The check disputes a cell.'),
    ...notes.map(describeNote),
  ];
  const pending = pendingIn(result);
  return {
    why: sentences.flatMap((text) => (text ? sentence(text, 500) : [])).join(' '),
    disputes: disputesOf(disputed).slice(0, MOST_DISPUTES),
    calls:
      planIn(pending)?.map((question, index) => `${index + 1}. ${excerpt(question, 1000)}`) ??
      pending.slice(0, MOST_CALLS).map(({ name, input }) => excerpt(`${name} ${visibleJson(input)}`, 1000)),
  };
}

/** The answer's disputed claims, and the disputed cells that rest on none of those. */
export function disputedIn(result: RunResult | null | undefined): Claim[] {
  const claims = isRevised(result) ? [] : claimsIn(result).filter(isDisputed);
  const quotes = new Set(claims.flatMap(({ evidence }) => evidence.map(({ quote }) => quote)));
  const cells = cellsIn(result)
    .map(([column, cell]) => ({ ...cell, text: `${column}: ${cellText(cell)}` }))
    .filter((cell) => isDisputed(cell) && !cell.evidence.some(({ quote }) => quotes.has(quote)));
  return [...claims, ...cells];
}

/** The disputed claims among these, the worst first. */
export function disputesOf(claims: Claim[]): Dispute[] {
  return claims
    .flatMap((claim): Dispute[] => {
      const { text, verdict, passage, evidence } = claim;
      const [first] = evidence;
      if (!verdict || !first || !isDisputed(claim)) return [];
      // A verdict does not say which of several sources its passage is from.
      const isAmbiguous = passage !== undefined && evidence.some(({ url }) => url !== first.url);
      const source = isAmbiguous
        ? { url: null, title: 'One of its sources' }
        : { ...first, title: excerpt(first.title, 100) };
      return [{ ...source, text: excerpt(text, 400), verdict, quote: excerpt(passage ?? first.quote, 600) }];
    })
    .sort((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
}

/** The commands to offer for a job. One that waits for approval gets both `approve` and `deny`. */
export function commandsFor({ id, status, details, problem, canPrune, repairCommand }: ReportJob): string[] {
  if (status === 'not_started') return [];
  if (problem !== undefined) return canPrune ? [`longhaul prune ${id}`] : [];
  if (repairCommand) return details?.nextCommand ? [details.nextCommand, repairCommand] : [repairCommand];
  const command = details?.nextCommand ?? `longhaul show ${id}`;
  return status === 'needs_approval' ? [command, `longhaul deny ${id}`] : [command];
}

export function whyUnfinished(job: ReportJob): string | undefined {
  if (job.problem !== undefined) return sentence(`Its stored run cannot be read: ${job.problem}`, 300);
  const hasWriteUp = job.details?.result && 'writeUp' in job.details.result;
  const sentences = [
    howItEnded(job),
    hasWriteUp && 'It has a write-up of what it had found.',
    job.details && adviceAfterError(job.details),
  ];
  return sentences.filter(Boolean).join(' ') || undefined;
}

/** The error of a refused request ends with its own advice. */
export function adviceAfterError({ reason, advice }: RunDetails): string | null {
  return reason === 'not_found' || reason === 'invalid_request' ? null : advice;
}

export function lastAnswerLine({ lastAnswer }: ReportJob): string | undefined {
  return lastAnswer && `This is its earlier answer, of ${isoDay(lastAnswer.asOf)}.`;
}

function howItEnded({ status, reason, details }: ReportJob): string | undefined {
  const result = details?.result;
  const because = reason ? ` (${excerpt(reason, 60)})` : '';
  switch (status) {
    case 'completed':
    case 'running':
      return undefined;
    case 'not_started':
      return `Never started${because}.`;
    case 'aborted':
    case 'truncated':
      return REASONS.get(reason ?? '') ?? `Stopped early${because}.`;
    case 'failed':
      return result?.status === 'failed'
        ? `Failed${because}: ${sentence(result.error, 300)}`
        : `Failed${because}.`;
    case 'needs_approval': {
      const pending = pendingIn(result);
      if (planIn(pending)) return 'Its plan waits for review.';
      const tools = pending.map(({ name }) => name);
      return `Waits for approval to call ${excerpt([...new Set(tools)].join(', '), 100) || 'a tool'}.`;
    }
    case 'waiting':
      return 'Waiting for a worker on its task queue.';
    case 'interrupted':
      return 'Interrupted: no worker is running it.';
    case 'cancelled':
      return 'Cancelled before it finished.';
    case 'refused':
      return 'The model declined this job. It will not be tried again.';
  }
}

function sentence(text: string, length: number): string {
  return excerpt(text, length).replace(/(?<![.!?…])$/, '.');
}
