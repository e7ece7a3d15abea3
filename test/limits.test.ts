import { describe, expect, it, onTestFinished } from 'vitest';
import { workflowEnd } from '../src/lifecycle/follow.js';
import { blocks } from '../src/testing/index.js';
import { eventually } from './support/cli.js';
import { historiesOf, library, temporal } from './support/library.js';
import { answer, call, costing, gate, pause } from './support/world.js';

let calls = 0;
const count = { name: 'count', input_schema: { type: 'object' }, run: () => String(++calls) };
const { run, start, open, play } = await library({ tools: [count] });

describe('limits', () => {
  it.each([0, 3])('allow %i continuations, which is one segment more', async (maxContinuations) => {
    const { result, requests, bill } = await run([pause()], { limits: { maxContinuations } });
    expect(result).toMatchObject({
      status: 'aborted',
      reason: 'max_continuations',
      continuations: maxContinuations,
      stopReason: 'pause_turn',
      usage: bill(),
    });
    expect(requests()).toHaveLength(maxContinuations + 1);
  });

  it('let the cost pass its limit by one request at most', async () => {
    const { result } = await run([pause(costing(0.4))], { limits: { maxCostUsd: 1 } });
    expect(result).toMatchObject({ status: 'aborted', reason: 'max_cost', segments: 3, costUsd: 1.2 });
  });

  it('count cached tokens toward the token limit', async () => {
    const usage = { inputTokens: 100, outputTokens: 100, cacheReadTokens: 200, cacheWriteTokens: 100 };
    const { result } = await run([pause({ usage })], { limits: { maxTotalTokens: 1000 } });
    expect(result).toMatchObject({ status: 'aborted', reason: 'max_total_tokens', segments: 2 });
  });

  it('give way to a finished answer', async () => {
    const { result } = await run([answer('Costly.', costing(9))], {
      limits: { maxCostUsd: 1, maxContinuations: 0, maxTotalTokens: 1 },
    });
    expect(result).toMatchObject({ status: 'completed', costUsd: 9 });
  });

  it('run no tool whose result could not be sent', async () => {
    const { result, handle } = await run([call('count'), answer()], { limits: { maxContinuations: 0 } });
    expect([result.status, calls]).toEqual(['aborted', 0]);
    await handle.resume({ limits: { maxContinuations: 1 } });
    expect([(await handle.result()).status, calls]).toEqual(['completed', 1]);
  });

  it('hold for a model without a price, at the most expensive rates', async () => {
    const { result } = await run([answer('Hi.', costing(1))], { model: 'claude-unheard-of-9' });
    expect(result).toMatchObject({
      costUsd: 5,
      warnings: [expect.stringContaining('no price for the model claude-unheard-of-9')],
    });
  });
});

describe('the wall budget', () => {
  it('hangs up on the call in flight, and keeps the text so far', async () => {
    const first = { content: [blocks.text('Stored.'), blocks.search('q')], stop: 'pause_turn' };
    const { result, requests } = await run([first, answer('Still streaming', { fault: 'pings' })], {
      limits: { wallBudget: '8s' },
    });
    expect(result).toMatchObject({
      status: 'aborted',
      reason: 'wall_budget',
      partial: 'Stored.\n\nStill streaming',
      lost: { attempts: 1 },
    });
    await eventually(() => expect(requests()[1].outcome).toBe('abandoned'));
  });

  it('is not reset by continuing as new', async () => {
    const client = await open({ timings: { eventsPerExecution: 15 } });
    const { prompt } = play([pause({ delayMs: 10 })]);
    const result = await client.run({
      prompt,
      limits: { wallBudget: '10s', maxContinuations: 10_000, maxCostUsd: 1000 },
    });
    expect(result).toMatchObject({ status: 'aborted', reason: 'wall_budget' });
    const histories = await historiesOf(result.id);
    const deadlines = histories
      .slice(1)
      .map(
        ({ events }) =>
          JSON.parse(events[0].workflowExecutionStartedEventAttributes.input.payloads[0].data).deadline,
      );
    expect(deadlines.length).toBeGreaterThan(1);
    expect(new Set(deadlines).size).toBe(1);
  });
});

describe('waiting for a run', () => {
  it('prints no warning, however often the run continues as new', async () => {
    const warnings = [];
    const keep = (warning) => warnings.push(warning.name);
    process.on('warning', keep);
    onTestFinished(() => void process.off('warning', keep));
    const client = await open({ timings: { eventsPerExecution: 15 } });
    const { prompt } = play([pause()]);
    const handle = await client.start({ prompt, limits: { maxContinuations: 14, maxCostUsd: 1000 } });
    await workflowEnd({ closed: new AbortController().signal }, temporal, handle.id, 100_000);
    expect((await historiesOf(handle.id)).length).toBeGreaterThan(12);
    expect(warnings).not.toContain('MaxListenersExceededWarning');
  });
});

describe('cancelling', () => {
  it('keeps the text so far, and a resume goes on from the last stored segment', async () => {
    const held = gate();
    const { handle, requests } = await start([
      pause(),
      answer('Cut short', { midStream: held.midStream }),
      answer(),
    ]);
    for await (const event of handle.progress()) if (event.type === 'text') break;
    expect(await handle.cancel()).toMatchObject({ status: 'cancelled', partial: 'Cut short', segments: 1 });
    held.open();
    await handle.resume();
    expect(await handle.result()).toMatchObject({ status: 'completed', text: 'The answer.', segments: 2 });
    expect(requests()[2].body).toEqual(requests()[1].body);
  });
});

describe('progress', () => {
  it('tells each thing once, in order', async () => {
    const { handle } = await start([
      { error: 529 },
      { content: [blocks.text('Looking.'), blocks.search('cells'), blocks.toolUse('count', {})] },
      answer(),
    ]);
    const events = [];
    for await (const event of handle.progress()) events.push(event);
    expect(
      events
        .filter(({ type }) => type === 'text')
        .map(({ text }) => text)
        .join(''),
    ).toBe('Looking.The answer.');
    expect(events.filter(({ type }) => type !== 'text')).toMatchObject([
      { type: 'retry', error: expect.stringContaining('529') },
      { type: 'query', query: 'search: cells' },
      { type: 'segment', segment: 1, stopReason: 'tool_use' },
      { type: 'tool', name: 'count', isError: false },
      { type: 'segment', segment: 2, costUsd: (await handle.result()).costUsd },
    ]);
  });
});
