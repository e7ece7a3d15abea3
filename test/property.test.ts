import fc from 'fast-check';
import { expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { library } from './support/library.js';

const echo = { name: 'echo', input_schema: { type: 'object' }, run: () => 'echoed' };
const { start } = await library({ tools: [echo] });
const { text, thinking, redactedThinking, search, fetch, pendingSearch, toolUse } = blocks;

const anyText = fc
  .constantFrom('Some words. ', 'More, with a break\n', '', ' ', 'half a pair \ud83d')
  .map((words) => text(words));
const body = fc.array(
  fc.oneof(
    anyText,
    fc.constantFrom(thinking('hm'), redactedThinking(), search('q'), fetch('https://example.com')),
  ),
  { maxLength: 4 },
);
const clientCall = fc.constantFrom(toolUse('echo', { some: 'input' }), toolUse('unknown', {}));
const reply = (stop, ending = fc.constant([]), more = {}) =>
  fc
    .tuple(body, ending, fc.boolean())
    .map(([start, end, resumable]) => ({ content: [...start, ...end], stop, resumable, ...more }));
const oneOf = (...endings) => fc.constantFrom(...endings);

const served = fc.oneof(
  { weight: 4, arbitrary: reply('pause_turn', oneOf([pendingSearch('next')], [search('done')])) },
  {
    weight: 4,
    arbitrary: reply(
      'tool_use',
      fc
        .tuple(fc.array(clientCall, { minLength: 1, maxLength: 3 }), oneOf([], [pendingSearch('later')]))
        .map((parts) => parts.flat()),
    ),
  },
  {
    weight: 4,
    arbitrary: reply(
      'max_tokens',
      oneOf(
        [text('cut in the mid')],
        [thinking('cut')],
        [toolUse('echo', { long: 'input' })],
        [toolUse('echo', {}), text('then cut')],
        [pendingSearch('cut')],
      ),
      { cut: true },
    ),
  },
  { weight: 1, arbitrary: reply('server_timeout', oneOf([text('timed ou')]), { cut: true }) },
  { weight: 1, arbitrary: reply('end_turn', oneOf([], [search('last')])) },
  {
    weight: 1,
    arbitrary: oneOf(
      'schema_enforcement_failed',
      'schema_enforcement_failed',
      'refusal',
      'model_context_window_exceeded',
      'brand_new',
      'stop_sequence',
    ).chain((stop) => reply(stop)),
  },
);
const step = fc.oneof(
  { weight: 6, arbitrary: served },
  { weight: 1, arbitrary: oneOf(429, 500, 529, 'hangup').map((error) => ({ error })) },
  {
    weight: 1,
    arbitrary: fc
      .tuple(served, oneOf('reset', 'eof', 'overloaded', 'garbage', 'reset_after_stop'))
      .map(([good, fault]) => ({ ...good, fault })),
  },
);
const scenario = fc.record({
  steps: fc.array(step, { maxLength: 8, size: 'max' }),
  job: fc.record({
    resumption: fc.boolean(),
    wrapUp: fc.boolean(),
    limits: fc.record({ maxContinuations: oneOf(2, 5, 50, 50) }),
  }),
});

const SEED = Number(process.env.PROPERTY_SEED ?? 20261225);
const RUNS = Number(process.env.PROPERTY_RUNS ?? 120);

it(
  'sends nothing invalid, completes only after a finished turn, and counts what was billed',
  { timeout: 900_000 },
  async () => {
    const check = async ({ steps, job }) => {
      const script = [...steps, { content: [text('The end.')], stop: 'end_turn' }];
      const { handle, requests, bill } = await start(script, job);
      const result = await handle.result();
      const context = JSON.stringify({ seed: SEED, steps, job });
      const sent = requests();
      expect(
        sent.flatMap(({ invalid }) => invalid ?? []),
        context,
      ).toEqual([]);
      expect(result.usage, context).toEqual(bill());
      expect(result.segments, context).toBe(sent.filter(({ outcome }) => outcome === 'served').length);
      const hangups = sent.filter((_, index) => script[index]?.error === 'hangup');
      const broken = sent.filter(({ outcome }) => outcome === 'broken');
      expect(result.lost.attempts, context).toBe(broken.length + hangups.length);
      expect('answer' in result, context).toBe(result.status === 'completed');
      if (result.status === 'completed') {
        const { stop } = script[Math.min(sent.length, script.length) - 1];
        expect([sent.at(-1).outcome, stop], context).toEqual([
          'served',
          expect.stringMatching(/^(end_turn|stop_sequence)$/),
        ]);
        if (stop === 'end_turn') expect(result.answer.trim(), context).not.toBe('');
      }
      return result.status;
    };

    // Side by side, since one at a time would mostly wait. A failure prints its whole scenario.
    const statuses = [];
    const scenarios = fc.sample(scenario, { seed: SEED, numRuns: RUNS });
    while (scenarios.length > 0) statuses.push(...(await Promise.all(scenarios.splice(0, 20).map(check))));
    expect([...new Set(statuses)]).toEqual(
      expect.arrayContaining(['completed', 'aborted', 'truncated', 'refused']),
    );
  },
);
