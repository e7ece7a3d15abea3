import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { afterAll, afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { LonghaulError } from '../src/core/errors.js';
import { identifyProcess, isAlive } from '../src/local/process.js';
import { connectMcp, type McpServers, readMcpConfig } from '../src/tools/mcp.js';
import { eventually } from './support/cli.js';
import {
  everythingOverStdio,
  modernOverStdio,
  startEverythingOverHttp,
  startModernOverHttp,
} from './support/mcp.js';

const SECRET = 'dummy-secret-0123';
const SLOW = 'trigger-long-running-operation';
const scratch = mkdtempSync(join(tmpdir(), 'longhaul-mcp-'));
afterAll(() => rmSync(scratch, { recursive: true }));
afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

function configFile(content: object | string) {
  const path = join(scratch, `${randomUUID()}.json`);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify({ mcpServers: content }));
  return path;
}

async function connect(servers: McpServers) {
  const { tools, close } = await connectMcp(servers);
  onTestFinished(close);
  const tool = (name: string) => tools.find((candidate) => candidate.name === name)!;
  const run = async (name: string, input = {}, context = {}) => tool(name).run(input, context as never);
  return { tools, tool, run, close };
}

/** Everything that a log could print of a failure. */
const failureOf = (operation: Promise<unknown>) => operation.then(() => 'no failure', inspect);
const saying = (text: string) => [
  expect.objectContaining({ type: 'text', text: expect.stringContaining(text) }),
];

/** The reference server, which notes its process id at each start. */
function watchedStdio() {
  const file = join(scratch, randomUUID());
  const note = `import fs from 'node:fs'; fs.writeFileSync(${JSON.stringify(file)}, String(process.pid));`;
  const args = ['--import', `data:text/javascript,${encodeURIComponent(note)}`, ...everythingOverStdio.args];
  return { server: { ...everythingOverStdio, args }, pid: () => Number(readFileSync(file, 'utf8')) };
}

async function crashableStdio() {
  const { server, pid } = watchedStdio();
  async function crash() {
    const victim = pid();
    process.kill(victim, 'SIGKILL');
    await eventually(() => expect(() => process.kill(victim, 0)).toThrow());
  }
  return { server, crash };
}

async function crashableHttp() {
  let running = await startEverythingOverHttp();
  onTestFinished(() => running.kill());
  async function crash() {
    await running.kill();
    running = await startEverythingOverHttp(running.port);
  }
  return { server: { url: running.url }, crash };
}

/** A minimal HTTP server, for what the reference server cannot show. */
async function scripted(names: string[], onCall: (params) => object = () => ({ result: { content: [] } })) {
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const { id, method, params } = (await json(request)) as { id?: number; method: string; params };
    if (id === undefined) return void response.writeHead(202).end();
    const serverInfo = { name: 'scripted', version: '1' };
    const reply = await {
      initialize: () => ({ result: { ...params, capabilities: { tools: {} }, serverInfo } }),
      'tools/list': () => ({
        result: { tools: names.map((name) => ({ name, inputSchema: { type: 'object' } })) },
      }),
      'tools/call': () => onCall(params),
    }[method]();
    response.writeHead(reply.status ?? 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ jsonrpc: '2.0', id, result: reply.result, error: reply.error }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp` };
}

describe('an MCP config file', () => {
  it('has its variables expanded, and a cwd resolved from its own folder', async () => {
    const path = configFile({
      local: { command: 'server', args: ['--level=${LEVEL:-low}'], env: { KEY: '${KEY}' }, cwd: 'data' },
      remote: {
        type: 'http',
        url: '${BASE}/mcp',
        headers: { Authorization: 'Bearer ${KEY}' },
        approval: true,
      },
    });
    expect(await readMcpConfig(path, { KEY: 'a"$&', BASE: 'http://127.0.0.1:1' })).toMatchObject({
      local: { args: ['--level=low'], env: { KEY: 'a"$&' }, cwd: join(scratch, 'data') },
      remote: { url: 'http://127.0.0.1:1/mcp', headers: { Authorization: 'Bearer a"$&' }, approval: true },
    });
  });

  it.each([
    ['an unset variable', { s: { command: '${MISSING}' } }, /"s".*needs the variable MISSING/],
    ['a misspelt key', { s: { command: 'server', aproval: true } }, /aproval/],
    ['neither command nor url', { s: {} }, /a command, or else a url/],
    ['a bad url', { s: { url: SECRET } }, /http or https URL/],
    ['the old SSE transport', { s: { type: 'sse', url: 'http://127.0.0.1:1' } }, /streamable HTTP/],
    ['no servers', '{}', /mcpServers/],
    ['bad JSON', `{"key": ${SECRET}}`, /invalid JSON/],
  ])('is refused for %s, without being quoted', async (_, content, message) => {
    const reading = readMcpConfig(configFile(content), {});
    await expect(reading).rejects.toBeInstanceOf(LonghaulError);
    await expect(reading).rejects.toThrow(message);
    expect(await failureOf(reading)).not.toContain('dummy');
  });
});

describe.each([
  ['stdio', crashableStdio],
  ['HTTP', crashableHttp],
])('the reference server over %s', (_, start) => {
  it('gives text, images, links and errors, and stops a call when told to', async () => {
    const { tool, run } = await connect({ s: (await start()).server });
    expect(tool('s__echo')).toMatchObject({
      input_schema: { required: ['message'] },
      durability: { idempotent: true, approval: false },
    });
    expect(tool('s__toggle-simulated-logging').durability.idempotent).toBe(false);
    expect(await run('s__get-sum', { a: 2, b: 3 })).toEqual(saying('5'));
    expect(await run('s__get-tiny-image')).toContainEqual(expect.objectContaining({ type: 'image' }));
    expect(await run('s__get-resource-links')).toEqual(expect.arrayContaining(saying('demo://')));
    await expect(run('s__get-sum', { a: 'two' })).rejects.toThrow(/Invalid/);

    const signal = AbortSignal.timeout(50);
    await expect(run(`s__${SLOW}`, { duration: 600 }, { signal })).rejects.toThrow(/aborted/);
  });

  it('is reconnected after a crash, where only an idempotent call in flight is repeated', async () => {
    const { server, crash } = await start();
    const { run } = await connect({ s: { ...server, idempotent: [SLOW] } });
    const repeated = run(`s__${SLOW}`, { duration: 1, steps: 1 }).catch(inspect);
    await run('s__echo', { message: 'The slow call is in flight' });
    await crash();
    expect(await repeated).toEqual(saying('completed'));

    await crash();
    const answers = await Promise.all(['one', 'two'].map((message) => run('s__echo', { message })));
    expect(answers).toEqual([saying('one'), saying('two')]);
  });

  it('leaves the outcome of any other call in flight unknown', async () => {
    const { server, crash } = await start();
    const { run } = await connect({ s: { ...server, idempotent: false } });
    const lost = failureOf(run(`s__${SLOW}`, { duration: 20, steps: 1 }));
    await run('s__echo', { message: 'The slow call is in flight' });
    await crash();
    expect(await lost).toContain('outcome is unknown');
  });
});

describe('a stdio server', () => {
  it('gets its own variables and not our key, and ends with the connection', async () => {
    vi.stubEnv('ANTHROPIC_API_KEY', SECRET);
    const { server, pid } = watchedStdio();
    const { run, close } = await connect({ s: { ...server, env: { GIVEN: 'on purpose' } } });
    const environment = await run('s__get-env');
    expect(environment).toEqual(saying('on purpose'));
    expect(environment).not.toEqual(saying(SECRET));

    const started = identifyProcess(pid());
    await close();
    expect(isAlive(started)).toBe(false);
    await expect(run('s__echo', { message: 'late' })).rejects.toThrow(/closed/);
  });

  it.runIf(process.platform === 'linux')(
    "leads a process group that the terminal's Ctrl-C misses",
    async () => {
      const { server, pid } = watchedStdio();
      await connect({ s: server });
      expect(process.kill(-pid(), 0)).toBe(true);
    },
  );

  it('that cannot start is quoted without its secrets, and takes the others down', async () => {
    const good = watchedStdio();
    const script = 'console.error("Bad token", process.argv[1], process.env.KEY)';
    const bad = {
      command: process.execPath,
      args: ['-e', script, '${TOKEN}'],
      env: { KEY: 'dummy-literal' },
    };
    const servers = await readMcpConfig(configFile({ good: good.server, bad }), { TOKEN: SECRET });
    expect(await failureOf(connectMcp(servers))).toMatch(/"bad".*Bad token \[redacted\] \[redacted\]/s);
    expect(isAlive(identifyProcess(good.pid()))).toBe(false);
  });

  it('that does not exist is named', async () => {
    await expect(connectMcp({ s: { command: join(scratch, 'absent') } })).rejects.toThrow(/"s".*absent/s);
  });
});

describe('MCP tools', () => {
  it('get valid, distinct names that do not depend on their order', async () => {
    const names = ['a.b', 'a_b', 'a/c', `${'x'.repeat(70)}1`, `${'x'.repeat(70)}2`];
    const namesFor = async (list: string[]) =>
      (await connect({ 'my server': await scripted(list) })).tools.map(({ name }) => name);
    const given = await namesFor(names);
    expect(new Set(given.filter((name) => /^[\w-]{1,64}$/.test(name))).size).toBe(names.length);
    expect(given).toContain('my_server__a_c');
    expect(await namesFor(names.toReversed())).toEqual(given.toReversed());
  });

  it('take their durability from the config, where a misspelt name is an error', async () => {
    const server = await scripted(['read', 'send']);
    const { tools } = await connect({
      s: { ...server, idempotent: ['read'], approval: ['send'], timeout: '5m' },
    });
    expect(tools.map(({ durability }) => durability)).toEqual([
      { idempotent: true, approval: false, timeout: '5m' },
      { idempotent: false, approval: true, timeout: '5m' },
    ]);
    await expect(connectMcp({ s: { ...server, approval: ['sned'] } })).rejects.toThrow(/"sned".*read, send/);
  });

  it('pass on the idempotency key, and give structured content as JSON', async () => {
    const server = await scripted(['t'], ({ _meta }) => ({
      result: { content: [], structuredContent: _meta },
    }));
    const { run } = await connect({ s: server });
    expect(await run('s__t', {}, { idempotencyKey: 'run/1' })).toEqual(saying('"idempotencyKey":"run/1"'));
  });

  it("outlast the client's default timeout", async () => {
    const server = await scripted(['t'], async () => {
      vi.advanceTimersByTime(3_600_000);
      vi.useRealTimers();
      await sleep(10);
      return { result: { content: [] } };
    });
    const { run } = await connect({ s: server });
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    expect(await run('s__t')).toEqual(saying('(no output)'));
  });

  const complaint = `Rejected ${SECRET} and dummy-query`;
  it.each([
    ['an error result', { result: { isError: true, content: [{ type: 'text', text: complaint }] } }],
    ['a protocol error', { error: { code: -32603, message: complaint } }],
    ['an HTTP refusal', { status: 401, error: complaint }],
    ['an HTTP failure', { status: 502, error: complaint }],
  ])('report %s without secrets, and do not repeat the call', async (_, reply) => {
    const onCall = vi.fn(() => reply);
    const { url } = await scripted(['t'], onCall);
    const { run } = await connect({
      s: { url: `${url}?key=dummy-query`, headers: { Authorization: `Bearer ${SECRET}` } },
    });
    const failure = await failureOf(run('s__t'));
    expect(failure).toContain('Rejected [redacted] and [redacted]');
    expect(failure).not.toContain('dummy');
    expect(onCall).toHaveBeenCalledOnce();
  });
});

it('servers that speak only the 2026-07-28 protocol can be called', async () => {
  const { run } = await connect({ local: modernOverStdio, remote: await startModernOverHttp() });
  for (const name of ['local__rows', 'remote__rows'])
    expect(await run(name)).toMatchObject([{ text: '2 rows.' }, { text: '{"rows":[1,2]}' }]);
});
