import type { LimitReason } from './result.js';
import { toMicros } from '../usage.js';

export interface LimitOptions {
  /** N allows N + 1 segments. @default 50 */
  maxContinuations?: number;
  /** A duration with its unit, such as `90s` or `1h`. @default '1h', and '48h' for economy runs */
  wallBudget?: string;
  /** @default 5 */
  maxCostUsd?: number;
  maxTotalTokens?: number;
}

export interface Limits {
  maxContinuations: number;
  wallBudgetMs: number;
  maxCostUsd: number;
  maxTotalTokens: number | null;
}

const HOUR = 3_600_000;

export function defaultLimits(economy: boolean): Limits {
  return {
    maxContinuations: 50,
    wallBudgetMs: economy ? 48 * HOUR : HOUR,
    maxCostUsd: 5,
    maxTotalTokens: null,
  };
}

/** What a run spends: money, in millionths of a dollar, and tokens. */
export interface Spend {
  micros: number;
  tokens: number;
}

export function addSpend(a: Spend, b: Spend): Spend {
  return { micros: a.micros + b.micros, tokens: a.tokens + b.tokens };
}

/** The limit that forbids one more request, if any does. The wall budget is the workflow's timer instead. */
export function limitReached(limits: Limits, segments: number, spend: Spend): LimitReason | undefined {
  if (segments > limits.maxContinuations) return 'max_continuations';
  if (spend.micros >= toMicros(limits.maxCostUsd)) return 'max_cost';
  if (spend.tokens >= (limits.maxTotalTokens ?? Infinity)) return 'max_total_tokens';
  return undefined;
}
