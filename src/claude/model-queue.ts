/** The requests of one worker that wait to be sent to one model, and all that decides when the next may go. */
import type { WaitReason } from '../core/protocol.js';
import type { Usage } from '../core/usage.js';
import type { Fault } from './errors.js';
import { type Outage, OutageWatch, type RetryTimings } from './outage.js';
import { RateLimit } from './rate-limit.js';
import { Throttle } from './throttle.js';

/** How many requests may await their first answer at the start. Each answer allows one more. */
const FIRST_WINDOW = 4;

export interface Place {
  /** The run has a conversation, which the prompt cache may still hold. */
  isUnderWay: boolean;
  /** Its failed attempts at this segment. */
  failures: number;
  waitingSince: number;
}

/** One request that has been let through. */
export interface Permit {
  readonly sentAt: number;
}

interface Waiter extends Place {
  admit: (permit: Permit) => void;
}

export class ModelQueue {
  readonly #requests = new RateLimit('requests');
  readonly #input = new RateLimit('input-tokens');
  readonly #output = new RateLimit('output-tokens');
  readonly #limits = [this.#requests, this.#input, this.#output];
  readonly #throttle: Throttle;
  readonly #outage: OutageWatch;
  readonly #waiters = new Set<Waiter>();
  /** Oldest first. */
  readonly #unanswered = new Set<Permit>();
  #window = FIRST_WINDOW;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly timings: RetryTimings) {
    this.#throttle = new Throttle(timings);
    this.#outage = new OutageWatch(timings);
  }

  get outage(): Outage | undefined {
    return this.#outage.current;
  }

  /** What holds requests back now, apart from the gentle start. */
  get waitReason(): WaitReason | undefined {
    if (this.outage) return 'outage';
    return this.#allowedAt > Date.now() ? 'rate_limit' : undefined;
  }

  /** Resolves when the request may be sent, or with nothing after `longestMs` or an abort. */
  enter(place: Place, longestMs: number, signal: AbortSignal): Promise<Permit | undefined> {
    if (signal.aborted) return Promise.resolve(undefined);
    if (this.#waiters.size === 0 && this.#readyAt() <= Date.now()) return Promise.resolve(this.#take());
    return new Promise((resolve) => {
      const leave = (permit?: Permit): void => {
        this.#waiters.delete(waiter);
        clearTimeout(timer);
        signal.removeEventListener('abort', giveUp);
        resolve(permit);
      };
      const giveUp = (): void => leave();
      const waiter = { ...place, admit: leave };
      const timer = setTimeout(giveUp, longestMs);
      signal.addEventListener('abort', giveUp);
      this.#waiters.add(waiter);
      this.#admitWaiters();
    });
  }

  /** A response has begun. */
  accepted(permit: Permit, headers: Headers | undefined): void {
    if (this.#unanswered.delete(permit)) this.#window += 1;
    this.#read(headers);
    this.#throttle.accepted();
    this.#outage.accepted();
    this.#admitWaiters();
  }

  /** A request has failed before any response began, in a way that may pass. */
  failed(permit: Permit, fault: Fault): void {
    this.#unanswered.delete(permit);
    this.#read(fault.headers);
    this.#throttle.pause(fault.retryAfterMs ?? 0);
    if (fault.errorClass === 'rate_limit') this.#refused(permit);
    this.#outage.failed(fault.message);
    if (this.outage) this.#window = FIRST_WINDOW;
    this.#admitWaiters();
  }

  /** The request was not sent, or its end says nothing about the API's state. */
  release(permit: Permit): void {
    if (this.#unanswered.delete(permit)) this.#admitWaiters();
  }

  /** Cache reads do not count toward the input limit. */
  used({ inputTokens, cacheWriteTokens, outputTokens }: Usage): void {
    this.#input.learnCost(inputTokens + cacheWriteTokens);
    this.#output.learnCost(outputTokens);
  }

  slowDown({ sentAt }: Permit): void {
    this.#throttle.pause(this.timings.firstRetryMs);
    this.#throttle.slowDown(sentAt);
  }

  #refused({ sentAt }: Permit): void {
    const isExplained = this.#limits.filter((limit) => limit.explainsRefusal(sentAt)).length > 0;
    // The gaps of an outage say nothing of the rate that the API allows.
    if (!isExplained && !this.outage) this.#throttle.refused(sentAt);
  }

  #read(headers: Headers | undefined): void {
    if (headers) for (const limit of this.#limits) limit.read(headers, this.#unanswered.size);
  }

  get #allowedAt(): number {
    return Math.max(...[...this.#limits, this.#throttle, this.#outage].map(({ readyAt }) => readyAt));
  }

  #readyAt(): number {
    const { firstRetryMs } = this.timings;
    for (const permit of this.#unanswered) {
      const patientUntil = permit.sentAt + firstRetryMs;
      if (patientUntil > Date.now())
        return Math.max(this.#allowedAt, this.#unanswered.size < this.#window ? 0 : patientUntil);
      // A refusal comes at once, so a request that is still waiting has most likely been accepted.
      this.#unanswered.delete(permit);
      this.#window += 1;
    }
    return this.#allowedAt;
  }

  #take(): Permit {
    for (const rule of [...this.#limits, this.#throttle, this.#outage]) rule.take();
    const permit = { sentAt: Date.now() };
    this.#unanswered.add(permit);
    return permit;
  }

  #admitWaiters(): void {
    clearTimeout(this.#timer);
    while (this.#waiters.size > 0) {
      const waitMs = this.#readyAt() - Date.now();
      if (waitMs > 0) {
        const cappedMs = Math.min(Math.ceil(waitMs), this.timings.longestRetryMs);
        this.#timer = setTimeout(() => this.#admitWaiters(), cappedMs).unref();
        return;
      }
      const isProbe = this.outage !== undefined;
      [...this.#waiters].reduce((a, b) => (compare(a, b, isProbe) <= 0 ? a : b)).admit(this.#take());
    }
  }
}

/**
 * The order in which waiting requests are sent. In an outage, those with the fewest failures go first, so that one
 * request which always fails cannot look like an outage.
 */
function compare(a: Place, b: Place, isProbe: boolean): number {
  return (
    (isProbe ? a.failures - b.failures : 0) ||
    Number(b.isUnderWay) - Number(a.isUnderWay) ||
    a.waitingSince - b.waitingSince
  );
}
