import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from './support/cli.js';
import { historiesOf, library, QUICK } from './support/library.js';
import { answer, API_KEY, call, costing, gate, pause } from './support/world.js';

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
    const late = await run(never, { limits: { wallBudget: '8s' } }, economy);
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

describe('an economy run behind a faulty gateway', () => {
  /** `meddle` gets each call's path, and a function that passes the call on. */
  function clientBehind(meddle, timings = {}) {
    const through = (url, init) =>
      meddle(`${init.method} ${new URL(url).pathname}`, () => fetch(url, init), init);
    const anthropic = new Anthropic({ apiKey: API_KEY, baseURL: api.url, fetch: through });
    return open({ anthropic, timings: { ...QUICK, ...timings } });
  }
  async function behind(meddle, script, job = {}, timings = {}) {
    const client = await clientBehind(meddle, timings);
    const { prompt, requests } = play(script);
    return { handle: await client.start({ prompt, ...job }, economy), requests };
  }
  const notFound = () =>
    Response.json({ error: { type: 'not_found_error', message: 'No' } }, { status: 404 });

  it('finds a Message Batch that was created behind a 502 or 504', async () => {
    const statuses = [503, 502, 504];
    const meddle = async (call, pass) => {
      const status = call === 'POST /v1/messages/batches' && statuses.shift();
      if (!status) return pass();
      if (status !== 503) await pass();
      return new Response('Gateway trouble', { status });
    };
    const { handle, requests } = await behind(meddle, [pause(), answer()]);
    expect(await handle.result()).toMatchObject({ status: 'completed', lost: { attempts: 0 } });
    expect([statuses, requests().length]).toEqual([[], 2]);
  });

  it('buys nothing again for a passing 404, and does for a lasting one', async () => {
    let misses = 2;
    const passing = await behind(
      (call, pass) => (call.startsWith('GET') && misses-- > 0 ? notFound() : pass()),
      [answer()],
    );
    let gone;
    const lasting = await behind(
      (call, pass) => (call.startsWith('GET') && (gone ??= call) === call ? notFound() : pass()),
      [answer()],
    );
    expect([(await passing.handle.result()).lost.attempts, passing.requests().length]).toEqual([0, 1]);
    expect([(await lasting.handle.result()).lost.attempts, lasting.requests().length]).toEqual([1, 2]);
  });

  it("counts in a batch's ledger each request that a 502 has hidden, where Message Batches cannot be listed", async () => {
    let hidden;
    const client = await clientBehind(async (call, pass, { body }) => {
      if (call.startsWith('GET')) return call.endsWith('/batches') ? notFound() : pass();
      const isHidden = hidden === undefined;
      hidden ??= JSON.parse(body).requests.length;
      const response = await pass();
      return isHidden ? new Response('Gateway trouble', { status: 502 }) : response;
    });
    const jobs = [1, 2, 3].map(() => play([answer()]));
    const handle = await client.batch(
      jobs.map(({ prompt }) => ({ prompt })),
      economy,
    );
    expect(await handle.result()).toMatchObject({ counts: { completed: 3 }, lost: { attempts: hidden } });
    expect(jobs.flatMap(({ requests }) => requests())).toHaveLength(3 + hidden);
  });

  it('fetches results through the base URL, wherever results_url leads', async () => {
    const calls = [];
    const meddle = async (call, pass) => {
      calls.push(call);
      if (call.endsWith('/results')) return pass();
      return Response.json({ ...(await (await pass()).json()), results_url: `${api.url}/elsewhere` });
    };
    const { handle } = await behind(meddle, [answer()]);
    expect((await handle.result()).status).toBe('completed');
    expect(calls).not.toContain('GET /elsewhere');
  });

  it('ends a stalled download at the wall budget, names it, and collects it on resume', async () => {
    let isStalled = true;
    const stalled = ({ signal }) =>
      new Response(
        new ReadableStream({
          start: (body) => signal.addEventListener('abort', () => body.error(signal.reason)),
        }),
      );
    const meddle = async (call, pass, init) =>
      isStalled && call.endsWith('/results') ? stalled(init) : pass();
    const { handle, requests } = await behind(
      meddle,
      [answer()],
      { limits: { wallBudget: '8s' } },
      { streamIdleMs: 2000 },
    );
    const events = [];
    for await (const event of handle.progress()) events.push(event);
    expect(await handle.result()).toMatchObject({
      reason: 'wall_budget',
      warnings: expect.arrayContaining([
        expect.stringContaining('could not be read: The Message Batches API did not answer'),
      ]),
    });
    isStalled = false;
    await handle.resume({ limits: { wallBudget: '1h' } });
    expect([(await handle.result()).status, requests().length]).toEqual(['completed', 1]);
  });
});

describe('changing between economy and direct', () => {
  it('cancels the Message Batch of an interrupted run that goes on without economy', async () => {
    const first = await open();
    const { prompt, requests } = play(({ via }) => (via === 'batch' ? never() : answer()));
    const started = await first.start({ prompt }, economy);
    for await (const { type } of started.progress()) if (type === 'waiting') break;
    await first.close();
    const handle = await (await open()).getRun(started.id);
    await handle.resume({ economy: false });
    expect(await handle.result()).toMatchObject({ status: 'completed', lost: { attempts: 0 } });
    expect(requests().map(({ via, outcome }) => `${via} ${outcome}`)).toEqual([
      'batch abandoned',
      'stream served',
    ]);
  });

  it('sends nothing that Message Batches do not take', async () => {
    const job = { request: { speed: 'fast' }, limits: { maxContinuations: 0 } };
    const { handle, requests } = await run([pause(), answer()], job);
    const outcome = await handle.resume({ ...economy, limits: { maxContinuations: 5 } }).then(
      async () => (await handle.result()).error,
      (error) => error.message,
    );
    expect(outcome).toContain('request.speed');
    expect(requests()).toHaveLength(1);
    await handle.resume({ economy: false, limits: { maxContinuations: 5 } });
    expect((await handle.result()).status).toBe('completed');
  });
});
