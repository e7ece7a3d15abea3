import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it } from 'vitest';
import { terminal } from './support/cli.js';
import { API_KEY, uniqueId } from './support/world.js';

async function doctor({ cli, api }, args = [], env = {}) {
  const { code, json, stdout } = await cli(['doctor', '--json', ...args], env);
  if (api.requests.length > 0 || stdout.includes(API_KEY))
    throw new Error('It bought something, or shows the key.');
  return {
    code,
    ...Object.fromEntries(json().map(({ check, status, message }) => [check, `${status}: ${message}`])),
  };
}

async function gateway(status, onTestFinished) {
  const error = {
    type: status === 401 ? 'authentication_error' : 'not_found_error',
    message: `No: ${API_KEY}`,
  };
  const server = createServer((_, response) =>
    response
      .writeHead(status, { 'content-type': 'application/json' })
      .end(JSON.stringify({ type: 'error', error })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` };
}

const like = (pattern) => expect.stringMatching(pattern);

describe.concurrent('doctor', () => {
  it('passes a sound set-up, with a line for each check', async ({ expect, onTestFinished }) => {
    const { cli, api } = await terminal({}, {}, onTestFinished);
    const { code, stdout } = await cli(['doctor']);
    const checks = [...stdout.matchAll(/^ok +(\w+)/gm)].map(([, check]) => check).join(' ');
    expect([code, checks, api.requests]).toEqual([
      0,
      'key model cheap_model price proxy store records temporal attributes worker',
      [],
    ]);
  });

  it('names an unknown model and a queue that no worker polls', async ({ expect, onTestFinished }) => {
    const world = await terminal({}, { models: ['claude-sonnet-5-6'] }, onTestFinished);
    expect(await doctor(world, ['--model', 'claude-typo', '--task-queue', uniqueId('idle')])).toMatchObject({
      code: 1,
      key: like(/^ok/),
      model: like(/^fail.*claude-typo/),
      cheap_model: like(/^warn.*claude-haiku-5-5.*LONGHAUL_CHEAP_MODEL/),
      price: like(/^warn.*LONGHAUL_PRICES/),
      worker: like(/^fail.*longhaul worker --task-queue idle/),
    });
  });

  it('tells a refused key from a gateway without free calls', async ({ expect, onTestFinished }) => {
    const world = await terminal({}, {}, onTestFinished);
    const through = async (status) => doctor(world, [], await gateway(status, onTestFinished));
    expect(await Promise.all([through(401), through(404)])).toMatchObject([
      { code: 1, key: like(/^fail.*ANTHROPIC_API_KEY/) },
      { code: 0, key: like(/^warn.*no free call/), model: like(/^warn/) },
    ]);
  });

  it('reports every fault at once', async ({ expect, onTestFinished }) => {
    const world = await terminal({}, {}, onTestFinished);
    const env = {
      ANTHROPIC_API_KEY: '',
      LONGHAUL_STORE: world.file('a-file', ''),
      TEMPORAL_NAMESPACE: 'absent',
    };
    expect(await doctor(world, [], env)).toMatchObject({
      code: 1,
      key: like(/^fail.*is not set/),
      store: like(/^fail/),
      temporal: like(/^fail.*absent/),
    });
  });
});
