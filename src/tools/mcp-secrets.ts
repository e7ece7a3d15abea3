import { unescape } from 'node:querystring';
import { redact, redactBlocks } from '../core/secrets.js';
import type { McpServer } from './mcp-config.js';

const CREDENTIAL_NAME = /key|token|secret|passw|auth|credential|cookie/i;

/** Clears an error of whatever in a server's settings may be a credential. */
export function redactError(text: string, server: McpServer): string {
  return redact(text, [...(server.secrets ?? []), ...namedValues(server, /./), ...urlParts(server)]);
}

/** A result may rightly quote a setting such as a folder, so only what is named as a credential is cleared. */
export function redactResult<Block>(blocks: Block[], server: McpServer): Block[] {
  return redactBlocks(blocks, namedValues(server, CREDENTIAL_NAME));
}

/** The variables or headers whose names match. A server may quote a token without its scheme, such as `Bearer`. */
function namedValues(server: McpServer, names: RegExp): string[] {
  return Object.entries(('command' in server ? server.env : server.headers) ?? {})
    .filter(([name]) => names.test(name))
    .flatMap(([, value]) => [value, value.replace(/^\S+\s+/, '')]);
}

function urlParts(server: McpServer): string[] {
  if ('command' in server) return [];
  const { username, password, pathname, searchParams } = new URL(server.url);
  const parts = [username, password, ...pathname.split('/')].flatMap((part) => [part, unescape(part)]);
  return [server.url, ...parts, ...searchParams.values()];
}
