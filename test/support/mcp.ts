import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import getPort from 'get-port';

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
