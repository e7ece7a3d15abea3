/** Tells an outage from a stray error, and says when to probe it. */

const FAILURES_IN_A_ROW = 3;
/** Probes are this share of the outage's length apart, so its end is seen soon and a long one costs few. */
const PROBE_SHARE = 1 / 8;
/** After this many of the longest waits with no request, nobody knows whether the outage went on. */
const STALE_AFTER_WAITS = 10;

export interface RetryTimings {
  firstRetryMs: number;
  longestRetryMs: number;
}

export interface Outage {
  lastedMs: number;
  error: string;
  probeEveryMs: number;
}

export class OutageWatch {
  #failures = 0;
  #firstFailureAt = 0;
  #lastFailureAt = 0;
  #lastSentAt = 0;
  #error = '';

  constructor(private readonly timings: RetryTimings) {}

  get current(): Outage | undefined {
    if (this.#failures < FAILURES_IN_A_ROW || this.#isStale) return undefined;
    const { firstRetryMs, longestRetryMs } = this.timings;
    const shareMs = (this.#lastFailureAt - this.#firstFailureAt) * PROBE_SHARE;
    return {
      lastedMs: Date.now() - this.#firstFailureAt,
      error: this.#error,
      probeEveryMs: Math.min(Math.max(firstRetryMs, shareMs), longestRetryMs),
    };
  }

  get readyAt(): number {
    const outage = this.current;
    return outage ? Math.max(this.#lastSentAt, this.#lastFailureAt) + outage.probeEveryMs : 0;
  }

  get #isStale(): boolean {
    const quietMs = Date.now() - Math.max(this.#lastSentAt, this.#lastFailureAt);
    return quietMs > STALE_AFTER_WAITS * Math.max(1000, this.timings.longestRetryMs);
  }

  take(): void {
    if (this.#isStale) this.#failures = 0;
    this.#lastSentAt = Date.now();
  }

  accepted(): void {
    this.#failures = 0;
  }

  failed(error: string): void {
    if (this.#failures === 0) this.#firstFailureAt = Date.now();
    this.#failures += 1;
    this.#lastFailureAt = Date.now();
    this.#error = error;
  }
}
