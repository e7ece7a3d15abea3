import type Anthropic from '@anthropic-ai/sdk';
import { type Config, variableIn } from '../config.js';
import { LonghaulError } from '../core/errors.js';
import { type Provider, providerIn, type ProviderName, PROVIDERS } from '../core/conversation/providers.js';
import { FETCHABLE_HINT, isFetchable } from '../core/secrets.js';
import { fetchWithProxy, hasProxy, proxyFor } from '../proxy.js';
import { cloudClient, type CloudName, CLOUDS, type CommonOptions } from './cloud-clients.js';

/** Anthropic's client, or that of a cloud: from `@anthropic-ai/aws-sdk`, `bedrock-sdk`, `vertex-sdk` or `foundry-sdk`. */
export interface ClaudeClient {
  apiKey: string | null;
  authToken: string | null;
  beta: { messages: Pick<Anthropic['beta']['messages'], 'stream'> };
}

export interface ClaudeAccess {
  /** A cloud's client has only the resources for what its provider has. */
  client: () => Promise<Anthropic>;
  provider: Provider;
  /** What its tokens cost, as a multiple of the list prices. */
  priceFactor: number;
  /** The secrets to remove from error messages. */
  credentials: (string | null | undefined)[];
  /** A user's own client may rewrite requests, and a cloud's signs or rewrites them, so both get them as objects. */
  takesEncodedBody: boolean;
}

/** A bundler may rename a client's class, so the provider is recognised by the client's user agent. */
const USER_AGENTS: Record<string, ProviderName> = {
  AnthropicAws: 'aws',
  AnthropicBedrockMantle: 'bedrock',
  AnthropicBedrock: 'bedrockRuntime',
  AnthropicVertex: 'vertex',
  AnthropicFoundry: 'foundry',
};

const REGIONAL_PRICE_FACTOR = 1.1;

export function accessThrough(client: ClaudeClient): ClaudeAccess {
  const cloud = client as Partial<
    Record<'region' | 'awsSecretAccessKey' | 'awsSecretKey' | 'awsSessionToken', string>
  >;
  const agent = (client as { getUserAgent?: () => string }).getUserAgent?.().split('/')[0];
  const name = USER_AGENTS[agent ?? ''] ?? 'anthropic';
  return {
    // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- Only its resources are used.
    client: () => Promise.resolve(client as Anthropic),
    provider: PROVIDERS[name],
    priceFactor: priceFactorOf(name, cloud.region),
    credentials: [
      client.apiKey,
      client.authToken,
      cloud.awsSecretAccessKey,
      cloud.awsSecretKey,
      cloud.awsSessionToken,
    ],
    takesEncodedBody: false,
  };
}

/** The settings are checked now. The SDK, which takes a while to load, is loaded when it is first asked for. */
export function accessFrom(config: Config, openTelemetry?: CommonOptions['openTelemetry']): ClaudeAccess {
  const name = providerIn(variableIn(config.env));
  const common = { maxRetries: 0, ...(openTelemetry && { openTelemetry }) };
  return name === 'anthropic' ? directAccess(config, common) : cloudAccess(name, config, common);
}

function directAccess({ apiKey, authToken, baseUrl, env }: Config, common: CommonOptions): ClaudeAccess {
  if (apiKey === undefined && authToken === undefined) {
    throw new LonghaulError(
      'ANTHROPIC_API_KEY is not set. Set it, or try `longhaul run --demo`, which needs no key.',
    );
  }
  checkCredential('ANTHROPIC_API_KEY', apiKey);
  checkCredential('ANTHROPIC_AUTH_TOKEN', authToken);
  checkUrl('ANTHROPIC_BASE_URL', baseUrl);
  const proxy = proxyFor(baseUrl ?? 'https://api.anthropic.com', env);
  // Null keeps the SDK from looking in `process.env` when another environment was given.
  const options = {
    ...common,
    apiKey: apiKey ?? null,
    authToken: authToken ?? null,
    baseURL: baseUrl ?? null,
    ...(proxy && { fetch: fetchWithProxy(env) }),
  };
  let client: Promise<Anthropic> | undefined;
  return {
    client: () => (client ??= import('@anthropic-ai/sdk').then(({ Anthropic }) => new Anthropic(options))),
    provider: PROVIDERS.anthropic,
    priceFactor: 1,
    credentials: [apiKey, authToken],
    takesEncodedBody: true,
  };
}

function cloudAccess(name: CloudName, { env }: Config, common: CommonOptions): ClaudeAccess {
  const read = variableIn(env);
  const { secrets, baseUrl } = CLOUDS[name];
  for (const secret of secrets) checkCredential(secret, read(secret));
  checkUrl(baseUrl, read(baseUrl));
  const options = { ...common, ...(hasProxy(env) && { fetch: fetchWithProxy(env) }) };
  let client: Promise<Anthropic> | undefined;
  return {
    client: () => (client ??= cloudClient(name, read, options) as Promise<Anthropic>),
    provider: PROVIDERS[name],
    priceFactor: priceFactorOf(name, read('CLOUD_ML_REGION')),
    credentials: secrets.map(read),
    takesEncodedBody: false,
  };
}

function priceFactorOf(name: ProviderName, region: string | undefined): number {
  return name === 'vertex' && region !== 'global' ? REGIONAL_PRICE_FACTOR : 1;
}

function checkCredential(name: string, value = ''): void {
  if (/[^\x21-\x7e]/.test(value))
    throw new LonghaulError(`${name} has a space or another stray character in it.`);
}

function checkUrl(name: string, url: string | undefined): void {
  if (url !== undefined && !isFetchable(url)) throw new LonghaulError(`${name} must be ${FETCHABLE_HINT}.`);
}
