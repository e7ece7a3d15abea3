import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { callContext, durable } from '../src/index.js';
import { blocks } from '../src/testing/index.js';
import { eventually } from './support/cli.js';
import { historiesOf, library, readable, temporal } from './support/library.js';
import { everythingOverStdio } from './support/mcp.js';
import { answer, call, gate, tempFolder, textUnder } from './support/world.js';

const tool = (name, run, inputSchema = z.object({})) =>
  betaZodTool({ name, description: name, inputSchema, run });
const rendezvous = gate();
const contexts = [];
const sent = [];
const hang = (_, context) => (contexts.push(callContext(context)), new Promise(() => {}));
const tools = [
  tool('add', ({ a, b }) => String(a + b), z.object({ a: z.number(), b: z.number().default(1) })),
  tool('waits', () => rendezvous.midStream().then(() => 'first')),
  tool('releases', () => rendezvous.reached.then(rendezvous.open).then(() => 'second')),
  tool('throws', () => Promise.reject(new Error('the database is down'))),
  tool('returns', ({ value }) => value, z.object({ value: z.any().optional() })),
  tool('huge', () => '🔋'.repeat(1_500_000).slice(1)),
  betaTool({
    name: 'plain',
    description: 'plain',
    inputSchema: { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] },
    run: () => 'ran',
  }),
  durable(tool('slow', hang), { timeout: '200ms' }),
  tool('hangs', hang),
  durable(
    tool('send', ({ to }) => (sent.push(to), 'sent'), z.object({ to: z.string() })),
    { approval: true },
  ),
];
const SECRET = 'mcp-token-0123456789';
const { run, start, open, play, longhaul, store } = await library({
  tools,
  allowEnv: ['MCP_TOKEN'],
  env: { MCP_TOKEN: SECRET, OTHER_TOKEN: 'not-allowed' },
});
const resultsIn = (body) =>
  body.messages.at(-1).content.map(({ content, is_error }) => (is_error ? { error: content } : content));
const calls = (...list) => ({ content: list.map(([name, input = {}]) => blocks.toolUse(name, input)) });

describe('client tools', () => {
  it('run side by side, and answer in call order', async () => {
    const { bodies } = await run([calls(['waits'], ['releases'], ['add', { a: 2 }]), answer()]);
    expect(resultsIn(bodies[1])).toEqual(['first', 'second', '3']);
  });

  it('give the model an error for a throw, bad input, a timeout or an unknown name', async () => {
    const { result, bodies } = await run([
      calls(['throws'], ['add', { a: 'two' }], ['plain', {}], ['slow'], ['nothing']),
      answer(),
    ]);
    expect(resultsIn(bodies[1])).toEqual(
      [
        'the database is down',
        'input is not valid',
        "required property 'n'",
        'timed out',
        'no tool named "nothing"',
      ].map((words) => ({ error: expect.stringContaining(words) })),
    );
    expect(contexts.at(-1).signal.aborted).toBe(true);
    expect(result.status).toBe('completed');
  });

  it('may return anything', async () => {
    const values = [
      { a: 1 },
      [1, 2],
      [{ type: 'document', id: 7 }],
      ' ',
      undefined,
      [
        { type: 'text', text: '' },
        { type: 'text', text: 'kept' },
      ],
    ];
    const { bodies } = await run([calls(...values.map((value) => ['returns', { value }])), answer()]);
    expect(resultsIn(bodies[1])).toEqual([
      '{"a":1}',
      '[1,2]',
      '[{"type":"document","id":7}]',
      undefined,
      undefined,
      [{ type: 'text', text: 'kept' }],
    ]);
  });

  it('have an oversized result cut, and say so', async () => {
    const [content] = resultsIn((await run([call('huge'), answer()])).bodies[1]);
    expect(content.length).toBeLessThan(250_100);
    expect(content).toMatch(/\[The result was cut here: it may hold 250000 characters\.\]$/);
  });

  it('can be narrowed by the job', async () => {
    const { bodies } = await run([call('throws'), answer()], { tools: ['add'], serverTools: [] });
    expect(bodies[0].tools.map(({ name }) => name)).toEqual(['add']);
    expect(resultsIn(bodies[1])).toEqual([{ error: 'There is no tool named "throws".' }]);
  });

  it('are aborted by a cancel, and not run again on resume', async () => {
    const before = contexts.length;
    const { handle, requests } = await start([call('hangs'), answer()]);
    await eventually(() => expect(contexts).toHaveLength(before + 1));
    expect((await handle.cancel()).status).toBe('cancelled');
    expect(contexts.at(-1)).toMatchObject({
      signal: { aborted: true },
      idempotencyKey: expect.stringContaining(handle.id),
    });
    await handle.resume();
    await handle.result();
    expect(resultsIn(requests()[1].body)).toEqual([{ error: expect.stringContaining('outcome is unknown') }]);
    expect(contexts).toHaveLength(before + 1);
  });

  it('that a worker lacks stop the run before it spends, and one that has more sends the frozen ones', async () => {
    const { result, requests, bodies } = await run([call('add', { a: 1 }), answer()], {
      limits: { maxContinuations: 0 },
    });
    const lacking = await (await open({ tools: tools.slice(1) })).getRun(result.id);
    await lacking.resume({ limits: { maxContinuations: 5 } });
    expect(await lacking.result()).toMatchObject({
      status: 'failed',
      reason: 'missing_tool',
      error: expect.stringContaining('needs: add.'),
    });
    expect(requests()).toHaveLength(1);

    const richer = await (
      await open({ tools: [tool('extra', () => ''), ...tools.toReversed()] })
    ).getRun(result.id);
    await richer.resume();
    expect((await richer.result()).status).toBe('completed');
    expect(requests()[1].body.tools).toEqual(bodies[0].tools);
  });

  it.each([
    [[{ name: 'x' }], 'no run function'],
    [[tool('has space', () => '')], 'refuses the tool name'],
    [[tools[0], tools[0]], 'Two tools'],
    [[durable(tools[0], { timeout: '30' })], 'must be a duration'],
  ])('that cannot work are refused before a run exists', async (bad, message) => {
    await expect((await open({ tools: bad })).start({ prompt: 'Hello' })).rejects.toThrow(message);
  });
});

describe('a tool that needs approval', () => {
  it('ends the workflow, runs only once approved, and lets its siblings run meanwhile', async () => {
    const { result, handle, requests, job } = await run([
      calls(['add', { a: 1 }], ['send', { to: 'yes' }]),
      answer(),
    ]);
    expect(result).toMatchObject({
      status: 'needs_approval',
      pending: [{ name: 'send', input: { to: 'yes' } }],
    });
    expect((await temporal.workflow.getHandle(result.id).describe()).status.name).toBe('COMPLETED');
    await handle.resume();
    expect((await longhaul.run(job)).status).toBe('needs_approval');
    expect(sent).toEqual([]);

    await handle.approve();
    expect((await handle.result()).status).toBe('completed');
    expect([sent, resultsIn(requests()[1].body)]).toEqual([['yes'], ['2', 'sent']]);
    await expect(handle.approve()).rejects.toThrow('not waiting for approval');
  });

  it('tells the model of a denial, and asks again for the next call', async () => {
    const { handle, requests } = await run([call('send', { to: 'no' })]);
    await handle.deny({ reason: 'Wrong address.' });
    expect(await handle.result()).toMatchObject({ status: 'needs_approval', segments: 2 });
    expect(resultsIn(requests()[1].body)).toEqual([{ error: expect.stringContaining('Wrong address.') }]);
    expect((await handle.cancel()).status).toBe('cancelled');
    expect(sent).not.toContain('no');
  });
});

describe('MCP', () => {
  it("offers a real server's tools, and keeps its secrets out of the store and the history", async () => {
    const mcpConfig = join(tempFolder(), 'mcp.json');
    writeFileSync(
      mcpConfig,
      JSON.stringify({ mcpServers: { demo: { ...everythingOverStdio, env: { TOKEN: '${MCP_TOKEN}' } } } }),
    );
    const { prompt, requests } = play([
      calls(['demo__echo', { message: 'hello' }], ['demo__echo'], ['demo__get-env']),
      answer(),
    ]);
    const result = await (await open({ mcpConfig })).run({ prompt });
    expect(resultsIn(requests()[1].body)).toEqual([
      [{ type: 'text', text: 'Echo: hello' }],
      { error: expect.stringContaining('the tool did not run') },
      [{ type: 'text', text: expect.stringContaining('"TOKEN": "[redacted]"') }],
    ]);
    expect(textUnder(store)).toContain('demo__get-sum');
    expect(textUnder(store) + readable(await historiesOf(result.id))).not.toContain(SECRET);
  });

  const connector = (token) => ({
    request: {
      mcp_servers: [
        { type: 'url', name: 'wiki', url: 'https://example.com/mcp', authorization_token: token },
      ],
    },
  });

  it("sends the connector's token to the API, and nowhere else", async () => {
    const { result, requests } = await run(
      [{ error: 500, message: `Bad token ${SECRET}` }, answer()],
      connector('${MCP_TOKEN}'),
    );
    const { body, headers } = requests()[1];
    expect(body.mcp_servers[0].authorization_token).toBe(SECRET);
    expect([body.tools[2], headers['anthropic-beta']]).toEqual([
      { type: 'mcp_toolset', mcp_server_name: 'wiki' },
      'mcp-client-2026-11-21',
    ]);
    expect(textUnder(store) + readable(await historiesOf(result.id))).not.toContain(SECRET);
  });

  it('refuses a variable that the operator has not allowed, and a token written out', async () => {
    const { result, requests } = await run([answer()], connector('${OTHER_TOKEN}'));
    expect(result).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('--allow-env OTHER_TOKEN'),
    });
    expect(requests()).toEqual([]);
    await expect(start([answer()], connector(SECRET))).rejects.toThrow('would be stored with the job');
  });
});
