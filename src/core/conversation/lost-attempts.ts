/** What attempts without a segment cost. */
import { addSpend, type Spend } from '../job/limits.js';
import type { Lost } from '../job/result.js';
import type { Attempt, Segment } from '../log/conversation-records.js';
import { NO_SPEND } from './loop-state.js';
import { addUsage, NO_USAGE, toMicros, totalTokens, toUsd } from '../usage.js';

interface Requests {
  segments: Segment[];
  unstored: Map<string, Attempt>;
}

/** An attempt that never ended counts too: its worker may have died with the stream open. */
export function isLost(attempt: Attempt): boolean {
  return attempt.failure?.outcome !== 'rejected';
}

/**
 * A broken stream reports almost none of its cost, so it is estimated at the run's most expensive segment. Until the
 * run has a segment, the estimate comes from the segments of other runs.
 */
export function lostSpend(conversation: Requests, inFlight?: Attempt): Spend {
  const attempts = lostAttempts(conversation, inFlight);
  if (attempts.length === 0) return NO_SPEND;
  const highest = conversation.segments.map(({ bill }) => spendOn(bill)).reduce(larger, NO_SPEND);
  return attempts
    .map(({ bill, failure, estimate = NO_SPEND }) => {
      if (failure?.outcome === 'duplicate') return spendOn(bill);
      return larger(
        spendOn(bill),
        conversation.segments.length > 0 ? highest : (failure?.estimate ?? estimate),
      );
    })
    .reduce(addSpend);
}

/** `inFlight` is the attempt that a live worker is still making. */
export function lostOf(conversation: Requests, inFlight?: Attempt): Lost {
  const attempts = lostAttempts(conversation, inFlight);
  return {
    attempts: attempts.length,
    usage: attempts.map(({ bill }) => bill?.usage ?? NO_USAGE).reduce(addUsage, NO_USAGE),
    costUsd: toUsd(attempts.reduce((sum, { bill }) => sum + (bill?.micros ?? 0), 0)),
    estimatedCostUsd: toUsd(lostSpend(conversation, inFlight).micros),
  };
}

/** What a budget is charged for a run or a batch: its segments, and its lost attempts at their estimate. */
export function countedMicros({ costUsd, lost }: { costUsd: number; lost: Omit<Lost, 'usage'> }): number {
  return toMicros(costUsd - lost.costUsd + lost.estimatedCostUsd);
}

/** What limits count for one attempt that has ended. */
export function costOfAttempt({ segments }: Requests, attempt: Attempt): number {
  const segment = segments.findLast(({ sent }) => sent === attempt);
  return (
    segment?.bill.micros ?? lostSpend({ segments, unstored: new Map([[attempt.attempt, attempt]]) }).micros
  );
}

function lostAttempts(conversation: Requests, inFlight: Attempt | undefined): Attempt[] {
  return [...conversation.unstored.values()].filter((attempt) => isLost(attempt) && attempt !== inFlight);
}

export function spendOn(bill: Attempt['bill']): Spend {
  return bill ? { micros: bill.micros, tokens: totalTokens(bill.usage) } : NO_SPEND;
}

export function larger(a: Spend, b: Spend): Spend {
  return { micros: Math.max(a.micros, b.micros), tokens: Math.max(a.tokens, b.tokens) };
}
