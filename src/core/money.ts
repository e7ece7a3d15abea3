import { toMicros, toUsd } from './usage.js';

/** In whole micro-dollars, so that the sum is exact. */
export function sumUsd(amounts: number[]): number {
  return toUsd(amounts.reduce((sum, usd) => sum + toMicros(usd), 0));
}
