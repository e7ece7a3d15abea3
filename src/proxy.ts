/** The proxy rule, for all outgoing HTTP: `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, and never for loopback. */
import { BlockList, isIP } from 'node:net';
import type { Agent, Dispatcher } from 'undici';
import type { Environment } from './config.js';
import { LonghaulError } from './core/errors.js';

const LOOPBACK = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0'];

/** The URL of the proxy to use for `target`, if any. */
export function proxyFor(target: string | URL, env: Environment): string | undefined {
  const url = new URL(target);
  const exceptions = [
    ...LOOPBACK,
    ...(read('no_proxy', env)
      ?.toLowerCase()
      .split(/[\s,]+/) ?? []),
  ];
  if (exceptions.some((entry) => covers(entry, url))) return undefined;
  return (url.protocol === 'https:' ? proxyIn('https_proxy', env) : undefined) ?? proxyIn('http_proxy', env);
}

export function hasProxy(env: Environment): boolean {
  return (read('https_proxy', env) ?? read('http_proxy', env)) !== undefined;
}

/** `fetch` under the rule. With no proxy and no options it is Node's own, and nothing more is loaded. */
export function fetchWithProxy(env: Environment, options?: Agent.Options): typeof fetch {
  if (!hasProxy(env) && !options) return fetch;
  let dispatcher: Promise<Dispatcher> | undefined;
  return async (url, init) => {
    const undici = await import('undici');
    dispatcher ??= dispatcherWithProxy(env, options);
    const request = { ...(init as object), dispatcher: await dispatcher };
    // Callers pass an address, never a Request of Node's own, which this copy of undici would not know.
    const address = url as string | URL;
    return undici.fetch(address, request);
  };
}

/** It chooses for each origin, so a redirect is held to the rule too. */
export async function dispatcherWithProxy(
  env: Environment,
  options: Agent.Options = {},
): Promise<Dispatcher> {
  const { Agent, Pool, ProxyAgent } = await import('undici');
  const factory = (origin: string | URL, given?: object): Dispatcher =>
    new Pool(origin, { ...options, ...given });
  return new Agent({
    factory: (origin) => {
      const uri = proxyFor(origin, env);
      // Many proxies open a tunnel only to port 443, so plain HTTP goes without one.
      return uri === undefined ? factory(origin) : new ProxyAgent({ uri, factory, proxyTunnel: false });
    },
  });
}

/** Temporal's client reads the proxy variables itself, and makes no exception for loopback. */
export function grpcProxyOptions(address: string): { 'grpc.enable_http_proxy'?: number } {
  const target = `http://${address.replace(/^\w+:\/\//, '')}`;
  const isLoopback = URL.canParse(target) && LOOPBACK.some((entry) => covers(entry, new URL(target)));
  return isLoopback ? { 'grpc.enable_http_proxy': 0 } : {};
}

function read(name: string, env: Environment): string | undefined {
  return env[name]?.trim() || env[name.toUpperCase()]?.trim() || undefined;
}

function proxyIn(name: string, env: Environment): string | undefined {
  const value = read(name, env);
  if (value === undefined) return undefined;
  const url = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return url;
  // The value may hold a password, so it is not quoted.
  throw new LonghaulError(
    `${name.toUpperCase()} must be an http:// or https:// URL, such as http://proxy:3128.`,
  );
}

/** An entry is `*`, a name with its subdomains, an address or a range, and may have a port. */
function covers(entry: string, url: URL): boolean {
  if (entry === '*') return true;
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const [, written = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port !== undefined && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;

  const [name = '', bits] = written.replace(/^\*?\.|[[\]]/g, '').split('/');
  if (!isIP(name)) return name !== '' && `.${host}`.endsWith(`.${name}`);
  const size = isIP(name) === 4 ? 32 : 128;
  const prefix = bits === undefined ? size : Number.parseInt(bits);
  if (!isIP(host) || !(prefix >= 0 && prefix <= size)) return false;
  const range = new BlockList();
  range.addSubnet(name, prefix, familyOf(name));
  return range.check(host, familyOf(host));
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 4 ? 'ipv4' : 'ipv6';
}
