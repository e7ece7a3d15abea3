/** The simulator's rate limits and outages, and its rules for content. */
import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, it, onTestFinished } from 'vitest';
import { blocks, startSimulator } from '../src/testing/index.js';
import { answer, API_KEY } from './support/world.js';

async function simulate(options = {}) {
  const api = await startSimulator({ script: () => answer(), ...options });
  onTestFinished(() => api.close());
  const sdk = new Anthropic({ apiKey: API_KEY, baseURL: api.url, maxRetries: 0 });
  const ask = (params = {}) =>
    sdk.beta.messages
      .create({
        model: 'claude-sonnet-5-6',
        max_tokens: 100,
        messages: [{ role: 'user', content: 'Hi' }],
        ...params,
      })
      .withResponse()
      .then(
        ({ response }) => response,
        (error) => error,
      );
  return { api, ask };
}

describe('rate limits', () => {
  it('allow a burst for each model, show what is left, and say when to come back', async () => {
    const { ask } = await simulate({ rateLimits: { requests: { perMinute: 0.01, burst: 2 } } });
    const replies = [await ask(), await ask(), await ask(), await ask({ model: 'claude-opus-5-6' })];
    expect(
      replies.map(({ status, headers }) => [status, headers.get('anthropic-ratelimit-requests-remaining')]),
    ).toEqual([
      [200, '1'],
      [200, '0'],
      [429, '0'],
      [200, '1'],
    ]);
    expect(Number(replies[2].headers.get('retry-after'))).toBeGreaterThan(5000);
  });

  it.each([
    ['inputTokens', { cacheWriteTokens: 9000 }, 429],
    ['inputTokens', { cacheReadTokens: 9000 }, 200],
    ['outputTokens', { outputTokens: 9000 }, 429],
  ])('on %s, after a response with %j, give %i', async (kind, usage, status) => {
    const rateLimits = { [kind]: { perMinute: 1, burst: 5000 }, headers: false };
    const { ask } = await simulate({ rateLimits, script: () => answer('Hi.', { usage }) });
    expect([...(await ask()).headers.keys()].join()).not.toContain('ratelimit');
    expect((await ask()).status).toBe(status);
  });
});

it('has outages, which take no step of the script', async () => {
  const { api, ask } = await simulate({ script: [answer()] });
  await api.startOutage(529);
  expect((await ask()).status).toBe(529);
  await api.startOutage('refused');
  expect(await ask()).toBeInstanceOf(Anthropic.APIConnectionError);
  await api.endOutage();
  expect((await ask()).status).toBe(200);
});

it('gives a 404 for a model that it was not told of', async () => {
  const { ask } = await simulate({ models: ['claude-opus-5-6'] });
  expect(await ask()).toMatchObject({ status: 404, apiMessage: 'model: claude-sonnet-5-6' });
});

describe('content', () => {
  const { text } = blocks;
  const on = { citations: { enabled: true } };
  const document = { type: 'document', source: { type: 'text', media_type: 'text/plain', data: 'A note.' } };
  const found = {
    type: 'search_result',
    source: 'https://example.com',
    title: 'A',
    content: [text('Fact.')],
  };
  const user = (...content) => ({ messages: [{ role: 'user', content }] });
  const after = (said, ...content) => ({
    messages: [
      { role: 'user', content: 'Hi' },
      { role: 'assistant', content: [said] },
      { role: 'user', content },
    ],
  });
  const use = blocks.toolUse('look', {}, 'toolu_1');
  const result = (...content) => ({ type: 'tool_result', tool_use_id: use.id, content });
  const byCode = { ...use, caller: { type: 'code_execution_20260120', tool_id: 'srvtoolu_1' } };
  const mark = { cache_control: { type: 'ephemeral' } };

  it.each([
    ['all `document` blocks', after(use, result({ ...document, ...on }), document)],
    ['all `search_result` blocks or on none', user(found, { ...found, ...on })],
    ['With web search', { ...user(found), tools: [{ type: 'web_search_20250305', name: 'web_search' }] }],
    ['may hold nothing else', after(use, result(found, text('More')))],
    ['none of it empty', user({ ...found, content: [text(' ')] })],
    ['assistant message', after(found, text('Go on'))],
    [
      'output format',
      {
        ...after(use, result({ ...found, ...on })),
        output_config: {
          format: {
            type: 'json_schema',
            schema: { type: 'object', properties: {}, additionalProperties: false },
          },
        },
      },
    ],
    ['code execution made', after({ ...byCode, ...mark }, result(text('Done')))],
    ['code execution made', after(byCode, { ...result(text('Done')), ...mark })],
    [
      'over 5 MB',
      user({ type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'A'.repeat(6e6) } }),
    ],
  ])('is refused with "%s"', async (rule, params) => {
    const { ask } = await simulate();
    expect(await ask(params)).toMatchObject({ status: 400, apiMessage: expect.stringContaining(rule) });
  });

  it('may have documents and search results that disagree with each other', async () => {
    const { ask } = await simulate();
    expect((await ask(user(document, { ...found, ...on }))).status).toBe(200);
  });
});
