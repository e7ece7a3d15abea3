/** The clients of the clouds, from Anthropic's own packages. Each is loaded only when it is the one in use. */
import type { ClientOptions } from '@anthropic-ai/sdk';
import { LonghaulError, messageOf } from '../core/errors.js';
import { explainMissing } from '../core/optional-packages.js';
import { type ProviderName, PROVIDERS } from '../core/conversation/providers.js';

export type CloudName = Exclude<ProviderName, 'anthropic'>;
export type CommonOptions = Pick<ClientOptions, 'maxRetries' | 'fetch' | 'openTelemetry'>;
type Read = (name: string) => string | undefined;

interface Cloud {
  /** The variables that hold its credentials. */
  secrets: string[];
  baseUrl: string;
  /** The variables are passed as options, since they may come from another environment than the process's. */
  create: (read: Read, options: CommonOptions & { baseURL?: string }) => Promise<object>;
}

const AWS_SECRETS = ['AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'];

export const CLOUDS: Record<CloudName, Cloud> = {
  aws: {
    secrets: ['ANTHROPIC_AWS_API_KEY', ...AWS_SECRETS],
    baseUrl: 'ANTHROPIC_AWS_BASE_URL',
    async create(read, options) {
      const { AnthropicAws } = await import('@anthropic-ai/aws-sdk');
      const workspaceId = read('ANTHROPIC_AWS_WORKSPACE_ID');
      const client = new AnthropicAws({
        ...options,
        ...awsOptions(read, 'ANTHROPIC_AWS_API_KEY'),
        workspaceId,
      });
      await client.ready;
      return client;
    },
  },
  bedrock: {
    secrets: ['AWS_BEARER_TOKEN_BEDROCK', ...AWS_SECRETS],
    baseUrl: 'ANTHROPIC_BEDROCK_MANTLE_BASE_URL',
    async create(read, options) {
      const { AnthropicBedrockMantle } = await import('@anthropic-ai/bedrock-sdk');
      return new AnthropicBedrockMantle({ ...options, ...awsOptions(read, 'AWS_BEARER_TOKEN_BEDROCK') });
    },
  },
  bedrockRuntime: {
    secrets: ['AWS_BEARER_TOKEN_BEDROCK', ...AWS_SECRETS],
    baseUrl: 'ANTHROPIC_BEDROCK_BASE_URL',
    async create(read, options) {
      const { AnthropicBedrock } = await import('@anthropic-ai/bedrock-sdk');
      const {
        awsAccessKey,
        awsSecretAccessKey: awsSecretKey,
        ...rest
      } = awsOptions(read, 'AWS_BEARER_TOKEN_BEDROCK');
      return awsAccessKey && awsSecretKey
        ? new AnthropicBedrock({ ...options, ...rest, awsAccessKey, awsSecretKey })
        : new AnthropicBedrock({ ...options, apiKey: rest.apiKey, awsRegion: rest.awsRegion });
    },
  },
  vertex: {
    secrets: ['LONGHAUL_VERTEX_TOKEN'],
    baseUrl: 'ANTHROPIC_VERTEX_BASE_URL',
    async create(read, options) {
      const { AnthropicVertex } = await import('@anthropic-ai/vertex-sdk');
      const token = read('LONGHAUL_VERTEX_TOKEN');
      // The client ignores its `accessToken`. Without an `authClient` it looks for Google's default credentials.
      const getRequestHeaders = (): Promise<Headers> =>
        Promise.resolve(new Headers({ authorization: `Bearer ${token ?? ''}` }));
      return new AnthropicVertex({
        ...options,
        region: read('CLOUD_ML_REGION'),
        projectId: read('ANTHROPIC_VERTEX_PROJECT_ID'),
        authClient: token === undefined ? undefined : ({ getRequestHeaders } as never),
      });
    },
  },
  foundry: {
    secrets: ['ANTHROPIC_FOUNDRY_API_KEY'],
    baseUrl: 'ANTHROPIC_FOUNDRY_BASE_URL',
    async create(read, options) {
      const { AnthropicFoundry } = await import('@anthropic-ai/foundry-sdk');
      const [apiKey, resource] = [read('ANTHROPIC_FOUNDRY_API_KEY'), read('ANTHROPIC_FOUNDRY_RESOURCE')];
      return new AnthropicFoundry({ ...options, apiKey, resource: resource ?? null });
    },
  },
};

export async function cloudClient(name: CloudName, read: Read, options: CommonOptions): Promise<object> {
  const { create, baseUrl } = CLOUDS[name];
  const { title } = PROVIDERS[name];
  return create(read, { ...options, baseURL: read(baseUrl) })
    .catch(explainMissing(title))
    .catch((cause: unknown) => {
      if (cause instanceof LonghaulError) throw cause;
      throw new LonghaulError(`${title} is not set up: ${messageOf(cause)}`, { cause });
    });
}

interface AwsOptions {
  awsRegion?: string;
  apiKey?: string;
  awsAccessKey?: string;
  awsSecretAccessKey?: string;
  awsSessionToken?: string;
}

/** As in AWS's own order: an API key, a profile, then keys in variables. With none, the client searches. */
function awsOptions(read: Read, keyVariable: string): AwsOptions {
  const awsRegion = read('AWS_REGION') ?? read('AWS_DEFAULT_REGION');
  const apiKey = read(keyVariable);
  if (apiKey !== undefined || read('AWS_PROFILE') !== undefined) return { awsRegion, apiKey };
  return {
    awsRegion,
    awsAccessKey: read('AWS_ACCESS_KEY_ID'),
    awsSecretAccessKey: read('AWS_SECRET_ACCESS_KEY'),
    awsSessionToken: read('AWS_SESSION_TOKEN'),
  };
}
