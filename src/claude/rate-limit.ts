/** One of the API's token buckets, as its `anthropic-ratelimit-*` headers show it. */

const MINUTE = 60_000;
/** The headers give times in whole seconds. */
const ROUNDING_MS = 1000;
const MOST_SPARE_REQUESTS = 8;
/** How much the newest request counts in the usual cost. */
const NEWEST_WEIGHT = 0.2;
/** What is left of the extra margin after each request. */
const MARGIN_KEPT = 0.98;

export type LimitName = 'requests' | 'input-tokens' | 'output-tokens';

export class RateLimit {
  /** What a request usually takes from the bucket. */
  #cost: number;
  #level = 0;
  #levelAt = 0;
  /** The most that it has been seen to hold. A limit a minute may be enforced a second at a time. */
  #capacity = 0;
  #refillPerMs: number | undefined;
  #isEmpty = false;
  /** In requests. It grows with each refusal, for when there are more workers than the bucket has room for. */
  #extraMargin = 0;
  #refusedAt = -1;

  constructor(private readonly name: LimitName) {
    this.#cost = name === 'requests' ? 1 : 0;
  }

  /** `unanswered` counts the other requests that have been sent, which the headers may not include yet. */
  read(headers: Headers, unanswered: number): void {
    const header = (part: string): string => headers.get(`anthropic-ratelimit-${this.name}-${part}`) ?? '';
    const limit = Number.parseFloat(header('limit'));
    const remaining = Number.parseFloat(header('remaining'));
    this.#isEmpty = remaining < Math.max(1, this.#cost);
    if (!(limit > 0 && remaining >= 0)) return;

    // Output is counted as it is produced, so this response's own is still to come.
    const isCounted = this.name !== 'output-tokens';
    this.#capacity = Math.min(limit, Math.max(this.#capacity, remaining + this.#cost));
    this.#level = remaining - this.#cost * (isCounted ? unanswered : unanswered + 1);
    this.#levelAt = Date.now();
    // A gateway's limit may be for less than a minute, which shows in how soon the bucket is full.
    const fullInMs = Math.max(0, Date.parse(header('reset')) - Date.parse(headers.get('date') ?? ''));
    const seenPerMs = (this.#capacity - remaining) / (fullInMs + ROUNDING_MS) || 0;
    this.#refillPerMs = Math.max(limit / MINUTE, seenPerMs);
  }

  /** Whether the headers just read explain a refusal. Requests that were sent together count as one. */
  explainsRefusal(sentAt: number): boolean {
    if (this.#isEmpty && sentAt > this.#refusedAt) {
      this.#extraMargin += 1;
      this.#refusedAt = Date.now();
    }
    return this.#isEmpty;
  }

  learnCost(cost: number): void {
    this.#cost = this.#cost === 0 ? cost : this.#cost + (cost - this.#cost) * NEWEST_WEIGHT;
  }

  /**
   * When a request fits with a few to spare. That margin is what lets workers share an account: the more of them
   * draw on the bucket, the lower each one finds it, and the longer each one waits.
   */
  get readyAt(): number {
    if (this.#refillPerMs === undefined) return 0;
    const spare = Math.min(this.#capacity / 2, this.#cost * MOST_SPARE_REQUESTS);
    const needed = Math.min(this.#capacity, this.#cost + spare) + this.#cost * this.#extraMargin;
    return this.#levelAt + Math.max(0, needed - this.#level) / this.#refillPerMs;
  }

  take(): void {
    const now = Date.now();
    const refilled = this.#level + (now - this.#levelAt) * (this.#refillPerMs ?? 0);
    this.#level = Math.min(this.#capacity, refilled) - this.#cost;
    this.#levelAt = now;
    this.#extraMargin *= MARGIN_KEPT;
  }
}
