import Anthropic from '@anthropic-ai/sdk';
import getPort from 'get-port';
import { describe, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { historiesOf, library, readable, temporal } from './support/library.js';
import { answer, API_KEY, call, costing, pause, textUnder } from './support/world.js';

const { run, start, api, open, store } = await library({
  timings: { streamIdleMs: 2500, pingsOnlyMs: 3500 },
});

describe('an error that costs nothing', () => {
  it('is retried by Temporal alone, one request an attempt', async () => {
    const errors = [408, 409, 429, 500, 503, 504, 529].map((error) => ({ error }));
    const { result, requests } = await run([
      ...errors,
      { error: 400, code: 'request_body_timeout' },
      answer(),
    ]);
    expect(result).toMatchObject({ status: 'completed', lost: { attempts: 0 }, warnings: [] });
    const [{ events }] = await historiesOf(result.id);
    const attempts = events.map((event) => event.activityTaskStartedEventAttributes?.attempt ?? 0);
    expect([requests().length, Math.max(...attempts)]).toEqual([9, 9]);
  });

  it('waits at least as long as retry-after asks', async () => {
    const { requests } = await run([{ error: 429, retryAfter: 1 }, answer()]);
    const [first, second] = requests();
    expect(second.at - first.at).toBeGreaterThanOrEqual(1000);
  });

  it('is retried until the wall budget ends, and is then named in the warnings', async () => {
    const { result } = await run([{ error: 529 }], { limits: { wallBudget: '8s' } });
    expect(result).toMatchObject({ status: 'aborted', reason: 'wall_budget', costUsd: 0 });
    expect(result.warnings).toContainEqual(expect.stringContaining('529 overloaded_error'));
  });
});

describe('an error that another try cannot fix', () => {
  it.each([
    [{ error: 400 }, 'invalid_request'],
    [{ error: 401 }, 'authentication'],
    [{ error: 402 }, 'billing'],
    [{ error: 403 }, 'permission'],
    [{ error: 404 }, 'not_found'],
    [{ error: 413 }, 'request_too_large'],
    [{ error: 400, message: 'prompt is too long: 1000001 tokens' }, 'request_too_large'],
    [{ error: 429, code: 'enforced_spend_limit_reached' }, 'spend_limit'],
    [{ error: 400, message: 'You have reached your specified API usage limits.' }, 'spend_limit'],
  ])('%j fails the run at once as %s, and keeps what it had', async (step, reason) => {
    const { result, requests } = await run([answer('So far', { stop: 'pause_turn' }), step]);
    expect(result).toMatchObject({
      status: 'failed',
      reason,
      partial: 'So far',
      segments: 1,
      error: expect.stringContaining(String(step.error)),
    });
    expect(requests()).toHaveLength(2);
    expect((await temporal.workflow.getHandle(result.id).describe()).status.name).toBe('FAILED');
  });

  it('never carries the key into the store or the history', async () => {
    const { result } = await run([{ error: 401, message: `invalid x-api-key: ${API_KEY}` }]);
    expect(result.error).toContain('invalid x-api-key: [redacted]');
    expect(textUnder(store) + readable(await historiesOf(result.id))).not.toContain(API_KEY);
  });

  it('includes an API that has never been reached', async () => {
    const anthropic = new Anthropic({ apiKey: API_KEY, baseURL: `http://127.0.0.1:${await getPort()}` });
    const result = await (await open({ anthropic })).run({ prompt: 'Anyone there?' });
    expect(result).toMatchObject({
      status: 'failed',
      reason: 'unreachable',
      error: expect.stringContaining('ECONNREFUSED'),
      lost: { attempts: 0 },
    });
  });
});

describe('an error that says what to change', () => {
  it.each([
    [{ error: 404, message: 'model: claude-nope' }, 'Correct "model"'],
    [{ error: 404 }, 'Check ANTHROPIC_BASE_URL'],
    [{ error: 413 }, 'smaller attachments'],
    [{ error: 400 }, 'Correct the setting'],
  ])('%j says %s', async (step, advice) => {
    expect((await run([step])).result.error).toContain(advice);
  });

  it.each([
    ['fetch', { fetch: () => undefined.headers }],
    ['middleware', { middleware: [() => undefined.headers] }],
  ])("names a bug in the client's %s, and does not retry it", async (where, options) => {
    const client = await open({
      anthropic: new Anthropic({ apiKey: API_KEY, baseURL: api.url, ...options }),
    });
    const handle = await client.start({ prompt: `A bug in ${where}` });
    expect(await handle.result()).toMatchObject({
      status: 'failed',
      reason: 'internal',
      error: expect.stringMatching(/^TypeError: Cannot read properties of undefined.*retries\.test/),
      lost: { attempts: 0 },
    });
    expect((await handle.details()).attempts).toHaveLength(1);
  });
});

describe.concurrent('a response that is unusual but whole', () => {
  it('may think for longer than a stream may otherwise send only pings', async ({ expect }) => {
    const { result } = await run([
      { content: [blocks.thinking(''), blocks.text('Deep.')], thinkingMs: 4500 },
    ]);
    expect(result).toMatchObject({ answer: 'Deep.', lost: { attempts: 0 } });
  });

  it('may come as one JSON body, and is bought once', async ({ expect }) => {
    const { result, requests, bill } = await run([
      pause({ asJson: true }),
      answer('Whole.', { asJson: true }),
    ]);
    expect(result).toMatchObject({ answer: 'Whole.', usage: bill(), lost: { attempts: 0 } });
    expect(requests()).toHaveLength(2);
  });

  it('fails at once if that body is not a message', async ({ expect }) => {
    const fetch = async () => Response.json({ choices: [] });
    const client = await open({ anthropic: new Anthropic({ apiKey: API_KEY, baseURL: api.url, fetch }) });
    expect(await client.run({ prompt: 'Hello' })).toMatchObject({
      reason: 'bad_response',
      error: expect.stringContaining('neither a stream nor a message: {"choices"'),
      lost: { attempts: 1 },
    });
  });
});

describe.concurrent('a stream that breaks', () => {
  it.for(['reset', 'eof', 'overloaded', 'garbage', 'stall', 'pings'])(
    'by %s is lost, retried, and leaves no text behind',
    async (fault, { expect }) => {
      const { handle, requests, bill } = await start([answer('Broken', { fault }), answer()]);
      const result = await handle.result();
      expect(result).toMatchObject({ status: 'completed', text: 'The answer.', usage: bill() });
      expect(result.lost).toMatchObject({ attempts: 1, usage: requests()[0].usage });
    },
  );
});

describe('lost attempts', () => {
  it('include a request that we gave up on before its headers came', async () => {
    const steps = [new Promise(() => {}), answer()];
    expect((await run(() => steps.shift())).result).toMatchObject({
      status: 'completed',
      lost: { attempts: 1 },
    });
  });

  it('include a request that was sent whole and cut before any answer', async () => {
    const limits = { maxCostUsd: 2.5 };
    const { result, requests } = await run([pause(costing(1)), { error: 'hangup' }], { limits });
    expect(result).toMatchObject({ reason: 'max_cost', lost: { attempts: 2, estimatedCostUsd: 2 } });
    expect(requests()).toHaveLength(3);
  });

  it('do not include a response whose connection broke after its end', async () => {
    const { result, requests } = await run([answer('Whole.', { fault: 'reset_after_stop' })]);
    expect(result).toMatchObject({ status: 'completed', answer: 'Whole.', lost: { attempts: 0 } });
    expect(requests()).toHaveLength(1);
  });

  it('fail the run at the fifth, and a resume has five more', async () => {
    const { result, handle, requests } = await run([answer('x', { fault: 'reset' })]);
    expect(result).toMatchObject({ status: 'failed', reason: 'lost_attempts', lost: { attempts: 5 } });
    await handle.resume();
    expect((await handle.result()).lost.attempts).toBe(10);
    expect(requests()).toHaveLength(10);
  });

  it('count against the cost limit at the most expensive segment so far', async () => {
    const { result, requests } = await run([pause(costing(1)), answer('x', { fault: 'reset' })], {
      limits: { maxCostUsd: 2.5 },
    });
    expect(result).toMatchObject({
      status: 'aborted',
      reason: 'max_cost',
      lost: { attempts: 2, estimatedCostUsd: 2 },
    });
    expect(result.lost.costUsd).toBeGreaterThan(0);
    expect(result.costUsd).toBeCloseTo(1 + result.lost.costUsd, 6);
    expect(requests()).toHaveLength(3);
  });
});

describe('the container', () => {
  const withCode = { serverTools: ['code_execution'] };
  const inSandbox = (container, ...content) => ({
    content: [blocks.code('1 + 1'), ...content],
    stop: 'pause_turn',
    container,
  });

  it('is the newest one, on every kind of continuation', async () => {
    const script = [
      inSandbox('c1'),
      { ...call('missing'), container: 'c2' },
      answer('Cut', { cut: true }),
      { content: [blocks.search('q')] },
      answer(),
    ];
    const { bodies } = await run(script);
    expect(bodies.map(({ container }) => container)).toEqual([undefined, 'c1', 'c2', 'c2', 'c2']);
  });

  it('is dropped after three server errors in a row', async () => {
    const { result, bodies } = await run([
      inSandbox('c3'),
      { error: 500 },
      { error: 500 },
      { error: 500 },
      answer(),
    ]);
    expect(bodies.map(({ container }) => container)).toEqual([undefined, 'c3', 'c3', 'c3', undefined]);
    expect(result.warnings).toEqual([expect.stringContaining('container')]);
  });

  it('is kept through server errors while a code call is pending', async () => {
    const { bodies } = await run(
      [inSandbox('c4', blocks.pendingCode('2')), ...Array(4).fill({ error: 500 }), answer()],
      withCode,
    );
    expect(bodies.at(-1).container).toBe('c4');
  });

  it.each([
    ['idle', []],
    ['in the middle of a call', [blocks.pendingCode('2')]],
  ])('that expires while %s is left behind after one refused request', async (_, pending) => {
    const first = { ...inSandbox('c5', ...pending) };
    const { handle, requests } = await start([first, answer()], {
      ...withCode,
      limits: { maxContinuations: 0 },
    });
    await handle.result();
    api.expireContainers();
    await handle.resume({ limits: { maxContinuations: 5 } });
    expect(await handle.result()).toMatchObject({
      status: 'completed',
      warnings: [expect.stringContaining('container had expired')],
    });
    expect(requests().map(({ outcome }) => outcome)).toEqual(['served', 'invalid', 'served']);
  });

  it('that was never named fails the run clearly instead of looping', async () => {
    const { handle, requests } = await start(
      [inSandbox(undefined, blocks.pendingCode('2')), { error: 400, message: 'container_id is required' }],
      withCode,
    );
    expect(await handle.result()).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('container'),
    });
    expect(requests()).toHaveLength(2);
  });
});
