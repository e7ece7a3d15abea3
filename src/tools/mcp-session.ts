import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CallToolRequestParams,
  type CallToolResult,
  Client,
  ProtocolError,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Tool,
} from '@modelcontextprotocol/client';
import { LonghaulError, messageOf, rootOf } from '../core/errors.js';
import type { McpServer } from './mcp-config.js';
import { redactError } from './mcp-secrets.js';
import { createTransport } from './mcp-transport.js';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

/** The longest delay that a timer takes. The caller's signal is what limits a call. */
const NO_TIMEOUT = 2 ** 31 - 1;
const GOODBYE_MS = 2_000;
/** The first version of the protocol that has no `initialize` handshake. */
const WITHOUT_HANDSHAKE = '2026-07-28';

/** One stdio process or one HTTP session, which is not reopened. */
export interface McpSession {
  tools: Tool[];
  isOpen(): boolean;
  call(params: CallToolRequestParams, signal?: AbortSignal): Promise<CallToolResult>;
  /** Takes no more calls, and closes once those under way have their answers. */
  retire(): void;
  close(): Promise<void>;
}

/**
 * The handshake goes first, because the client's own negotiation would start every stdio server twice. A server
 * that refuses the handshake is asked again without it.
 */
export async function openSession(name: string, server: McpServer): Promise<McpSession> {
  try {
    return await openSessionIn('legacy', name, server);
  } catch (refusal) {
    if (!(refusal instanceof Refusal)) throw refusal;
    return openSessionIn({ pin: WITHOUT_HANDSHAKE }, name, server).catch((error: unknown) => {
      throw /version/i.test(refusal.message) ? error : refusal;
    });
  }
}

/** The server is there, and said no. */
class Refusal extends LonghaulError {}

async function openSessionIn(
  mode: 'legacy' | { pin: string },
  name: string,
  server: McpServer,
): Promise<McpSession> {
  let stderr = '';
  const transport = createTransport(server, (text) => (stderr = (stderr + text).slice(-16_000)));
  const client = new Client({ name: 'longhaul', version }, { versionNegotiation: { mode } });
  const calls = new Set<Promise<unknown>>();
  let open = true;
  client.onclose = () => (open = false);

  async function close(): Promise<void> {
    if (open && transport instanceof StreamableHTTPClientTransport) {
      const goodbye = transport.terminateSession().catch(() => undefined);
      await Promise.race([goodbye, sleep(GOODBYE_MS, undefined, { ref: false })]);
    }
    await client.close();
  }

  const tools = await client
    .connect(transport)
    .then(async () => (await client.listTools()).tools)
    .catch(async (error: unknown) => {
      await close();
      const output = redactError(stderr, server).trim().slice(-1_000);
      const isRefusal =
        error instanceof ProtocolError || (error instanceof SdkHttpError && error.status < 500);
      // No cause is kept, since it may quote a secret.
      throw new (isRefusal ? Refusal : LonghaulError)(
        `Cannot connect to the MCP server "${name}" (${reasonOf(error, server)}). ` +
          ('url' in server
            ? 'Check its url and headers, and that it is up.'
            : 'Check its command, cwd and env.') +
          (output && ` It wrote:\n${output}`),
      );
    });

  return {
    tools,
    close,
    isOpen: () => open,
    call: (params, signal) => {
      const call = client.callTool(params, { signal, timeout: NO_TIMEOUT });
      calls.add(call);
      return call.finally(() => calls.delete(call));
    },
    retire: () => {
      open = false;
      void Promise.allSettled(calls).then(close);
    },
  };
}

/** What went wrong, without secrets. */
export function reasonOf(error: unknown, server: McpServer): string {
  return redactError(messageOf(rootOf(error)) || messageOf(error), server).slice(0, 1_000);
}
