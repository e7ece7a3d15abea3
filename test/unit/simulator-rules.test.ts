import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, it, onTestFinished } from 'vitest';
import { blocks, startSimulator } from '../../src/testing/index.js';

async function simulated(options) {
  const api = await startSimulator(options);
  onTestFinished(() => api.close());
  const client = new Anthropic({ baseURL: api.url, apiKey: 'dummy', maxRetries: 0 });
  const send = ({ prompt = 'Hello', ...params } = {}) =>
    client.beta.messages.create({
      model: 'claude-sonnet-5-6',
      max_tokens: 1000,
      messages: [{ role: 'user', content: prompt }],
      ...params,
    });
  return { api, send };
}

describe('web_fetch', () => {
  const url = 'https://example.com/prices';
  const found = blocks.search('prices', { results: [{ url, title: 'Prices' }] });
  const refused = 'url_not_in_prior_context';

  it.each([
    ['the system prompt', false, { system: `See ${url}` }, [], refused],
    [
      'the system prompt and the prompt',
      false,
      { system: `See ${url}`, prompt: `Read ${url}.` },
      [],
      undefined,
    ],
    ['nowhere', false, {}, [], undefined],
    ['nowhere', true, {}, [], refused],
    ["the model's own text", true, {}, [blocks.text(url)], refused],
    ['the output of code', true, {}, [blocks.code('echo', { stdout: url })], refused],
    ['a search of the same response', true, { system: url }, [found], undefined],
  ])('of a URL from %s, with strictFetch %s', async (_, strictFetch, params, before, error) => {
    const { send } = await simulated({ strictFetch, script: [{ content: [...before, blocks.fetch(url)] }] });
    expect((await send(params)).content.at(-1).content.error_code).toBe(error);
  });
});

it('counts thinking against max_tokens', async () => {
  const { send } = await simulated({
    script: () => ({ content: [blocks.text('Yes.')], thinkingTokens: 1000 }),
  });
  expect(await send()).toMatchObject({
    stop_reason: 'max_tokens',
    content: [{ type: 'thinking' }],
    usage: { output_tokens: 1000 },
  });
  expect(await send({ max_tokens: 2000 })).toMatchObject({ content: [{ text: 'Yes.' }] });
});

it('refuses what a model or a deployment lacks', async () => {
  const script = () => ({ content: [blocks.text('Yes.')] });
  const { send } = await simulated({ script, hostedOnAzure: true, structuredOutputs: false });
  const format = { type: 'json_schema', schema: { type: 'object' } };
  await expect(send({ output_config: { format } })).rejects.toThrow('output_config.format');
  await expect(send({ model: 'claude-haiku-4-5', output_config: { effort: 'low' } })).rejects.toThrow(
    'effort',
  );
  await expect(send({ tools: [{ type: 'web_fetch_20260318', name: 'web_fetch' }] })).rejects.toThrow(
    'not available',
  );
  await expect(send({ tools: [{ type: 'web_fetch_20250910', name: 'web_fetch' }] })).resolves.toBeDefined();
});

it('gives a cache entry only to requests that arrive after its response began', async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const { send } = await simulated({
    script: async ({ index }) => {
      if (index === 1) setTimeout(release, 5);
      await held;
      return { content: [blocks.text('Yes.')] };
    },
  });
  const read = async () =>
    (await send({ prompt: 'word '.repeat(1000), cache_control: { type: 'ephemeral' } })).usage
      .cache_read_input_tokens;
  expect(await Promise.all([read(), read()])).toEqual([0, 0]);
  expect(await read()).toBeGreaterThan(1000);
});
