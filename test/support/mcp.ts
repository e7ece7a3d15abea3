import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { json } from 'node:stream/consumers';
import getPort from 'get-port';
import { onTestFinished } from 'vitest';

const entry = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-everything/dist/index.js');

/** MCP's reference server over stdio, as an entry of `mcpServers`. It has `echo {message}` and `get-sum {a, b}`. */
export const everythingOverStdio = { command: process.execPath, args: [entry, 'stdio'] };

/** The reference server has no setting for its address, and would listen on all of them. */
const LOOPBACK_ONLY = `
  import { Server } from 'node:net';
  const { listen } = Server.prototype;
  Server.prototype.listen = function (port, callback) {
    this.once('listening', () => process.send(this.address().address));
    return listen.call(this, Number(port), '127.0.0.1', callback);
  };`;

/** The reference server over streamable HTTP. Give the port of a killed one to restart it. */
export async function startEverythingOverHttp(port?: number) {
  port ??= await getPort({ host: '127.0.0.1' });
  const preload = `data:text/javascript,${encodeURIComponent(LOOPBACK_ONLY)}`;
  const child = spawn(process.execPath, ['--import', preload, entry, 'streamableHttp'], {
    env: { PORT: String(port) },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const exited = once(child, 'exit');
  const [host] = await Promise.race([
    once(child, 'message'),
    exited.then(() => Promise.reject(new Error('The MCP reference server did not start.'))),
  ]);
  async function kill() {
    child.kill('SIGKILL');
    await exited;
  }
  return { url: `http://${host}:${port}/mcp`, port, kill };
}

/** A server that speaks only the 2026-07-28 protocol, which has no handshake. Its source is also run as a program. */
function withoutHandshake({ id, method, params }) {
  const version = '2026-07-28';
  if (params?._meta?.['io.modelcontextprotocol/protocolVersion'] !== version) {
    const error = { code: -32022, message: 'Unsupported protocol version', data: { supported: [version] } };
    return { jsonrpc: '2.0', id, error };
  }
  const results = {
    'server/discover': { supportedVersions: [version], capabilities: { tools: {} } },
    'tools/list': { tools: [{ name: 'rows', inputSchema: { type: 'object', anyOf: [{ required: [] }] } }] },
    'tools/call': { content: [{ type: 'text', text: '2 rows.' }], structuredContent: { rows: [1, 2] } },
  };
  return {
    jsonrpc: '2.0',
    id,
    result: { resultType: 'complete', ttlMs: 0, cacheScope: 'private', ...results[method] },
  };
}

export const modernOverStdio = {
  command: process.execPath,
  args: [
    '-e',
    `require('node:readline').createInterface({ input: process.stdin })
      .on('line', (line) => console.log(JSON.stringify((${withoutHandshake})(JSON.parse(line)))));`,
  ],
};

export async function startModernOverHttp() {
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const reply = withoutHandshake(await json(request));
    response
      .writeHead(reply.error ? 400 : 200, { 'content-type': 'application/json' })
      .end(JSON.stringify(reply));
  });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}/mcp` };
}
