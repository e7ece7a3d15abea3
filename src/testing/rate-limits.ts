/** The API's rate limits: token buckets for each model, refilled continuously, and the headers that show them. */
import type { Bill, RateLimit, RateLimits } from './types.js';

const MINUTE = 60_000;
const HEADER_NAMES = { requests: 'requests', inputTokens: 'input-tokens', outputTokens: 'output-tokens' };

type Kind = keyof typeof HEADER_NAMES;

class Bucket {
  readonly size: number;
  #level: number;
  #at = Date.now();

  constructor(readonly limit: RateLimit) {
    this.size = this.#level = limit.burst ?? limit.perMinute;
  }

  get level(): number {
    return Math.min(this.size, this.#level + ((Date.now() - this.#at) * this.limit.perMinute) / MINUTE);
  }

  /** It can go below zero, because what a response uses is known only as it is produced. */
  take(amount: number): void {
    this.#level = Math.min(this.size, this.level - amount);
    this.#at = Date.now();
  }

  msUntil(amount: number): number {
    return Math.max(0, ((Math.min(amount, this.size) - this.level) * MINUTE) / this.limit.perMinute);
  }
}

export class RateLimiter {
  readonly #buckets = new Map<string, Map<Kind, Bucket>>();

  constructor(private readonly limits: RateLimits = {}) {}

  /** Counts a request, or gives the limit that refuses it and the seconds to wait. */
  admit(model: string, inputTokens: number): { limit: string; retryAfter: number } | undefined {
    const buckets = this.#bucketsOf(model);
    const needs = { requests: 1, inputTokens, outputTokens: 1 };
    const [longest] = [...buckets]
      .map(([kind, bucket]) => ({ kind, ms: bucket.msUntil(needs[kind]) }))
      .sort((a, b) => b.ms - a.ms);
    if (longest?.ms) return { limit: HEADER_NAMES[longest.kind], retryAfter: Math.ceil(longest.ms / 1000) };
    buckets.get('requests')?.take(1);
    buckets.get('inputTokens')?.take(inputTokens);
    return undefined;
  }

  /** Replaces the estimate by what the response used. Cache reads are free. */
  settle(model: string, estimate: number, used: Bill | undefined): void {
    const buckets = this.#bucketsOf(model);
    buckets.get('inputTokens')?.take((used ? used.inputTokens + used.cacheWriteTokens : 0) - estimate);
    buckets.get('outputTokens')?.take(used?.outputTokens ?? 0);
  }

  headers(model: string): Record<string, string> {
    if (this.limits.headers === false) return {};
    const entries = [...this.#bucketsOf(model)].flatMap(([kind, bucket]) => {
      const level = Math.max(0, bucket.level);
      const fullAt = new Date(Date.now() + bucket.msUntil(bucket.size));
      return Object.entries({
        limit: bucket.limit.perMinute,
        remaining: kind === 'requests' ? Math.floor(level) : Math.round(level / 1000) * 1000,
        reset: fullAt.toISOString().replace(/\.\d+/, ''),
      }).map(
        ([part, value]) => [`anthropic-ratelimit-${HEADER_NAMES[kind]}-${part}`, String(value)] as const,
      );
    });
    return Object.fromEntries(entries);
  }

  #bucketsOf(model: string): Map<Kind, Bucket> {
    const kinds = Object.keys(HEADER_NAMES) as Kind[];
    const buckets =
      this.#buckets.get(model) ??
      new Map(
        kinds.flatMap((kind) => (this.limits[kind] ? [[kind, new Bucket(this.limits[kind])] as const] : [])),
      );
    this.#buckets.set(model, buckets);
    return buckets;
  }
}
