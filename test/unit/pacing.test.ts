/** The worker's queue against the simulator's buckets, on a fake clock. */
import { setMaxListeners } from 'node:events';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { ModelQueue } from '../../src/claude/model-queue.js';
import { NO_USAGE } from '../../src/core/usage.js';
import { RateLimiter } from '../../src/testing/rate-limits.js';

const TIMINGS = { firstRetryMs: 1000, longestRetryMs: 60_000 };
const PLACE = { isUnderWay: false, failures: 0, waitingSince: 0 };
const USAGE = { ...NO_USAGE, inputTokens: 5000, outputTokens: 2000 };
const OVERLOADED = { errorClass: 'overloaded', message: '529', retry: true, answered: true };
const { signal } = new AbortController();
setMaxListeners(0, signal);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** 60 runs of 4 requests. `rewrite` may change the headers, and `isDown` gets the time since the start. */
async function night({ limits, workers = 1, responseMs = 100, isDown = () => false, rewrite = {} }) {
  const began = Date.now();
  const limiter = new RateLimiter(limits);
  const queues = Array.from({ length: workers }, () => new ModelQueue(TIMINGS));
  const seen = { refusals: 0, lateRefusals: 0, ms: 0 };
  async function request(queue) {
    for (let failures = 0; ; failures += 1) {
      const permit = await queue.enter({ ...PLACE, failures }, 1e9, signal);
      await sleep(10);
      const down = isDown(Date.now() - began);
      const refusal = down || limiter.admit('model', USAGE.inputTokens);
      const headers = new Headers({
        ...limiter.headers('model'),
        date: new Date().toUTCString(),
        ...rewrite,
      });
      await sleep(10);
      if (!refusal) {
        queue.accepted(permit, headers);
        await sleep(responseMs);
        limiter.settle('model', USAGE.inputTokens, USAGE);
        return queue.used(USAGE);
      }
      seen.refusals += 1;
      if (Date.now() - began > 30_000) seen.lateRefusals += 1;
      const limited = {
        ...OVERLOADED,
        errorClass: 'rate_limit',
        headers,
        retryAfterMs: refusal.retryAfter * 1000,
      };
      queue.failed(permit, down ? OVERLOADED : limited);
      await sleep(1000);
    }
  }
  const runs = Array.from({ length: 60 }, async (_, run) => {
    for (let segment = 0; segment < 4; segment += 1) await request(queues[(run + segment) % workers]);
    seen.ms = Date.now() - began;
  });
  await vi.runAllTimersAsync();
  await Promise.all(runs);
  return seen;
}

describe('240 requests, where the API allows 4 a second in bursts of 8', () => {
  const LEAST_MS = 58_000;
  const requests = { perMinute: 240, burst: 8 };
  const inputTokens = { perMinute: 240 * 5000, burst: 8 * 5000 };
  const outputTokens = { perMinute: 240 * 2000, burst: 8 * 2000 };

  it.each([
    ['requests', { limits: { requests } }],
    ['input tokens', { limits: { inputTokens } }],
    ['output tokens', { limits: { outputTokens } }],
    ['requests, from three workers', { limits: { requests }, workers: 3 }],
    ['tokens, from three workers', { limits: { inputTokens, outputTokens }, workers: 3 }],
    ['requests, with no headers', { limits: { requests, headers: false } }],
  ])('are seldom refused and waste little time under a limit on %s', async (_, setup) => {
    const { refusals, ms } = await night(setup);
    expect(refusals / 240).toBeLessThanOrEqual(0.1);
    expect(ms / LEAST_MS).toBeLessThanOrEqual(1.15);
  });

  it.each([
    ['three workers and no headers', { limits: { requests, headers: false }, workers: 3 }],
    ['ten workers', { limits: { requests }, workers: 10 }],
    ['no bursts', { limits: { requests: { perMinute: 240, burst: 1 } } }],
    [
      'a gateway that gives the burst as its limit',
      { limits: { requests }, rewrite: { 'anthropic-ratelimit-requests-limit': '8' } },
    ],
  ])('converge with %s', async (_, setup) => {
    const { lateRefusals, ms } = await night(setup);
    expect(lateRefusals / 120).toBeLessThanOrEqual(0.25);
    expect(ms / LEAST_MS).toBeLessThanOrEqual(1.5);
  });

  it('are hardly delayed when no limit is in force', async () => {
    expect((await night({})).ms).toBeLessThan(4 * 120 + 150);
  });
});

describe('an outage', () => {
  it('gets single probes, and full speed returns soon after it', async () => {
    const { refusals, ms } = await night({ isDown: (at) => at < 40_000 });
    expect(refusals).toBeLessThan(35);
    expect(ms).toBeLessThan(47_000);
  });

  it('of an hour costs about a probe a minute', async () => {
    expect((await night({ isDown: (at) => at < 3_600_000 })).refusals).toBeLessThan(120);
  });
});

describe('the queue', () => {
  async function paused() {
    const queue = new ModelQueue(TIMINGS);
    queue.failed(await queue.enter(PLACE, 1, signal), { ...OVERLOADED, retryAfterMs: 5000 });
    return queue;
  }

  it('lets runs that are under way go before new ones, and then the longest waiting', async () => {
    const queue = await paused();
    const order = [];
    const places = {
      late: { waitingSince: 2 },
      early: { waitingSince: 1 },
      warm: { waitingSince: 3, isUnderWay: true },
    };
    for (const [name, place] of Object.entries(places))
      void queue.enter({ ...PLACE, ...place }, 1e9, signal).then(() => order.push(name));
    await vi.advanceTimersByTimeAsync(4999);
    expect([order, queue.waitReason]).toEqual([[], 'rate_limit']);
    await vi.advanceTimersByTimeAsync(1);
    expect(order).toEqual(['warm', 'early', 'late']);
  });

  it('is left at once on a cancel', async () => {
    const cancel = new AbortController();
    const waiting = (await paused()).enter(PLACE, 1e9, cancel.signal);
    cancel.abort();
    expect(await waiting).toBeUndefined();
  });
});
