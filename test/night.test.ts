/** Batches under the trouble of a whole account. Each test has a worker of its own, since workers learn. */
import { Worker } from '@temporalio/worker';
import { describe, expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { blocks } from '../src/testing/index.js';
import { localWorker } from '../src/worker.js';
import { eventually } from './support/cli.js';
import { historiesOf, QUICK } from './support/library.js';
import { answer, costing, createWorld, pause } from './support/world.js';

async function night(script, { timings, ...simulator } = {}) {
  const { api, env } = await createWorld({ script, ...simulator });
  const longhaul = await connect({ env, worker: localWorker({ timings: { ...QUICK, ...timings } }) });
  onTestFinished(async () => {
    await longhaul.close();
    await api.close();
  });
  const batch = (count, options, job = {}) =>
    longhaul.batch(
      Array.from({ length: count }, (_, index) => ({ prompt: `Job ${index}`, ...job })),
      options,
    );
  const refusals = () => api.requests.filter(({ outcome }) => outcome === 'error').length;
  return { api, longhaul, batch, refusals };
}

const PATIENT = { firstRetryMs: 200, longestRetryMs: 60_000 };

describe('a rate limit', () => {
  it('is kept to by the runs of a batch together', async () => {
    const rateLimits = { requests: { perMinute: 600, burst: 8 } };
    const { batch, refusals } = await night(({ turn }) => (turn < 2 ? pause() : answer()), {
      rateLimits,
      // For this long, a request that has no answer yet holds the others back.
      timings: { ...PATIENT, firstRetryMs: 2000 },
    });
    expect((await (await batch(16, { concurrency: 16 })).result()).counts).toEqual({ completed: 16 });
    expect(refusals()).toBeLessThanOrEqual(4);
  });

  it('costs a job that has sent nothing none of its wall budget, and its history replays', async () => {
    const rateLimits = { requests: { perMinute: 6, burst: 1 } };
    const { longhaul, api } = await night(() => answer(), { rateLimits, timings: PATIENT });
    await longhaul.run({ prompt: 'First' });
    const late = await longhaul.start({ prompt: 'Second', limits: { wallBudget: '5s' } });
    const events = [];
    for await (const event of late.progress()) events.push(event);
    expect(await late.result()).toMatchObject({ status: 'completed', lost: { attempts: 0 }, warnings: [] });
    expect(events).toContainEqual({ type: 'queued', reason: 'rate_limit' });
    expect(api.requests).toHaveLength(2);
    const [history] = await historiesOf(late.id);
    await Worker.runReplayHistory(
      { workflowBundle: { codePath: 'dist/workflow-bundle.js' } },
      history,
      late.id,
    );
  });

  it('is no reason to wait after a cancel', async () => {
    const rateLimits = { requests: { perMinute: 0.1, burst: 1 } };
    const { longhaul } = await night(() => pause(), {
      rateLimits,
      timings: { ...PATIENT, turnWaitMs: 600_000 },
    });
    const handle = await longhaul.start({ prompt: 'Waits for ten minutes', limits: { wallBudget: '2h' } });
    for await (const { type } of handle.progress()) if (type === 'queued') break;
    expect(await handle.cancel()).toMatchObject({ status: 'cancelled', segments: 1, lost: { attempts: 0 } });
  });

  it('on searches, which comes inside a 200, holds the next job of a batch back', async () => {
    const throttled = {
      content: [blocks.search('q', { error: 'too_many_requests' }), blocks.text('No luck.')],
    };
    const { batch, api } = await night([throttled, answer()], {
      timings: { ...PATIENT, firstRetryMs: 2000 },
    });
    const handle = await batch(2, { concurrency: 1 });
    expect((await handle.result()).counts).toEqual({ completed: 2 });
    expect(api.requests[1].at - api.requests[0].at).toBeGreaterThanOrEqual(2000);
  });
});

describe('an outage', () => {
  it('of 529s is probed by one request at a time', async () => {
    const firstRetryMs = 1000;
    const { api, longhaul, batch, refusals } = await night(() => answer(), {
      timings: { ...PATIENT, firstRetryMs },
    });
    await api.startOutage(529);
    // Until the worker knows of the outage, a busy machine lets any number of requests go together.
    const first = await longhaul.start({ prompt: 'Finds the outage' });
    await eventually(() => expect(refusals()).toBeGreaterThanOrEqual(4));
    await first.cancel();

    const known = api.requests.length;
    const handle = await batch(12, { concurrency: 12 });
    await eventually(() => expect(refusals()).toBeGreaterThanOrEqual(known + 5));
    await api.endOutage();
    expect((await handle.result()).counts).toEqual({ completed: 12 });
    expect(api.requests[known + 4].at - api.requests[known].at).toBeGreaterThanOrEqual(3 * firstRetryMs);
  });

  it('of the network is waited out by new jobs too, once the worker has reached the API', async () => {
    const { api, longhaul, batch } = await night(() => answer());
    await longhaul.run({ prompt: 'Before' });
    await api.startOutage('refused');
    const handle = await batch(4, { concurrency: 2 });
    await eventually(async () =>
      expect((await (await longhaul.getRun(`${handle.id}.1`)).details()).attempts.length).toBeGreaterThan(6),
    );
    await api.endOutage();
    expect((await handle.result()).counts).toEqual({ completed: 4 });
  });
});

describe('a batch halts, with one message,', () => {
  it('on a 403 from its middle on', async () => {
    const { batch } = await night(({ index }) => (index < 2 ? answer() : { error: 403 }));
    expect(await (await batch(9, { concurrency: 1 })).result()).toMatchObject({
      counts: { completed: 2, failed: 3, not_started: 4 },
      warnings: [expect.stringContaining('3 permission failures in a row')],
    });
  });

  it('when its worker has never reached the API', async () => {
    const { api, batch } = await night(() => answer());
    await api.startOutage('refused');
    expect(await (await batch(5, { concurrency: 1 })).result()).toMatchObject({
      counts: { failed: 3, not_started: 2 },
      warnings: [expect.stringContaining('ECONNREFUSED')],
    });
  });

  it('after three jobs in a row that got only broken streams', async () => {
    const { batch } = await night(() => answer('x', { fault: 'eof' }));
    const { counts, warnings } = await (await batch(5, { concurrency: 1 })).result();
    expect(counts).toEqual({ failed: 3, not_started: 2 });
    expect(warnings).toContainEqual(expect.stringContaining('3 in a row got only responses that broke off'));
  });

  it("when an outage has lasted a job's wall budget, shows the wait, and goes on when resumed", async () => {
    const { api, batch } = await night(() => answer(), { timings: { ...PATIENT, firstRetryMs: 1500 } });
    await api.startOutage(529);
    const handle = await batch(24, { concurrency: 12 }, { limits: { wallBudget: '8s' } });
    const waits = new Set();
    for await (const { waiting } of handle.progress()) waits.add(waiting);
    const { counts, warnings } = await handle.result();
    const asked = new Set(api.requests.map(({ prompt }) => prompt)).size;
    expect(counts).toEqual({ aborted: asked, not_started: 24 - asked });
    expect(asked).toBeLessThan(24);
    expect(warnings).toEqual([expect.stringMatching(/as long as a job's wall budget: 529/)]);
    expect(waits).toContain('waiting for the API to recover');

    await api.endOutage();
    await handle.resume({ limits: { wallBudget: '1h' } });
    expect((await handle.result()).counts).toEqual({ completed: 24 });
  });
});

describe('streams that keep breaking', () => {
  it("are counted at what the batch's other jobs cost, so that the budget holds", async () => {
    const { api, batch } = await night(({ index }) =>
      answer('x', { ...costing(0.25), fault: index < 2 ? undefined : 'eof' }),
    );
    const handle = await batch(14, { concurrency: 4, budgetUsd: 2 });
    const { counts, warnings } = await handle.result();
    expect(api.requests.length).toBeLessThanOrEqual(8);
    expect(counts.completed).toBe(2);
    expect(warnings).not.toEqual([]);
  });
});
