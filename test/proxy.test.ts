import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { terminal } from './support/cli.js';
import { startModernOverHttp } from './support/mcp.js';
import { named, startProxy } from './support/proxy.js';
import { answer, API_KEY, textUnder } from './support/world.js';

const TOKEN = 'dummy-shop-token';
const LEAKY_TOOL = `export default [{
  name: 'leaky',
  input_schema: { type: 'object' },
  run() { throw new Error('Refused ' + process.env.SHOP_TOKEN + ' and ' + process.env.ANTHROPIC_API_KEY); },
}];`;

it('a batch behind a proxy reaches the API, MCP and its webhook by it, and stores no secret', async () => {
  const [proxy, mcp] = await Promise.all([startProxy(), startModernOverHttp()]);
  const hook = createServer((_, response) => response.end());
  onTestFinished(() => hook.close().closeAllConnections());
  await once(hook.listen(0, '127.0.0.1'), 'listening');
  const calls = { content: [blocks.toolUse('db__rows', {}), blocks.toolUse('leaky', {})] };
  const { cli, file, api, store } = await terminal(
    { http_proxy: proxy.url, https_proxy: proxy.url, SHOP_TOKEN: TOKEN },
    { script: ({ turn }) => (turn === 0 ? calls : answer()) },
  );

  const { code, stderr } = await cli(
    [
      ...[
        'batch',
        file('jobs.txt', 'One\nTwo'),
        '--tools',
        file('tools.mjs', LEAKY_TOOL),
        '--allow-env',
        'SHOP_TOKEN',
      ],
      ...['--mcp', file('mcp.json', { mcpServers: { db: { url: named(mcp.url, 'mcp.test') } } })],
      ...['--webhook', `http://hook.test:${hook.address().port}/`],
    ],
    { ANTHROPIC_BASE_URL: named(api.url, 'api.test') },
  );
  expect(code, stderr).toBe(0);
  // Temporal is on loopback, so the proxy never hears of it.
  expect(new Set(proxy.hosts)).toEqual(new Set(['api.test', 'mcp.test', 'hook.test']));

  const results = api.requests.flatMap(({ body }) => body.messages[2] ?? []).map(({ content }) => content);
  const expected = [
    { content: [{ text: '2 rows.' }, { text: '{"rows":[1,2]}' }] },
    { content: 'Error: Refused [redacted] and [redacted]' },
  ];
  expect(results).toMatchObject([expected, expected]);
  for (const secret of [TOKEN, API_KEY]) expect(textUnder(store)).not.toContain(secret);
});
