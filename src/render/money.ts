/** Amounts of money as a reader sees them. */
import { countedMicros } from '../core/conversation/lost-attempts.js';
import type { BatchResult } from '../core/job/batch-result.js';
import { hasNote } from '../core/job/notes.js';
import type { RunResult } from '../core/job/result.js';
import { dollars, plural } from '../core/text.js';
import { toUsd } from '../core/usage.js';

/** Formats amounts that stand in one column, all with the same decimals. */
export function moneyColumn(amounts: number[]): (usd: number) => string {
  const decimals = amounts.some((usd) => usd > 0 && usd < 0.01) ? 4 : 2;
  return (usd) => `$${usd.toFixed(decimals)}`;
}

/** Its model has no known price, so its cost is an estimate. */
export function isUnpriced(result: RunResult | null | undefined): boolean {
  return hasNote(result?.notes, 'model_unpriced');
}

export function estimated(amount: string, isEstimate: boolean): string {
  return isEstimate ? `${amount} (estimated)` : amount;
}

/** What a budget counts: the cost, with lost attempts at their estimate. */
export function countedUsd(spending: Parameters<typeof countedMicros>[0]): number {
  return toUsd(countedMicros(spending));
}

export function lostLine({ attempts, estimatedCostUsd }: BatchResult['lost']): string | undefined {
  return attempts > 0
    ? `${plural(attempts, 'lost attempt')}, estimated at ${dollars(estimatedCostUsd)}`
    : undefined;
}
