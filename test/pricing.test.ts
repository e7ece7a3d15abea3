import { describe, expect, it } from 'vitest';
import { billOf } from '../src/claude/bill.js';
import { contextAfter } from '../src/claude/context-size.js';
import { pricesWith } from '../src/jobs/prices.js';

const MILLION = 1_000_000;
const usd = (model, usage, { prices = pricesWith(), viaBatch = false } = {}) =>
  billOf(
    { model: `claude-${model}`, usage: { input_tokens: 0, output_tokens: 0, ...usage } },
    prices,
    viaBatch,
  ).micros / MILLION;

describe('a response', () => {
  it.each([
    ['sonnet-5-6', { input_tokens: MILLION, output_tokens: MILLION }, 12],
    ['sonnet-5-6', { cache_read_input_tokens: MILLION }, 0.1],
    ['fable-5-2', { cache_read_input_tokens: MILLION }, 0.2],
    [
      'sonnet-5-6',
      {
        cache_creation_input_tokens: 3 * MILLION,
        cache_creation: { ephemeral_1h_input_tokens: MILLION, ephemeral_5m_input_tokens: 0 },
      },
      9,
    ],
    ['sonnet-5-6', { server_tool_use: { web_search_requests: 3, web_fetch_requests: 9 } }, 0.03],
    ['opus-5-5', { input_tokens: MILLION, service_tier: 'batch', inference_geo: 'us', speed: 'fast' }, 4.4],
    ['haiku-5-5', { input_tokens: 100_000 }, 0.01],
    ['haiku-5-5', { input_tokens: 100_000, cache_read_input_tokens: 20 }, 0.050001],
    [
      'never-heard-of',
      { input_tokens: MILLION, output_tokens: MILLION, cache_read_input_tokens: MILLION },
      61,
    ],
  ])('of %s with %j costs $%d', (model, usage, expected) => {
    expect(usd(model, usage)).toBe(expected);
  });

  it('is priced by its iterations, each at its own model, and never by the top level too', () => {
    const iterations = [
      { type: 'compaction', input_tokens: MILLION, output_tokens: 0 },
      { type: 'advisor_message', model: 'claude-opus-5-6', input_tokens: MILLION, output_tokens: 0 },
      { type: 'message', model: null, input_tokens: 0, output_tokens: MILLION },
    ];
    expect(usd('sonnet-5-6', { output_tokens: MILLION, iterations })).toBe(16);
  });

  it('in a Message Batch pays half for tokens, and in full for searches', () => {
    expect(
      usd(
        'sonnet-5-6',
        { output_tokens: MILLION, server_tool_use: { web_search_requests: 1 } },
        { viaBatch: true },
      ),
    ).toBe(5.01);
  });
});

describe('a response of many model calls', () => {
  const searches = (count) => [
    ...Array(count)
      .fill([{ type: 'server_tool_use' }, { type: 'web_search_tool_result' }])
      .flat(),
    { type: 'text' },
  ];
  const response = (input_tokens, count) => ({
    model: 'claude-haiku-5-5',
    content: searches(count),
    usage: { input_tokens, output_tokens: 0 },
  });

  it('has the context of its last call, not of their sum', () => {
    // Calls of 0, 10,000 … 40,000 tokens, and then of 40,000, 50,000 and 60,000.
    expect(contextAfter([response(100_000, 4), response(150_000, 2)])).toBe(60_000);
  });

  it('pays the long-context price only for the calls that were long', () => {
    expect(billOf(response(400_000, 10), pricesWith(), false).micros).toBe(40_000);
    // Calls of 80,000, 100,000 and 120,000 tokens.
    expect(billOf(response(300_000, 2), pricesWith(), false, 80_000).micros).toBe(18_000 + 60_000);
  });
});

describe("a user's own prices", () => {
  it('replace the listed ones', () => {
    const prices = pricesWith({
      'claude-sonnet-5-6': { input: 1, output: 1, cacheRead: 1, cacheWrite5m: 7 },
    });
    expect(usd('sonnet-5-6', { cache_creation_input_tokens: MILLION }, { prices })).toBe(7);
  });

  it('are checked', () => {
    expect(() => pricesWith({ model: { input: -1, output: 1 } })).toThrow(/model\.input[^]*model\.cacheRead/);
  });
});
