/** The small state that the workflow carries from one segment to the next. It holds no text. */
import { addSpend, limitReached, type Limits, type Spend } from '../job/limits.js';
import type { LimitReason } from '../job/result.js';
import { addUsage, NO_USAGE, totalTokens, type Usage } from '../usage.js';

/** Why a segment is requested. */
export type RequestPurpose =
  'open' | 'carry_on' | 'tool_results' | 'go_on' | 'nudge' | 'finish' | 'format' | 'wrap_up';

/** What the loop needs to know about one segment. Facts that do not apply are left out of the history. */
export interface Turn {
  ask: RequestPurpose;
  stopReason: string;
  usage: Usage;
  micros: number;
  /** The client tools to run, by name, in call order. */
  calls?: string[];
  /** If the run ended here, its answer would be blank, or would stop at an earlier cut. */
  blank?: true;
  /** The response did not move the run forward. */
  setback?: 'empty_cut' | 'cut_call' | 'schema';
  resumable?: true;
  invalidOutput?: true;
  /** Why the answer that it ends cannot be called complete as it stands. */
  shortfall?: 'parts' | 'expectation';
  /** A write-up or a format call came back blank, and gets one more try. */
  asksAgain?: true;
  hasFetched?: true;
  /** For a job with `wrapUp`: the likely cost of one more request and of the write-up. The limits keep room for it. */
  reserve?: Spend;
}

export interface LoopState {
  segments: number;
  wrapUps: number;
  usage: Usage;
  micros: number;
  /** Lost attempts, at their estimate. */
  lost: Spend;
  /** The last segment, not counting wrap-ups. */
  last?: Turn;
  /** How many segments in a row have had the last one's setback. */
  streak: number;
  /** The model has been asked again after a blank answer. That happens only once in a run. */
  nudged: boolean;
  /** The model has been asked to finish its answer. That happens only once in a run. */
  askedToFinish?: true;
  /** The user has resumed a run that had given up on the last segment. */
  pardoned: boolean;
  /** A wrap-up has been written since the last segment. */
  wrappedUp: boolean;
  /** That wrap-up was blank, and gets one more try. */
  retriesWrapUp?: true;
}

export const NO_SPEND: Spend = { micros: 0, tokens: 0 };

export const EMPTY_LOOP: LoopState = {
  segments: 0,
  wrapUps: 0,
  usage: NO_USAGE,
  micros: 0,
  lost: NO_SPEND,
  streak: 0,
  nudged: false,
  pardoned: false,
  wrappedUp: false,
};

export function addTurn(loop: LoopState, turn: Turn): LoopState {
  const counted = {
    ...loop,
    segments: loop.segments + 1,
    usage: addUsage(loop.usage, turn.usage),
    micros: loop.micros + turn.micros,
    retriesWrapUp: turn.ask === 'wrap_up' ? turn.asksAgain : undefined,
  };
  // A wrap-up is paid for, but the run goes on later as if it had not been made.
  if (turn.ask === 'wrap_up') return { ...counted, wrapUps: loop.wrapUps + 1, wrappedUp: true };
  return {
    ...counted,
    last: turn,
    streak: turn.setback ? (turn.setback === loop.last?.setback ? loop.streak + 1 : 1) : 0,
    nudged: loop.nudged || turn.ask === 'nudge',
    askedToFinish: turn.ask === 'finish' || loop.askedToFinish,
    pardoned: false,
    wrappedUp: false,
  };
}

/** What limits and budgets count: every segment, and every lost attempt at its estimate. */
function spendOf(loop: LoopState): Spend {
  return addSpend({ micros: loop.micros, tokens: totalTokens(loop.usage) }, loop.lost);
}

/** The limit that forbids the next request, with the cost of a wrap-up held back. */
export function limitAhead(loop: LoopState, limits: Limits): LimitReason | undefined {
  const spend = addSpend(spendOf(loop), loop.last?.reserve ?? NO_SPEND);
  return limitReached(limits, loop.segments - loop.wrapUps, spend);
}
