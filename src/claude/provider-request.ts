/** Rewrites a planned request in a provider's own terms. The same request always gives the same result. */
import type { BetaToolUnion } from '@anthropic-ai/sdk/resources/beta';
import type { RequestParams } from '../core/job/job.js';
import { type Provider, runsFromCode } from '../core/conversation/providers.js';

const BASIC_WEB_TOOLS = { web_search: 'web_search_20250305', web_fetch: 'web_fetch_20250910' };
const BASIC_FIELDS = [
  'name',
  'allowed_domains',
  'blocked_domains',
  'max_uses',
  'user_location',
  'citations',
  'max_content_tokens',
  'cache_control',
];

export function requestFor(provider: Provider, params: RequestParams): RequestParams {
  const { model, tools } = params;
  // Any other id is already the provider's own.
  const isPlain = /^claude-[\w-]+$/.test(model);
  const adapted = {
    ...params,
    ...(provider.modelId && isPlain && { model: provider.modelId(model) }),
    ...(provider.basicWebTools && tools && { tools: tools.map(asBasicWebTool) }),
  };
  return provider.blockCacheMarksOnly ? withMarkOnLastBlock(adapted) : adapted;
}

/** Called directly, the newer versions do what the first does. Only they can filter, so a tool that does is left alone. */
function asBasicWebTool(tool: BetaToolUnion): BetaToolUnion {
  const [, type] = Object.entries(BASIC_WEB_TOOLS).find(([name]) => tool.type?.startsWith(`${name}_`)) ?? [];
  if (type === undefined || runsFromCode(tool)) return tool;
  const settings = Object.entries(tool).filter(([field]) => BASIC_FIELDS.includes(field));
  return { type, ...Object.fromEntries(settings) } as BetaToolUnion;
}

/** Does what a mark at the top of a request does elsewhere. */
function withMarkOnLastBlock({ cache_control: mark, ...params }: RequestParams): RequestParams {
  const last = params.messages.at(-1);
  if (!mark || !last || last.role === 'system') return params;
  const blocks =
    typeof last.content === 'string' ? [{ type: 'text' as const, text: last.content }] : last.content;
  const index = blocks.findLastIndex(({ type }) => !type.endsWith('thinking'));
  const content = blocks.map((block, at) => (at === index ? { cache_control: mark, ...block } : block));
  return { ...params, messages: params.messages.with(-1, { ...last, content }) };
}
