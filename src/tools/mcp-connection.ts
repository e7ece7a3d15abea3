import { aborted } from 'node:util';
import {
  type CallToolRequestParams,
  type CallToolResult,
  ProtocolError,
  SdkHttpError,
  type Tool,
} from '@modelcontextprotocol/client';
import pRetry from 'p-retry';
import { codeOf } from '../core/errors.js';
import type { McpServer } from './mcp-config.js';
import { type McpSession, openSession, reasonOf } from './mcp-session.js';
import { REPLY_LOST } from './mcp-transport.js';

/** Enough to lose a call, then learn that the session is gone, and then succeed. */
const ATTEMPTS = 3;
/** A server that is being restarted gets about 15 seconds. */
const RECONNECTING = { retries: 6, minTimeout: 250 };

interface CallOptions {
  idempotent: boolean;
  signal: AbortSignal | undefined;
}

/** A connection to one MCP server. It opens a new session whenever the last one is lost. */
export interface McpConnection {
  tools: Tool[];
  call(params: CallToolRequestParams, options: CallOptions): Promise<CallToolResult>;
  close(): Promise<void>;
}

export async function connectServer(name: string, server: McpServer): Promise<McpConnection> {
  let session = await openSession(name, server);
  let reopening: Promise<McpSession> | undefined;
  let closed = false;

  async function liveSession(): Promise<McpSession> {
    if (closed) throw new Error(`The connection to the MCP server "${name}" has been closed.`);
    if (session.isOpen()) return session;
    reopening ??= pRetry(() => openSession(name, server), { ...RECONNECTING, shouldRetry: () => !closed })
      .then((opened) => (session = opened))
      .finally(() => (reopening = undefined));
    return reopening;
  }

  async function call(params: CallToolRequestParams, options: CallOptions): Promise<CallToolResult> {
    const { idempotent, signal } = options;
    for (let attempt = 1; ; attempt++) {
      const used = await unlessAborted(liveSession(), signal);
      try {
        return await used.call(params, signal);
      } catch (error) {
        signal?.throwIfAborted();
        const fate = fateOf(error);
        if (fate === 'undelivered') used.retire();
        const repeatable = fate === 'undelivered' || (fate === 'unknown' && idempotent);
        if (!repeatable || attempt === ATTEMPTS) throw failure(params.name, fate, reasonOf(error, server));
      }
    }
  }

  function failure(tool: string, fate: Fate, reason: string): Error {
    return new Error(
      fate === 'unknown'
        ? `The MCP server "${name}" gave no answer to ${tool} (${reason}). The outcome is unknown: the call ` +
            'may or may not have taken effect.'
        : `The MCP server "${name}" failed to run ${tool} (${reason}).`,
    );
  }

  async function close(): Promise<void> {
    closed = true;
    await reopening?.catch(() => undefined);
    await session.close();
  }

  return { tools: session.tools, call, close };
}

type Fate = 'refused' | 'undelivered' | 'unknown';

function fateOf(error: unknown): Fate {
  if (error instanceof ProtocolError) return error.code === REPLY_LOST ? 'unknown' : 'refused';
  if (error instanceof SdkHttpError && error.status < 500) {
    // The standard answer to a forgotten session is 404, but many servers say 400.
    return error.status === 404 || error.status === 400 ? 'undelivered' : 'refused';
  }
  return error instanceof Error && codeOf(error.cause) === 'ECONNREFUSED' ? 'undelivered' : 'unknown';
}

/** Stops waiting without stopping the work, which other calls may share. */
async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal) await Promise.race([work, aborted(signal, work)]);
  signal?.throwIfAborted();
  return work;
}
