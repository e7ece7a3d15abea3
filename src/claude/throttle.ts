/** Spaces requests out after a refusal, for the limits that no header shows. */
import type { RetryTimings } from './outage.js';

const REMEMBERED_REQUESTS = 20;
/** After a refusal, requests are this much further apart than the accepted ones were. */
const CAUTION = 1.15;
/** The gap narrows slowly at first, when it is close to the limit, and then ever faster. */
const NARROWING = 0.003;

export class Throttle {
  readonly #acceptedAt: number[] = [];
  #slowedAt = -1;
  #slowedToMs = 0;
  #acceptedSince = 0;
  #pausedUntil = 0;
  #lastSentAt = 0;

  constructor(private readonly timings: RetryTimings) {}

  get readyAt(): number {
    return Math.max(this.#pausedUntil, this.#lastSentAt + this.#gapMs);
  }

  get #gapMs(): number {
    return this.#slowedToMs * Math.exp((-NARROWING * this.#acceptedSince ** 2) / 2);
  }

  take(): void {
    this.#lastSentAt = Date.now();
  }

  accepted(): void {
    if (this.#acceptedAt.push(Date.now()) > REMEMBERED_REQUESTS) this.#acceptedAt.shift();
    this.#acceptedSince += 1;
    if (this.#gapMs < 1) this.#slowedToMs = 0;
  }

  /** Holds every request back. A run that was told to wait longer than this does so by itself. */
  pause(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + Math.min(ms, this.timings.longestRetryMs));
  }

  /** Drops to a little under the rate at which requests were accepted. */
  refused(sentAt: number): void {
    const [oldest = -Infinity] = this.#acceptedAt;
    const spanMs = Math.max(Date.now(), this.#pausedUntil) - oldest;
    this.slowDown(sentAt, (spanMs / this.#acceptedAt.length) * CAUTION);
  }

  /** At most doubles the gap, and only once for all the requests that were already on their way. */
  slowDown(sentAt: number, wantedMs = Infinity): void {
    if (sentAt <= this.#slowedAt) return;
    const { firstRetryMs, longestRetryMs } = this.timings;
    this.#slowedToMs = Math.min(wantedMs, Math.max(firstRetryMs, 2 * this.#slowedToMs), longestRetryMs);
    this.#slowedAt = Date.now();
    this.#acceptedSince = 0;
  }
}
