export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  webSearchRequests: number;
  webFetchRequests: number;
}

/** A rough rule, for estimates of a prompt that has not been sent. */
export const CHARACTERS_PER_TOKEN = 2.5;

export const NO_USAGE: Usage = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  webSearchRequests: 0,
  webFetchRequests: 0,
};

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    webSearchRequests: a.webSearchRequests + b.webSearchRequests,
    webFetchRequests: a.webFetchRequests + b.webFetchRequests,
  };
}

/** The API's three input counters are disjoint, so their sum is all that the model read. */
export function promptTokens(usage: Usage): number {
  return usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
}

export function totalTokens(usage: Usage): number {
  return promptTokens(usage) + usage.outputTokens;
}

export function cacheHitRate(usage: Usage): number {
  return usage.cacheReadTokens / (promptTokens(usage) || 1);
}

/** Money is summed in whole micro-dollars, so that totals are exact, and shown in dollars. */
export function toUsd(micros: number): number {
  return micros / 1e6;
}

export function toMicros(usd: number): number {
  return Math.round(usd * 1e6);
}

/** In whole micro-dollars, so that the sum is exact. */
export function sumUsd(amounts: number[]): number {
  return toUsd(amounts.reduce((sum, usd) => sum + toMicros(usd), 0));
}

/** What a job has asked for and bought. Unlike its usage, this says when, and from which model. */
export interface Spending {
  /** Attempts, whatever came of them. */
  requests: number;
  /** The attempts that gave a segment. */
  responses: number;
  /** What caching saved, net of the surcharge on writes. */
  savedMicros: number;
  /** Models that had no price, and were charged at the most expensive rates. */
  unpriced: string[];
  /** Every segment, and what lost attempts had reported. */
  purchases: Purchase[];
}

/** All that was bought from one model within one minute. */
export interface Purchase {
  at: string;
  model: string;
  micros: number;
}
