import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from './support/cli.js';
import { historiesOf, library, QUICK } from './support/library.js';
import { answer, call, costing, gate, pause } from './support/world.js';

const echo = { name: 'echo', input_schema: { type: 'object' }, run: () => 'echoed' };
const { run, start, open, play, api } = await library({ tools: [echo], concurrency: 2 });
const economy = { economy: true };
const never = () => new Promise(() => {});

describe('an economy run', () => {
  it('goes through the same loop at half the token price, with the hour cache and 48 hours', async () => {
    const first = pause({ usage: { ...costing(1).usage, webSearchRequests: 1 } });
    const { result, requests, bill } = await run(
      [first, { ...call('echo'), ...costing(1) }, answer('Done.', costing(1))],
      {},
      economy,
    );
    expect(result).toMatchObject({
      status: 'completed',
      answer: 'Done.',
      costUsd: 1.51,
      usage: bill(),
      lost: { attempts: 0 },
    });
    expect(requests().map(({ via, body }) => [via, body.cache_control.ttl])).toEqual(
      Array(3).fill(['batch', '1h']),
    );
    const [{ events }] = await historiesOf(result.id);
    const timer = events.find((event) => event.timerStartedEventAttributes).timerStartedEventAttributes;
    expect(Number(timer.startToFireTimeout.seconds)).toBe(48 * 3600);
  });

  it('classes errored and expired requests like direct ones', async () => {
    const retried = await run([{ error: 529 }, { error: 'expired' }, { error: 500 }, answer()], {}, economy);
    expect(retried.result).toMatchObject({ status: 'completed', lost: { attempts: 0 } });
    const failed = await run([{ error: 400 }], {}, economy);
    expect([failed.result.reason, failed.requests().length]).toEqual(['invalid_request', 1]);
  });

  it('holds no slot while it waits', async () => {
    const held = gate();
    const waiting = await Promise.all(
      Array.from({ length: 5 }, () => start(() => held.midStream().then(() => answer()), {}, economy)),
    );
    await eventually(() => expect(waiting.map(({ requests }) => requests().length)).toEqual([1, 1, 1, 1, 1]));
    expect((await run([answer()])).result.status).toBe('completed');
    held.open();
    for (const { handle } of waiting) expect((await handle.result()).status).toBe('completed');
  });

  it('cancels its Message Batch when it is cancelled, or out of time', async () => {
    const cancelled = await start(never, {}, economy);
    await eventually(() => expect(cancelled.requests()).toHaveLength(1));
    expect(await cancelled.handle.cancel()).toMatchObject({
      status: 'cancelled',
      costUsd: 0,
      lost: { attempts: 0 },
    });
    const late = await run(never, { limits: { wallBudget: '2s' } }, economy);
    expect(late.result).toMatchObject({ reason: 'wall_budget', warnings: [] });
    expect([cancelled, late].map(({ requests }) => requests()[0].outcome)).toEqual([
      'abandoned',
      'abandoned',
    ]);
  });

  it('counts a request that had run before the cancel, and goes on directly when asked', async () => {
    const slow = await open({ timings: { ...QUICK, firstLookMs: 60_000 } });
    const { prompt, requests } = play([pause(costing(1)), answer('Done.', costing(1))]);
    const handle = await slow.start({ prompt }, economy);
    await eventually(() => expect(requests()[0].outcome).toBe('served'));
    expect(await handle.cancel()).toMatchObject({ status: 'cancelled', segments: 1, costUsd: 0.5 });
    await handle.resume({ economy: false });
    expect(await handle.result()).toMatchObject({ status: 'completed', costUsd: 1.5 });
    expect(requests().map(({ via }) => via)).toEqual(['batch', 'stream']);
  });

  it('waits for a Message Batch that takes minutes to cancel, and counts it', async () => {
    let cancels = 0;
    const ignoringCancels = (url, init) => {
      if (!String(url).includes('/cancel')) return fetch(url, init);
      cancels += 1;
      return fetch(String(url).replace('/cancel', ''), { headers: init.headers });
    };
    const anthropic = new Anthropic({ apiKey: 'dummy', baseURL: api.url, fetch: ignoringCancels });
    const held = gate();
    const { prompt } = play(() => held.midStream().then(() => pause(costing(1))));
    const handle = await (await open({ anthropic })).start({ prompt }, economy);
    await held.reached;
    const cancelling = handle.cancel();
    await eventually(() => expect(cancels).toBeGreaterThan(0));

    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 5 * 60_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    await new Promise((resolve) => setTimeout(resolve, 1500));
    held.open();
    expect(await cancelling).toMatchObject({ status: 'cancelled', costUsd: 0.5 });
  });

  it("stays within its worker's share of the API's request limit, however many runs wait", async () => {
    const paced = await open({ timings: { ...QUICK, ordersPerMinute: 12 } });
    const plays = Array.from({ length: 8 }, () => play(never));
    const before = api.calls.length;
    const handles = await Promise.all(plays.map(({ prompt }) => paced.start({ prompt }, economy)));
    const looks = async ({ id }) =>
      (await historiesOf(id))[0].events.filter((event) => event.timerFiredEventAttributes).length;
    await eventually(async () =>
      expect(Math.min(...(await Promise.all(handles.map(looks))))).toBeGreaterThan(3),
    );
    await paced.close();
    expect(api.calls.length - before).toBe(12);
  });
});
