/** The one table of where Claude is served: what each provider lacks, and how it names a model. */
import { LonghaulError } from '../errors.js';

export type Feature =
  | 'web_search'
  | 'web_fetch'
  | 'filtering'
  | 'code_execution'
  | 'mcp_connector'
  | 'message_batches'
  | 'structured_outputs'
  | 'fallbacks';

export interface Provider {
  title: string;
  lacks: Feature[];
  /** Its id for one of Anthropic's. @default the same */
  modelId?: (plain: string) => string;
  /** It has only the first version of web search. */
  basicSearchOnly?: true;
  /** It takes cache marks on blocks, and none at the top of a request. */
  blockCacheMarksOnly?: true;
}

const BEYOND_SEARCH: Feature[] = ['web_fetch', 'filtering', 'code_execution', 'mcp_connector'];
const ON_NO_CLOUD: Feature[] = ['message_batches', 'fallbacks'];

/** Clouds know an older model only with its date. */
const DATES: Record<string, string> = { 'claude-haiku-4-5': '20251001', 'claude-opus-4-5': '20251101' };

function dated(plain: string): string {
  return Object.hasOwn(DATES, plain) ? `${plain}-${DATES[plain] ?? ''}` : plain;
}

export const PROVIDERS = {
  anthropic: { title: 'The Anthropic API', lacks: [] },
  aws: { title: 'Claude Platform on AWS', lacks: ['fallbacks'] },
  bedrock: {
    title: 'Amazon Bedrock',
    lacks: ['web_search', ...BEYOND_SEARCH, ...ON_NO_CLOUD, 'structured_outputs'],
    modelId: (plain) => `anthropic.${plain}`,
  },
  bedrockRuntime: {
    title: "Amazon Bedrock's InvokeModel API",
    lacks: ['web_search', ...BEYOND_SEARCH, ...ON_NO_CLOUD],
    modelId: (plain) => `global.anthropic.${dated(plain).replace(/-\d{8}$/, '$&-v1:0')}`,
    blockCacheMarksOnly: true,
  },
  vertex: {
    title: 'Vertex AI',
    lacks: [...BEYOND_SEARCH, ...ON_NO_CLOUD],
    modelId: (plain) => dated(plain).replace(/-(\d{8})$/, '@$1'),
    basicSearchOnly: true,
  },
  foundry: { title: 'Microsoft Foundry', lacks: ON_NO_CLOUD },
} satisfies Record<string, Provider>;

export type ProviderName = keyof typeof PROVIDERS;

const CHOICES = ['anthropic', 'aws', 'bedrock', 'vertex', 'foundry'] as const;

/** The provider that `LONGHAUL_PROVIDER` names. */
export function providerIn(read: (name: string) => string | undefined): ProviderName {
  const written = read('LONGHAUL_PROVIDER') ?? 'anthropic';
  const name = CHOICES.find((choice) => choice === written.toLowerCase());
  if (!name)
    throw new LonghaulError(`LONGHAUL_PROVIDER must be one of ${CHOICES.join(', ')}; got "${written}".`);
  // Bedrock has two APIs, and each has a variable for its address. Requests must go where the user has pointed them.
  const isRuntime = read('ANTHROPIC_BEDROCK_BASE_URL') && !read('ANTHROPIC_BEDROCK_MANTLE_BASE_URL');
  return name === 'bedrock' && isRuntime ? 'bedrockRuntime' : name;
}

/** Anthropic's own id for a model, from any cloud's. Traits and prices go by it. */
export function plainModelId(id: string): string {
  return id
    .replace(/^(?:.*[./])?anthropic\.(claude-.*?)(?:-v\d+(?::\d+)?)?$/, '$1')
    .replace(/^(claude-.*)@(\d{8})$/, '$1-$2');
}
