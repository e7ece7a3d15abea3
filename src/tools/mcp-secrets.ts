import { unescape } from 'node:querystring';
import type { McpServer } from './mcp-config.js';

/** Hiding values such as `1` or `true` would garble a message and protect nothing. */
const SHORTEST_SECRET = 5;

/** Clears a text of whatever in a server's settings may be a credential. */
export function redact(text: string, server: McpServer): string {
  const values = [...(server.secrets ?? []), ...settingsOf(server)];
  return values
    .filter((value) => value.length >= SHORTEST_SECRET)
    .flatMap((value) => [value, encodeURIComponent(value.toWellFormed()), JSON.stringify(value).slice(1, -1)])
    .sort((a, b) => b.length - a.length)
    .reduce((cleared, secret) => cleared.replaceAll(secret, '[redacted]'), text);
}

function settingsOf(server: McpServer): string[] {
  if ('command' in server) return Object.values(server.env ?? {});
  const { username, password, pathname, searchParams } = new URL(server.url);
  const urlParts = [username, password, ...pathname.split('/')].flatMap((part) => [part, unescape(part)]);
  // A server may quote the token without its scheme, such as `Bearer`.
  const headers = Object.values(server.headers ?? {}).flatMap((value) => [
    value,
    value.replace(/^\S+\s+/, ''),
  ]);
  return [server.url, ...urlParts, ...searchParams.values(), ...headers];
}
