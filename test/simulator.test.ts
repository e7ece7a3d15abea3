import Anthropic from '@anthropic-ai/sdk';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { demoScript } from '../src/testing/demo.js';
import { blocks, startSimulator } from '../src/testing/index.js';
import { eventually } from './support/cli.js';

const { text, thinking, toolUse, search, pendingSearch, compaction } = blocks;
const user = (...content) => ({
  role: 'user',
  content: content.map((part) => (part.type ? part : text(part))),
});
const assistant = (...content) => ({ role: 'assistant', content: content.flat() });
const result = (id) => ({ type: 'tool_result', tool_use_id: id, content: 'ok' });
const question = user('Why?');
const webSearch = { type: 'web_search_20260318', name: 'web_search' };
const base = { model: 'claude-sonnet-5-6', max_tokens: 4000, tools: [webSearch], messages: [question] };
const done = { content: [text('Done.')] };

async function start(script, options = {}) {
  const api = await startSimulator({ script, ...options });
  onTestFinished(() => api.close());
  const client = new Anthropic({ baseURL: api.url, apiKey: 'dummy', authToken: null, maxRetries: 0 });
  const stream = (params = {}) => client.beta.messages.stream({ ...base, ...params });
  const ask = (params = {}) => stream(params).finalMessage();
  const follow = (messages, params = {}) => ask({ ...params, messages: [question, ...messages] });
  return { api, client, stream, ask, follow };
}

describe('replies', () => {
  const everything = {
    content: [
      thinking('Hmm.'),
      blocks.redactedThinking(),
      search('one', { bytes: 5000 }),
      search('two', { error: 'unavailable' }),
      blocks.fetch('https://example.com/a', { title: 'A' }),
      blocks.code('ls', { stdout: 'a.txt' }),
      text(`x${'🙂'.repeat(100)}`, [{ url: 'https://example.com/a', title: 'A' }]),
      toolUse('add', { a: 1 }),
    ],
  };

  test('a stream and a whole response carry the same content, under fresh ids', async () => {
    const { api, client, ask } = await start(() => everything);
    const [streamed, whole] = [await ask(), await client.beta.messages.create(base)];
    const unsealed = ({ content }) => JSON.parse(JSON.stringify(content).replace(/\w+_sim\d[\w.]+/g, ''));
    expect(unsealed(streamed)).toEqual(unsealed(whole));
    expect(streamed.content.at(-1).id).not.toBe(whole.content.at(-1).id);
    expect(streamed.content[3].content[0].encrypted_content).toHaveLength(5000);
    expect(streamed.stop_reason).toBe('tool_use');
    expect(api.requests).toMatchObject([
      { via: 'stream', outcome: 'served', prompt: 'Why?', messageId: streamed.id },
      { via: 'json', outcome: 'served', messageId: whole.id },
    ]);
  });

  test('the bill is what the client saw, and failed searches are free', async () => {
    const { api, ask } = await start([everything]);
    const { usage } = await ask();
    expect(api.bill()).toMatchObject({
      inputTokens: usage.input_tokens,
      outputTokens: usage.output_tokens,
      webSearchRequests: 1,
      webFetchRequests: 1,
    });
    expect(api.bill(({ via }) => via === 'batch').inputTokens).toBe(0);
  });

  test('a pending call gets its result at the start of the next reply', async () => {
    const { ask, follow } = await start([{ content: [pendingSearch('q')], stop: 'pause_turn' }, done]);
    const first = await ask();
    const second = await follow([assistant(first.content)]);
    expect(second.content[0]).toMatchObject({
      type: 'web_search_tool_result',
      tool_use_id: first.content[0].id,
    });
  });

  test('a cut leaves half of a call, or thinking without its signature', async () => {
    const input = { first: 'a'.repeat(40), last: 'b' };
    const { ask } = await start(
      [toolUse('write', input), thinking('So')].map((block) => ({ content: [block], cut: true })),
    );
    const call = await ask();
    expect(call.stop_reason).toBe('max_tokens');
    expect(call.content[0].input).not.toHaveProperty('last');
    expect((await ask()).content).toEqual([{ type: 'thinking', thinking: 'So', signature: '' }]);
  });

  test('tool_choice none leaves the calls out and ends the turn', async () => {
    const { ask } = await start([{ content: [text('So far.'), search('q')], stop: 'pause_turn' }]);
    expect(await ask({ tool_choice: { type: 'none' } })).toMatchObject({
      content: [text('So far.')],
      stop_reason: 'end_turn',
    });
  });

  test('an added file can be described and downloaded', async () => {
    const { api, client } = await start([]);
    const id = api.addFile({ name: 'a.csv', content: 'a,b' });
    expect(await client.files.retrieveMetadata(id)).toMatchObject({ filename: 'a.csv', size_bytes: 3 });
    expect(await (await client.files.download(id)).text()).toBe('a,b');
    await expect(client.files.download('file_unknown')).rejects.toMatchObject({ status: 404 });
  });

  test('keepBodies false forgets the messages and keeps the prompt', async () => {
    const { api, ask } = await start([done], { keepBodies: false });
    await ask();
    expect(api.requests[0]).toMatchObject({ prompt: 'Why?', body: { messages: [] } });
  });
});

describe('turns', () => {
  test('turns advance over cut text and empty replies, and stay put for a retry or a new run', async () => {
    const replies = [{ content: [text('Half ')], cut: true }, { content: [] }, done];
    const { api, ask, follow } = await start(({ turn }) => replies[turn]);
    await ask();
    const continued = [assistant(text('Half')), user('Go on.')];
    await follow(continued);
    await follow(continued);
    await follow([...continued, user('Please answer.')]);
    await ask();
    expect(api.requests.map(({ turn }) => turn)).toEqual([0, 1, 1, 2, 0]);
  });

  test('a conversation carries on against a restarted simulator', async () => {
    const script = () => ({ content: [thinking('Hmm.'), search('q')], stop: 'pause_turn' });
    const { content } = await (await start(script)).ask();
    const { api, follow } = await start(script);
    await follow([assistant(content)]);
    expect(api.requests).toMatchObject([{ turn: 1, outcome: 'served' }]);
  });
});

describe('faults', () => {
  test.each(['reset', 'eof', 'overloaded', 'garbage'])(
    '%s breaks the stream after its content, unbilled',
    async (fault) => {
      const { api, stream } = await start([{ ...done, fault, usage: { inputTokens: 400_000 } }]);
      const seen = [];
      await expect(
        stream()
          .on('text', (piece) => seen.push(piece))
          .finalMessage(),
      ).rejects.toThrow();
      expect(seen).toEqual(['Done.']);
      expect(api.requests[0].outcome).toBe('broken');
      expect(api.requests[0].usage.inputTokens).toBeLessThan(100);
      expect(api.bill().inputTokens).toBe(0);
    },
  );

  test('reset_after_stop serves the whole message and then drops the socket', async () => {
    const { api, stream } = await start([{ ...done, fault: 'reset_after_stop' }]);
    const response = stream();
    await expect(response.finalMessage()).rejects.toBeInstanceOf(Anthropic.APIConnectionError);
    expect(response.receivedMessages).toHaveLength(1);
    expect(api.requests[0].outcome).toBe('served');
  });

  test.each([
    ['stall', Anthropic.APIConnectionTimeoutError],
    ['pings', Anthropic.APIUserAbortError],
  ])('%s lasts until the client gives up', async (fault, error) => {
    const { api, client } = await start([{ ...done, fault }]);
    const response = client
      .withOptions({ streamIdleTimeout: 2500 })
      .beta.messages.stream(base, { signal: AbortSignal.timeout(5000) });
    await expect(response.finalMessage()).rejects.toBeInstanceOf(error);
    await eventually(() => expect(api.requests[0].outcome).toBe('abandoned'));
  });

  test('midStream holds the response after its content', async () => {
    let release;
    const { api, stream } = await start([
      { ...done, midStream: () => new Promise((resolve) => (release = resolve)) },
    ]);
    const response = stream();
    await response.emitted('contentBlock');
    expect(api.requests[0].outcome).toBe('pending');
    release();
    expect((await response.finalMessage()).stop_reason).toBe('end_turn');
  });

  test('error steps have the shape of API errors, and a spent script is a 400', async () => {
    const { api, ask } = await start([
      { error: 429, code: 'ramp_limit_exceeded', retryAfter: 7 },
      { error: 'hangup' },
    ]);
    const error = await ask().catch((error) => error);
    expect(error).toMatchObject({ status: 429, type: 'rate_limit_error', errorCode: 'ramp_limit_exceeded' });
    expect(error.headers.get('retry-after')).toBe('7');
    await expect(ask()).rejects.toBeInstanceOf(Anthropic.APIConnectionError);
    await expect(ask()).rejects.toMatchObject({ status: 400 });
    expect(api.requests.map(({ outcome }) => outcome)).toEqual(['error', 'error', 'invalid']);
  });
});

describe('rules', () => {
  const after = (...messages) => ({ messages: [question, ...messages] });
  const call = toolUse('add', {}, 'a');
  const serverCall = { ...pendingSearch('q'), id: 's' };
  const searched = [serverCall, { ...search('q')[1], tool_use_id: 's' }];
  const marked = (ttl) => ({ ...text('x'), cache_control: { type: 'ephemeral', ttl } });
  const marks = (...ttls) => after(user(...ttls.map(marked)));
  const searchWith = (fields) => ({ tools: [{ ...webSearch, ...fields }] });
  const haiku = { model: 'claude-haiku-4-5', tools: [] };
  const budget = (budget_tokens) => ({ thinking: { type: 'enabled', budget_tokens } });
  const signed = { type: 'thinking', thinking: 'Hmm.', signature: 'from-elsewhere' };
  const system = { role: 'system', content: 'Be brief.' };
  const page = { type: 'document', source: { type: 'text', media_type: 'text/plain', data: 'x' } };
  const citing = after(user({ ...page, citations: { enabled: true } }));
  const format = { output_config: { format: { type: 'json_schema', schema: { type: 'object' } } } };
  const compacting = (value) => ({
    context_management: { edits: [{ type: 'compact_20260112', trigger: { type: 'input_tokens', value } }] },
  });
  const compactBeta = { betas: ['compact-2026-01-12'] };
  const resumeBeta = { betas: ['resumption-2026-10-08'] };
  const answered = after(assistant(call), user(result('a')));
  const paused = after(assistant(serverCall));

  // prettier-ignore
  test.each([
    ['a call without a result', /without `tool_result`/, after(assistant(call), user('Hi')), answered],
    ['a result after text', /without `tool_result`/, after(assistant(call), user('Hi', result('a'))), after(assistant(call), user(result('a')), user('Hi'))],
    ['a result for no call', /Unexpected `tool_use_id`/, after(assistant(call), user(result('a'), result('b'))), answered],
    ['a repeated call id', /unique/, after(assistant(call, call), user(result('a'))), answered],
    ['status with is_error', /`status`/, after(assistant(call), user({ ...result('a'), status: 'error', is_error: true })), answered],
    ['text after a pending server call', /without a result/, after(assistant(call, serverCall), user(result('a'), 'Hi')), after(assistant(call, serverCall), user(result('a')))],
    ['a pending call whose tool is gone', /not in `tools`/, { ...paused, tools: [] }, paused],
    ['a pending call from code with no container', /container/, after(assistant({ ...serverCall, caller: { type: 'code_execution_20260120' } })), paused],
    ['prefill', /prefill/, after(assistant(text('It'))), { ...after(assistant(text('It'))), ...haiku }],
    ['blank text', /non-whitespace/, after(user(' \n')), after(user(' a'))],
    ['an empty message', /non-empty/, after(assistant(), user('Hi')), after(assistant())],
    ['final white space', /trailing whitespace/, { ...after(assistant(text('It '))), ...haiku }, after(assistant(text('It ')), user('Hi'))],
    ['trailing thinking', /end in a thinking/, after(assistant(signed), user('Hi')), after(assistant(signed, text('So')), user('Hi'))],
    ['unsigned thinking', /signature/, after(assistant(thinking('Hmm.'), searched)), after(assistant(signed, searched))],
    ['an incomplete block', /incomplete_text/, after(assistant({ type: 'incomplete_text', text: 'It' }), user('Hi')), after(assistant(text('It')), user('Hi'))],
    ['a lone surrogate', /not valid JSON/, after(user('🙂'.slice(0, 1))), after(user('🙂'))],
    ['temperature', /temperature/, { temperature: 0 }, {}],
    ['a document from the assistant', /document/, after(assistant(page), user('Hi')), after(user(page))],
    ['citations on user text', /citations/, after(user(text('Hi', [{ url: 'u', title: 't' }]))), after(user(text('Hi')))],
    ['a thinking budget on a new model', /enabled/, budget(2000), { ...budget(2000), ...haiku }],
    ['a thinking budget over max_tokens', /budget_tokens/, { ...budget(4000), ...haiku }, { ...budget(1024), ...haiku }],
    ['adaptive thinking on 4.5', /adaptive/, { thinking: { type: 'adaptive' }, ...haiku }, { thinking: { type: 'adaptive' } }],
    ['disabled thinking where it is always on', /disabled/, { thinking: { type: 'disabled' } }, { thinking: { type: 'disabled' }, model: 'claude-sonnet-5' }],
    ['a forced tool', /tool_choice/, { tool_choice: { type: 'any' } }, { tool_choice: { type: 'any' }, model: 'claude-sonnet-5' }],
    ['both domain lists', /not both/, searchWith({ allowed_domains: ['example.com'], blocked_domains: ['example.org'] }), searchWith({ blocked_domains: ['example.org'] })],
    ['a domain with a scheme', /valid domain/, searchWith({ allowed_domains: ['https://example.com'] }), searchWith({ allowed_domains: ['example.com/*/news'] })],
    ['a bad tool name', /tool name/, { tools: [{ name: 'a.b' }] }, { tools: [{ name: 'a-b' }] }],
    ['dynamic filtering on 4.5', /direct/, { model: haiku.model }, { model: haiku.model, ...searchWith({ allowed_callers: ['direct'] }) }],
    ['citations with an output format', /output format/, { ...citing, ...format }, citing],
    ['a fifth breakpoint', /maximum of 4/, marks('5m', '5m', '5m', '5m', '5m'), marks('5m', '5m', '5m', '5m')],
    ['1h after 5m', /1h/, marks('5m', '1h'), marks('1h', '5m')],
    ['a conflicting top-level TTL', /conflicts/, { ...marks('1h'), cache_control: { type: 'ephemeral' } }, { ...marks('5m'), cache_control: { type: 'ephemeral' } }],
    ['a misplaced system message', /system message/, after(system, user('Hi')), after(system)],
    ['a conversation that the assistant opens', /first message/, { messages: [assistant(text('Hi')), question] }, { messages: [assistant(compaction('So far')), question], ...compactBeta }],
    ['compaction without its beta', /beta/, compacting(50_000), { ...compacting(50_000), ...compactBeta }],
    ['a low compaction trigger', /trigger/, { ...compacting(100), ...compactBeta }, { ...compacting(50_000), ...compactBeta }],
    ['resumption without its beta', /beta/, { resumption: { type: 'enabled' } }, { resumption: { type: 'enabled' }, ...resumeBeta }],
    ['a short server timeout', /15 to 60/, { server_timeout_minutes: 5, ...resumeBeta }, { server_timeout_minutes: 15, ...resumeBeta }],
    ['too many messages', /at most/, { messages: Array(100_001).fill(question) }, { messages: Array(100).fill(question) }],
    ['a prompt over the context window', /prompt is too long/, after(user('x'.repeat(50_000))), after(user('x'.repeat(30_000)))],
  ])('%s is refused, and its legal twin is served', async (_name, rule, illegal, legal) => {
    const { api, ask } = await start([done], { contextWindow: 10_000 });
    await expect(ask(illegal)).rejects.toMatchObject({ status: 400, type: 'invalid_request_error' });
    await ask(legal);
    expect(api.requests).toMatchObject([{ outcome: 'invalid', invalid: expect.stringMatching(rule) }, { outcome: 'served' }]);
  });

  test('no key is a 401, and more than 32 MB is a 413', async () => {
    const { api, ask } = await start([done]);
    expect(
      (await fetch(`${api.url}/v1/messages`, { method: 'POST', body: JSON.stringify(base) })).status,
    ).toBe(401);
    await expect(ask({ system: 'x'.repeat(33 << 20) })).rejects.toMatchObject({ status: 413 });
    await expect(ask({ system: 'x'.repeat(20 << 20) })).resolves.toMatchObject(done);
  }, 30_000);

  test('a container is accepted from when it is issued until it expires', async () => {
    const { api, ask } = await start(() => ({ ...done, container: 'box' }));
    await expect(ask({ container: 'box' })).rejects.toThrow(/container/);
    expect((await ask()).container.id).toBe('box');
    await ask({ container: { id: 'box' } });
    api.expireContainers();
    await expect(ask({ container: 'box' })).rejects.toThrow(/container/);
  });

  test('a pause that ends in text is accepted back only as it was', async () => {
    const { ask, follow } = await start([{ content: [text('Wait.')], stop: 'pause_turn' }, done]);
    const { content } = await ask();
    await expect(follow([assistant(text('Wait!'))])).rejects.toThrow(/prefill/);
    await expect(follow([assistant(content)])).resolves.toMatchObject(done);
  });

  test('thinking is bound to its text, its prefix and the thinking before it', async () => {
    const { ask, follow } = await start(() => ({
      content: ['a', 'b', 'c'].flatMap((name) => [thinking(name), search(name)]),
    }));
    const { content } = await ask();
    const without = (name) => [assistant(content.filter((block) => block.thinking !== name))];
    await expect(follow(without('b'))).rejects.toThrow(/middle/);
    await expect(follow([assistant(content)], { system: 'New.' })).rejects.toThrow(/has changed/);
    await expect(follow([user('More'), assistant(content)])).rejects.toThrow(/has changed/);
    await expect(follow([assistant(content.with(0, { ...content[0], thinking: 'z' }))])).rejects.toThrow(
      /modified/,
    );
    await follow(without('a'));
    await follow(without('c'));
    await follow([assistant(content)], {
      tools: [{ name: webSearch.name, type: webSearch.type, cache_control: { type: 'ephemeral' } }],
    });
  });

  test('encrypted content must come back unaltered', async () => {
    const { ask, follow } = await start(() => ({ content: [search('q', { bytes: 400 })] }));
    const { content } = await ask();
    await follow([assistant(content)]);
    const [found] = content[1].content;
    found.encrypted_content = found.encrypted_content.slice(0, 200);
    await expect(follow([assistant(content)])).rejects.toThrow(/encrypted_content/);
  });
});

describe('prompt caching', () => {
  const cached = (ttl) => ({ system: 'x'.repeat(8000), cache_control: { type: 'ephemeral', ttl } });
  const more = (count) => [user(...Array.from({ length: count }, (_, index) => `${count}.${index}`))];

  test('a breakpoint finds an entry only within 20 blocks', async () => {
    const { ask, follow } = await start(() => done);
    const written = (await ask(cached())).usage.cache_creation_input_tokens;
    expect(written).toBeGreaterThan(2000);
    expect((await follow(more(19), cached())).usage.cache_read_input_tokens).toBe(written);
    expect((await follow(more(20), cached())).usage.cache_read_input_tokens).toBe(0);
  });

  test.each([
    ['5m', false],
    ['1h', true],
  ])('ten minutes on, a %s entry is alive: %s', async (ttl, alive) => {
    const { ask } = await start(() => done);
    expect((await ask(cached(ttl))).usage.cache_creation[`ephemeral_${ttl}_input_tokens`]).toBeGreaterThan(
      2000,
    );
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 600_000 });
    onTestFinished(() => void vi.useRealTimers());
    expect((await ask(cached(ttl))).usage.cache_read_input_tokens > 0).toBe(alive);
  });
});

describe('resumption', () => {
  const resuming = (previous?) => ({
    betas: ['resumption-2026-10-08'],
    resumption: { type: 'enabled', token: previous?.stop_details.resumption.token },
  });

  test('a token replays the cut block whole, and client calls go back without results', async () => {
    const input = { path: 'a'.repeat(30) };
    const { api, ask, stream } = await start([
      { content: [toolUse('read', {}), toolUse('write', input)], cut: true },
      { content: [] },
    ]);
    const first = await ask(resuming());
    expect(first).toMatchObject({
      content: [{ name: 'read' }],
      incomplete_content: [{ type: 'incomplete_tool_use' }],
    });

    const replayed = [];
    const second = await stream({
      ...resuming(first),
      max_tokens: 9000,
      messages: [question, assistant(first.content)],
    })
      .on('streamEvent', (event) => event.replayed && replayed.push(event.delta.partial_json))
      .finalMessage();
    expect(replayed.join('')).toBe(first.incomplete_content[0].partial_json);
    expect(second).toMatchObject({
      stop_reason: 'tool_use',
      content: [{ id: first.incomplete_content[0].tool_use_id, input }],
    });
    expect(api.requests[1].turn).toBe(1);
  });

  test('thinking that a token completed is signed for its place', async () => {
    const { ask, follow } = await start([{ content: [thinking('Hmm.')], cut: true }, done, done]);
    const { content } = await ask(resuming(await ask(resuming())));
    expect(content).toMatchObject([{ thinking: 'Hmm.' }, text('Done.')]);
    await expect(follow([assistant(content), user('And?')])).resolves.toMatchObject(done);
  });

  test('each misuse of a token has its code, and a plain continuation still works', async () => {
    const { api, ask, follow } = await start([{ content: [search('q')], stop: 'pause_turn' }, done]);
    const first = await ask(resuming());
    const codeOf = (params) => follow([assistant(first.content)], params).catch((error) => error.errorCode);
    expect(await codeOf(resuming())).toBe('resumption_token_required');
    expect(await codeOf({ ...resuming(), resumption: { type: 'enabled', token: 'x' } })).toBe(
      'resumption_token_invalid',
    );
    expect(await codeOf({ ...resuming(first), tool_choice: { type: 'none' } })).toBe(
      'resumption_request_changed',
    );
    expect(
      await codeOf({ ...resuming(first), tools: [{ name: webSearch.name, type: webSearch.type }] }),
    ).toBe('resumption_request_changed');
    await expect(ask(resuming(first))).rejects.toMatchObject({ errorCode: 'resumption_request_changed' });
    api.expireResumptionTokens();
    expect(await codeOf(resuming(first))).toBe('resumption_token_unusable');
    await expect(follow([assistant(first.content)])).resolves.toMatchObject(done);
  });

  test('a reply can withhold its token', async () => {
    const { ask } = await start([{ ...done, cut: true, resumable: false }]);
    expect((await ask(resuming())).stop_details).toEqual({
      type: 'max_tokens',
      resumption: { type: 'unavailable' },
    });
  });
});

describe('compaction', () => {
  const compacting = (fields = {}) => ({
    betas: ['compact-2026-01-12'],
    context_management: {
      edits: [{ type: 'compact_20260112', trigger: { type: 'input_tokens', value: 50_000 }, ...fields }],
    },
  });
  const long = user('x'.repeat(240_000));

  test('past the trigger, a summary replaces the conversation and is billed by iteration', async () => {
    const { api, ask, follow } = await start([
      { content: [thinking('Hmm.'), search('q')], stop: 'pause_turn' },
      done,
      done,
    ]);
    const { content, usage } = await follow([long], compacting());
    expect(content[0]).toMatchObject({ type: 'compaction', content: expect.any(String) });
    expect(usage.input_tokens).toBeLessThan(1000);
    expect(api.bill().inputTokens).toBeGreaterThan(60_000);

    const kept = await follow([long, assistant(content)], compacting());
    const dropped = await ask({ ...compacting(), messages: [assistant(content)] });
    expect(kept.usage.input_tokens).toBe(dropped.usage.input_tokens);
    expect(api.requests[2]).toMatchObject({ turn: 1, prompt: 'Why?' });
  });

  test('a paused compaction is accepted back, but not edited or twice', async () => {
    const { follow } = await start([done]);
    const params = compacting({ pause_after_compaction: true });
    const { content, stop_reason } = await follow([long], params);
    expect(stop_reason).toBe('compaction');
    await expect(follow([assistant({ ...content[0], content: 'Edited' })], params)).rejects.toThrow(
      /modified/,
    );
    await expect(follow([assistant(content, content)], params)).rejects.toThrow(/twice/);
    await expect(follow([assistant(content)], params)).resolves.toMatchObject(done);
  });
});

describe('Message Batches', () => {
  const requests = (...bodies) => ({
    requests: bodies.map((params, index) => ({ custom_id: `r${index}`, params })),
  });
  async function resultsOf(client, id) {
    await eventually(async () =>
      expect((await client.beta.messages.batches.retrieve(id)).processing_status).toBe('ended'),
    );
    const results = {};
    for await (const line of await client.beta.messages.batches.results(id))
      results[line.custom_id] = line.result;
    return results;
  }

  test('each request gets its own kind of result', async () => {
    const { api, client } = await start([done, { error: 529 }, { error: 'expired' }], { batchDelayMs: 50 });
    const batch = await client.beta.messages.batches.create(
      requests(base, base, base, { ...base, stream: true }),
    );
    expect(batch.processing_status).toBe('in_progress');
    expect(await resultsOf(client, batch.id)).toMatchObject({
      r0: { type: 'succeeded', message: { ...done, usage: { service_tier: 'batch' } } },
      r1: { type: 'errored', error: { error: { type: 'overloaded_error' } } },
      r2: { type: 'expired' },
      r3: { type: 'errored', error: { error: { type: 'invalid_request_error' } } },
    });
    expect(api.requests.map(({ outcome }) => outcome)).toEqual(['served', 'error', 'abandoned', 'invalid']);
    expect(api.calls.at(-1)).toMatchObject({
      method: 'GET',
      path: `/v1/messages/batches/${batch.id}/results`,
    });
  });

  test('cancelling bills only what was already processed', async () => {
    const { api, client } = await start(({ index }) => (index === 0 ? done : new Promise(() => {})));
    const { id } = await client.beta.messages.batches.create(requests(base, base));
    await eventually(() => expect(api.requests[0].outcome).toBe('served'));
    expect((await client.beta.messages.batches.cancel(id)).processing_status).toBe('canceling');
    expect(await resultsOf(client, id)).toMatchObject({
      r0: { type: 'succeeded' },
      r1: { type: 'canceled' },
    });
    expect(api.bill()).toEqual(api.requests[0].usage);
  });
});

const recordings = new URL('../../shared/recordings/', import.meta.url);

describe.skipIf(!existsSync(recordings))('recordings (skipped where ../shared/recordings is absent)', () => {
  const names = existsSync(recordings)
    ? readdirSync(recordings).filter((name) => name.endsWith('.json'))
    : [];

  test.each(names)('%s replays, and its blocks are accepted back', async (name) => {
    const { exchanges, expect: expected } = JSON.parse(readFileSync(new URL(name, recordings), 'utf8'));
    const { api, follow } = await start([...exchanges, done]);
    const params = { betas: ['compact-2026-01-12'], container: undefined };
    const messages = [];
    for (const { status } of exchanges) {
      if (status !== 200) {
        await expect(follow(messages, params)).rejects.toMatchObject({ status });
        continue;
      }
      const response = await follow(messages, params);
      const content = response.content.filter((block) => block.type !== 'text' || block.text.trim());
      const results = content.filter(({ type }) => type === 'tool_use').map(({ id }) => result(id));
      params.container = response.container?.id ?? params.container;
      if (content.length > 0) messages.push(assistant(content));
      if (response.stop_reason !== 'pause_turn')
        messages.push(results.length > 0 ? user(...results) : user('More.'));
    }
    expect(expected).toMatchObject(api.bill());
    // That recording opens with the result of a call that only its own request held.
    if (!name.startsWith('deferred-web-search'))
      await expect(follow(messages, params)).resolves.toMatchObject(done);
  });
});

describe('the demo', () => {
  async function play(prompt, params = {}) {
    const { api, client } = await start(demoScript);
    const messages = [user(prompt)];
    let last;
    do {
      last = await client
        .withOptions({ maxRetries: 1 })
        .beta.messages.create({ ...base, ...params, messages });
      messages.push(assistant(last.content));
    } while (last.stop_reason === 'pause_turn' && messages.length <= 20);
    return {
      api,
      last,
      segments: messages.length - 1,
      answer: last.content.map((block) => block.text).join(''),
    };
  }

  test('an ordinary run pauses, meets one 529, and gives a cited answer that says it is made up', async () => {
    const { api, last, answer } = await play('What changed?');
    expect(api.requests.filter(({ outcome }) => outcome !== 'served')).toMatchObject([{ outcome: 'error' }]);
    expect(answer.split('\n')[0]).toMatch(/made-up demo content/);
    expect(last.content.some((block) => block.citations)).toBe(true);
  });

  test('markers in the prompt choose other plays', async () => {
    expect((await play('A (demo: runaway)')).last.stop_reason).toBe('pause_turn');
    expect((await play('A (demo: refusal)')).last.stop_reason).toBe('refusal');
    expect((await play('A (demo: long)')).segments).toBe(9);
    expect((await play('A (demo: failed lookups)')).api.bill()).toMatchObject({
      webSearchRequests: 0,
      webFetchRequests: 0,
    });
    await expect(play('A (demo: error)')).rejects.toMatchObject({ status: 400 });
  }, 20_000);

  test('it writes up at once without tools, and answers a schema with JSON', async () => {
    expect((await play('B (demo: runaway)', { tool_choice: { type: 'none' } })).answer).toMatch(
      /stopped early/,
    );
    const properties = {
      score: { type: 'integer', maximum: 5 },
      tags: { type: 'array', items: { enum: ['a'] } },
    };
    const format = { type: 'json_schema', schema: { type: 'object', properties } };
    expect(JSON.parse((await play('C', { output_config: { format } })).answer)).toEqual({
      score: 5,
      tags: ['a'],
    });
  });
});
