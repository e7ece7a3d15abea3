import type Anthropic from '@anthropic-ai/sdk';
import type { Config } from '../config.js';
import { LonghaulError } from '../core/errors.js';
import { FETCHABLE_HINT, isFetchable } from '../core/secrets.js';
import { fetchWithProxy, proxyFor } from '../proxy.js';

export interface ClaudeAccess {
  client: () => Promise<Anthropic>;
  /** To keep out of errors. */
  credentials: (string | null | undefined)[];
  /** Longhaul made the client. A user's own may rewrite requests, so it always gets them as objects. */
  isOurs: boolean;
}

export function accessThrough(client: Anthropic): ClaudeAccess {
  return {
    client: () => Promise.resolve(client),
    credentials: [client.apiKey, client.authToken],
    isOurs: false,
  };
}

/** The settings are checked now. The SDK, which takes a while to load, is loaded when it is first asked for. */
export function accessFrom({ apiKey, authToken, baseUrl, env }: Config): ClaudeAccess {
  if (apiKey === undefined && authToken === undefined) {
    throw new LonghaulError(
      'ANTHROPIC_API_KEY is not set. Set it, or try `longhaul run --demo`, which needs no key.',
    );
  }
  for (const [name, value] of Object.entries({
    ANTHROPIC_API_KEY: apiKey,
    ANTHROPIC_AUTH_TOKEN: authToken,
  })) {
    if (/[^\x21-\x7e]/.test(value ?? ''))
      throw new LonghaulError(`${name} has a space or another stray character in it.`);
  }
  if (baseUrl !== undefined && !isFetchable(baseUrl))
    throw new LonghaulError(`ANTHROPIC_BASE_URL must be ${FETCHABLE_HINT}.`);
  const proxy = proxyFor(baseUrl ?? 'https://api.anthropic.com', env);
  // Null keeps the SDK from looking in `process.env` when another environment was given.
  const options = {
    apiKey: apiKey ?? null,
    authToken: authToken ?? null,
    baseURL: baseUrl ?? null,
    maxRetries: 0,
    ...(proxy && { fetch: fetchWithProxy(env) }),
  };
  let client: Promise<Anthropic> | undefined;
  return {
    client: () => (client ??= import('@anthropic-ai/sdk').then(({ Anthropic }) => new Anthropic(options))),
    credentials: [apiKey, authToken],
    isOurs: true,
  };
}
