import {
  isJSONRPCRequest,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import which from 'which';
import { fetchWithProxy } from '../proxy.js';
import type { McpServer } from './mcp-config.js';

/** The code of the error that stands in for a reply whose HTTP stream ended without it. */
export const REPLY_LOST = -1_000_001;

/** Node's own fetch gives up after five silent minutes, and a tool may take longer. */
const PATIENT = { headersTimeout: 0, bodyTimeout: 0 };

export function createTransport(server: McpServer, onStderr: (text: string) => void): Transport {
  if ('url' in server) {
    return new HttpTransport(new URL(server.url), {
      requestInit: { headers: server.headers },
      fetch: fetchWithProxy(server.workerEnv ?? process.env, PATIENT),
    });
  }
  const { command, args = [], env, cwd } = server;
  // In a session of its own, a server does not get the terminal's Ctrl-C, and can finish its calls.
  const setsid = which.sync('setsid', { nothrow: true });
  const program = setsid ? { command: setsid, args: [command, ...args] } : { command, args };
  // Besides `env`, the client passes on only a few harmless variables such as PATH and HOME.
  const transport = new StdioClientTransport({ ...program, env, cwd, stderr: 'pipe' });
  transport.stderr?.on('data', (chunk: Buffer) => onStderr(chunk.toString()));
  return transport;
}

/** The stock transport leaves a request waiting until its timeout when the server dies in mid-reply. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const error = { code: REPLY_LOST, message: 'Connection closed' };
    return super.send(message, {
      ...options,
      // The client ignores this second reply if the real one came.
      onRequestStreamEnd: () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error }),
    });
  }
}
