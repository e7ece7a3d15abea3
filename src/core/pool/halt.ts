/** Stops a batch when several jobs in a row fail for a reason that the rest would share. */
import type { HaltNote } from '../job/notes.js';
import type { RunOutcome } from '../protocol.js';

export interface HaltRules {
  /** Reasons for failing that the next job would meet too. */
  reasons: string[];
  /** How many such failures in a row halt the pool. */
  inARow: number;
  /** A job that ends with lost attempts and no segment counts as such a failure, whatever stopped it. */
  lostAttempts?: true;
  /** One job whose whole wall budget went on an outage halts the pool. */
  outage?: true;
}

export const HALT_RULES: HaltRules = {
  reasons: [
    'authentication',
    'billing',
    'spend_limit',
    'permission',
    'not_found',
    'unreachable',
    'bad_response',
    'internal',
  ],
  inARow: 3,
  lostAttempts: true,
  outage: true,
};

/** The part of a pool's ledger that is kept here. */
export interface HaltState {
  accountFailures: number;
}

/** Counts a job's ending, and says why to halt if that is due. */
export function watchForHalt(state: HaltState, outcome: RunOutcome, rules: HaltRules): HaltNote | undefined {
  if (rules.outage && outcome.outage !== undefined)
    return { kind: 'halted', failures: 1, reason: 'outage', error: outcome.outage };
  const trouble = sharedTrouble(outcome, rules);
  state.accountFailures = trouble ? state.accountFailures + 1 : 0;
  if (!trouble || state.accountFailures < rules.inARow) return undefined;
  return { kind: 'halted', failures: rules.inARow, ...trouble };
}

/**
 * Whether the job's failure may be its own. A resumed batch tries such jobs one after the other, so their failing again
 * must not halt it.
 */
export function isOwnTrouble(outcome: RunOutcome | undefined): boolean {
  return outcome?.status === 'failed' && ['not_found', 'lost_attempts', 'internal'].includes(outcome.reason);
}

function sharedTrouble(
  outcome: RunOutcome,
  rules: HaltRules,
): Pick<HaltNote, 'reason' | 'error'> | undefined {
  const error = outcome.status === 'failed' ? outcome.error : '';
  if (outcome.status === 'failed' && rules.reasons.includes(outcome.reason))
    return { reason: outcome.reason, error };
  // Histories from before format 3 have only the run's own segments to go by.
  const { responses = outcome.segments } = outcome;
  const gotNothing = responses === 0 && outcome.lost.attempts > 0 && outcome.status !== 'cancelled';
  return rules.lostAttempts && gotNothing ? { reason: 'lost_attempts', error } : undefined;
}
