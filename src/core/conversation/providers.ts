/** The one table of where Claude is served: what each provider lacks, and how it names a model. */
import { LonghaulError } from '../errors.js';

export type Feature =
  | 'web_search'
  | 'web_fetch'
  | 'filtering'
  | 'code_execution'
  | 'mcp_connector'
  | 'message_batches'
  | 'fallbacks';

export interface Provider {
  title: string;
  lacks: Feature[];
  /** Turns Anthropic's id for a model into the provider's own. @default the id is the same */
  modelId?: (plain: string) => string;
  /** The provider may have only the first versions of the web tools. */
  basicWebTools?: true;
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

/** Bedrock's InvokeModel API gives a version to the models up to Opus 4.6. */
function versioned(id: string): string {
  return id === 'claude-opus-4-6' ? `${id}-v1` : id.replace(/-\d{8}$/, '$&-v1:0');
}

export const PROVIDERS = {
  anthropic: { title: 'The Anthropic API', lacks: [] },
  aws: { title: 'Claude Platform on AWS', lacks: ['fallbacks'] },
  bedrock: {
    title: 'Amazon Bedrock',
    lacks: ['web_search', ...BEYOND_SEARCH, ...ON_NO_CLOUD],
    modelId: (plain) => `anthropic.${plain}`,
  },
  bedrockRuntime: {
    title: "Amazon Bedrock's InvokeModel API",
    lacks: ['web_search', ...BEYOND_SEARCH, ...ON_NO_CLOUD],
    modelId: (plain) => `global.anthropic.${versioned(dated(plain))}`,
    blockCacheMarksOnly: true,
  },
  vertex: {
    title: 'Vertex AI',
    lacks: [...BEYOND_SEARCH, ...ON_NO_CLOUD],
    modelId: (plain) => dated(plain).replace(/-(\d{8})$/, '@$1'),
    basicWebTools: true,
  },
  // A deployment that Azure hosts has only the first web tools, and we cannot tell it from one that Anthropic hosts.
  foundry: { title: 'Microsoft Foundry', lacks: ON_NO_CLOUD, basicWebTools: true },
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

/** Turns any cloud's id for a model into Anthropic's, by which prices and abilities are looked up. */
export function plainModelId(id: string): string {
  return id
    .replace(/^(?:.*[./])?anthropic\.(claude-.*?)(?:-v\d+(?::\d+)?)?$/, '$1')
    .replace(/^(claude-.*)@(\d{8})$/, '$1-$2');
}

/** The web tools from 2026 on run from code, unless they are limited to direct calls. */
export function runsFromCode(tool: { type?: string | null; allowed_callers?: unknown }): boolean {
  if (!/^web_(search|fetch)_/.test(tool.type ?? '')) return false;
  const callers = tool.allowed_callers;
  return Array.isArray(callers)
    ? callers.some((caller) => caller !== 'direct')
    : !tool.type?.includes('_2025');
}

/**
 * Whether an error says that the job's model does not exist. The API has no code for that, and its 404 shares the
 * reason `not_found` with that of a wrong base URL, so the wording decides.
 */
export function namesUnknownModel(error: string): boolean {
  return /not_found_error: (model:|.*\bmodel\b.*(not found|not exist))/i.test(error);
}

export const UNKNOWN_MODEL_ADVICE =
  'The API does not know this model. Correct "model" or --model, and run the job again.';
