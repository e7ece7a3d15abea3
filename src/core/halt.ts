/** When trouble is the whole night's, so that a pool starts no more jobs. */
import type { Outcome } from './result.js';
import type { RunState } from './run-state.js';

export interface HaltRules {
  /** Reasons for failing that the next job would meet too. */
  reasons: string[];
  /** How many such failures in a row halt the pool. */
  inARow: number;
}

export const HALT_RULES: HaltRules = { reasons: ['authentication', 'billing', 'spend_limit'], inARow: 3 };

/** What the histories of format 1 went by. */
export const FORMAT_1_HALT_RULES: HaltRules = {
  reasons: ['authentication', 'billing', 'spend_limit'],
  inARow: 3,
};

/** The part of a pool's ledger that is kept here. */
export interface HaltState {
  accountFailures: number;
}

export interface HaltNote {
  kind: 'halted';
  failures: number;
  reason: string;
  error: string;
}

/** Counts a job's ending, and says why to halt if that is due. */
export function watchForHalt(state: HaltState, outcome: Outcome, rules: HaltRules): HaltNote | undefined {
  const isShared = outcome.status === 'failed' && rules.reasons.includes(outcome.reason);
  state.accountFailures = isShared ? state.accountFailures + 1 : 0;
  if (!isShared || state.accountFailures < rules.inARow) return undefined;
  return { kind: 'halted', failures: rules.inARow, reason: outcome.reason, error: outcome.error };
}

/** Whether a batch shows this run as `not_started`. */
export function hasNotStarted(run: RunState): boolean {
  return run.execution === undefined;
}
