import { hasNote } from '../core/job/notes.js';
import type { RunResult } from '../core/job/result.js';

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
