import { describe, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { library } from './support/library.js';
import { answer, call, costing, pause } from './support/world.js';

const saved = [];
const save = { name: 'save', input_schema: { type: 'object' }, run: (input) => (saved.push(input), 'saved') };
const { run, start, open, api, longhaul } = await library({
  tools: [save],
  simulator: { contextWindow: 100_000 },
});
const { text, search, thinking, toolUse, pendingSearch } = blocks;
const outcomes = (requests) => requests().map(({ outcome }) => outcome);

describe('resumption', () => {
  const resumption = true;

  it('goes on exactly from a cut in a sentence, with no user message and no warning', async () => {
    const { result, bodies } = await run(
      [{ content: [thinking('hm'), text('One sent')], cut: true }, answer('ence.')],
      { resumption },
    );
    expect(result).toMatchObject({ status: 'completed', answer: 'One sentence.', warnings: [] });
    expect(bodies[1].resumption.token).toEqual(expect.any(String));
    expect(bodies[1].messages.map(({ role }) => role)).toEqual(['user', 'assistant']);
  });

  it('runs the calls of the whole turn, once it has stopped for them', async () => {
    const script = [
      { content: [toolUse('save', { n: 1 }), toolUse('save', { n: 2, body: 'long' })], cut: true },
      { content: [], stop: 'tool_use' },
      answer(),
    ];
    const { result, bodies } = await run(script, { resumption });
    expect(saved).toEqual(expect.arrayContaining([{ n: 1 }, { n: 2, body: 'long' }]));
    expect([saved.length, bodies[2].resumption, result.status]).toEqual([
      2,
      { type: 'enabled' },
      'completed',
    ]);
  });

  it('finds its token in the store from another worker', async () => {
    const { result, requests } = await run([answer('One sent', { cut: true }), answer('ence.')], {
      resumption,
      limits: { maxContinuations: 0 },
    });
    expect(result.partial).toBe('One sent');
    const handle = await (await open()).getRun(result.id);
    await handle.resume({ limits: { maxContinuations: 1 } });
    expect((await handle.result()).answer).toBe('One sentence.');
    expect(requests()[1].body.resumption.token).toEqual(expect.any(String));
  });

  it('falls back when there is no token', async () => {
    const { result, bodies } = await run(
      [pause({ resumable: false }), answer('One sent', { cut: true, resumable: false }), answer('ence.')],
      { resumption },
    );
    expect(bodies.map((body) => body.resumption)).toEqual([
      { type: 'enabled' },
      { type: 'disabled' },
      { type: 'enabled' },
    ]);
    expect(result.answer).toBe('One sentence.');
  });

  it('falls back, with the cut text, when the token is refused', async () => {
    const { handle, requests } = await run([answer('One sent', { cut: true }), answer('ence.')], {
      resumption,
      limits: { maxContinuations: 0 },
    });
    api.expireResumptionTokens();
    await handle.resume({ limits: { maxContinuations: 1 } });
    const result = await handle.result();
    expect(outcomes(requests)).toEqual(['served', 'invalid', 'served']);
    expect(result.answer).toBe('One sentence.');
    expect(result.warnings).toContainEqual(expect.stringContaining('token was refused'));
  });

  it('is given up on a model that does not have it', async () => {
    const { handle, requests } = await start([pause(), answer()], { resumption, model: 'claude-haiku-4-5' });
    expect(await handle.result()).toMatchObject({
      status: 'completed',
      warnings: expect.arrayContaining([expect.stringContaining('refused resumption')]),
    });
    expect(outcomes(requests)).toEqual(['invalid', 'served', 'served']);
  });
});

describe('compaction', () => {
  const long = ({ turn }) =>
    turn < 12 ? { content: [thinking('hm'), search('q', { bytes: 60_000 })], stop: 'pause_turn' } : answer();

  it.each([false, true])(
    'lets a run outlive the context window, and is counted (resumption: %s)',
    async (resumption) => {
      const { result, requests, bill } = await run(long, {
        compaction: { triggerTokens: 50_000 },
        resumption,
      });
      expect(result).toMatchObject({ status: 'completed', segments: 13, usage: bill() });
      expect(Math.max(...requests().map(({ bytes }) => bytes))).toBeLessThan(400_000);
      expect(requests().at(-1).body.messages[0].content[0].type).toBe('compaction');
    },
  );

  it('is what a run that outgrows the window is told to use', async () => {
    const { handle } = await start(long);
    expect(await handle.result()).toMatchObject({
      status: 'failed',
      reason: 'request_too_large',
      error: expect.stringContaining('compaction: true'),
    });
  });

  it('is given up if the API refuses it', async () => {
    const script = [
      { content: [blocks.compaction('Summary'), search('q')], stop: 'pause_turn' },
      { error: 400, code: 'compaction_block_invalid' },
      answer(),
    ];
    const { result, bodies } = await run(script, { compaction: true });
    expect(result).toMatchObject({
      status: 'completed',
      warnings: expect.arrayContaining([expect.stringContaining('refused compaction')]),
    });
    expect(JSON.stringify(bodies[2])).not.toContain('compact');
    expect(bodies[2].messages[0]).toEqual(bodies[0].messages[0]);
  });
});

it("sends a job's compaction instructions", async () => {
  const { bodies } = await run([answer()], { compaction: true });
  expect(bodies[0].context_management.edits[0].instructions).toMatch(/\w/);
});

describe('a wrap-up', () => {
  const orWriteUp =
    (step) =>
    ({ body }) =>
      body.tool_choice?.type === 'none' ? answer('What is known so far.', costing(0.05)) : step;

  it('keeps the tools, leaves out the open call, and is forgotten by a resume', async () => {
    const step = {
      content: [thinking('hm'), text('Notes.'), search('q'), pendingSearch('open')],
      stop: 'pause_turn',
    };
    const { result, handle, bodies, bill, requests, job } = await run(orWriteUp(step), {
      wrapUp: true,
      limits: { maxContinuations: 1 },
    });
    expect(result).toMatchObject({
      status: 'aborted',
      reason: 'max_continuations',
      partial: 'What is known so far.',
      stopReason: 'pause_turn',
      usage: bill(),
    });
    expect(bodies[2]).toMatchObject({ tools: bodies[0].tools, max_tokens: 8000 });
    expect(bodies[2].messages[1].content.at(-1).type).toBe('web_search_tool_result');

    await longhaul.run(job);
    expect(requests()).toHaveLength(3);
    await handle.resume({ limits: { maxContinuations: 2 } });
    await handle.result();
    expect(outcomes(requests)).toEqual(Array(5).fill('served'));
    expect(requests()[3].body.messages.map(({ role }) => role)).toEqual(['user', 'assistant']);
    expect(requests()[3].body.messages[1].content.at(-1).input).toEqual({ query: 'open' });
  });

  it('can be asked for once a run has stopped, whatever its limits, and is bought once', async () => {
    const source = { url: 'https://example.com/a', title: 'A' };
    const script = ({ body }) =>
      body.tool_choice?.type === 'none'
        ? { content: [text('Known.', [source])] }
        : { content: [toolUse('save', { late: true })], ...costing(1) };
    const { handle, requests } = await run(script, { limits: { maxCostUsd: 0.5 } });
    await handle.resume({ wrapUp: true });
    expect(await handle.result()).toMatchObject({
      status: 'aborted',
      reason: 'max_cost',
      partial: 'Known.',
      writeUp: true,
      sources: [source],
    });
    await handle.resume({ wrapUp: true });
    await handle.result();
    expect(outcomes(requests)).toEqual(['served', 'served']);
  });

  it('stops before a request that would leave no room for it', async () => {
    const script = orWriteUp(pause(costing(0.3)));
    const limits = { maxCostUsd: 1.15 };
    expect((await run(script, { limits })).result).toMatchObject({ segments: 4, costUsd: 1.2 });
    expect((await run(script, { limits, wrapUp: true })).result).toMatchObject({
      reason: 'max_cost',
      segments: 4,
      costUsd: 0.95,
    });
  });

  it.each([
    [{ error: 400 }, 'wrap-up call failed'],
    [answer('x', { fault: 'reset' }), 'wrap-up call failed'],
    [answer('No.', { stop: 'refusal' }), 'stopped with refusal'],
  ])('that goes wrong as %j leaves the run aborted, with its own text', async (step, warning) => {
    const script = [{ content: [text('Notes.'), toolUse('save', { never: true })] }, step];
    const { result, requests } = await run(script, { wrapUp: true, limits: { maxContinuations: 0 } });
    expect(result).toMatchObject({ status: 'aborted', partial: 'Notes.' });
    expect(result.warnings).toContainEqual(expect.stringContaining(warning));
    expect(requests()).toHaveLength(2);
  });
});

describe('prompt caching', () => {
  const system = 'Be thorough. '.repeat(1000);
  const prefixOf = ({ tools, system, messages }) =>
    JSON.stringify([
      tools,
      system,
      ...messages.flatMap(({ role, content }) => content.map(({ cache_control, ...block }) => [role, block])),
    ]).slice(0, -1);

  it('sees each request begin with the bytes of the one before, across a broken stream, a resume and a new worker', async () => {
    const script = [
      pause(),
      call('save'),
      answer('Cut ', { cut: true }),
      answer('x', { fault: 'reset' }),
      { content: [thinking('hm'), search('q')] },
      pause(),
      answer(),
    ];
    const { result, requests } = await run(script, { system, limits: { maxContinuations: 3 } });
    const handle = await (await open()).getRun(result.id);
    await handle.resume({ limits: { maxContinuations: 50 } });
    expect((await handle.result()).status).toBe('completed');
    const prefixes = requests().map(({ body }) => prefixOf(body));
    expect(prefixes.slice(1).map((prefix, index) => prefix.startsWith(prefixes[index]))).toEqual(
      Array(6).fill(true),
    );
  });

  it('still hits after segments of more than 20 blocks, and says what that saved', async () => {
    const wide = {
      content: Array.from({ length: 15 }, (_, index) => search(`q${index}`)),
      stop: 'pause_turn',
    };
    const { handle, requests, bill } = await run([wide, wide, wide, answer()], { system: `${system}!` });
    const usages = requests().map(({ usage }) => usage);
    expect(usages.slice(1).map(({ cacheReadTokens }) => cacheReadTokens)).toEqual(
      usages.slice(0, -1).map((usage) => usage.cacheReadTokens + usage.cacheWriteTokens),
    );
    const { inputTokens, cacheReadTokens: read, cacheWriteTokens: written } = bill();
    expect(read).toBeGreaterThan(0);
    expect((await handle.details()).cache).toEqual({
      hitRate: read / (inputTokens + read + written),
      savedUsd: expect.closeTo((read * 1.9 - written * 0.5) / 1e6, 5),
    });
  });

  it.each([
    [undefined, { type: 'ephemeral' }],
    ['1h', { type: 'ephemeral', ttl: '1h' }],
    ['none', undefined],
  ])('follows cache: %s', async (cache, expected) => {
    expect((await run([answer()], { cache })).bodies[0].cache_control).toEqual(expected);
  });
});
