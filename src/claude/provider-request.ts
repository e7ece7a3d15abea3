/** Rewrites a planned request in a provider's own terms. The same request always gives the same result. */
import type { BetaToolUnion } from '@anthropic-ai/sdk/resources/beta';
import type { RequestParams } from '../core/job/job.js';
import type { Provider } from '../core/conversation/providers.js';

const BASIC_SEARCH_FIELDS = [
  'allowed_domains',
  'blocked_domains',
  'max_uses',
  'user_location',
  'cache_control',
];

export function requestFor(provider: Provider, params: RequestParams): RequestParams {
  const { model, tools } = params;
  // Any other id is already the provider's own.
  const isPlain = /^claude-[\w-]+$/.test(model);
  const adapted = {
    ...params,
    ...(provider.modelId && isPlain && { model: provider.modelId(model) }),
    ...(provider.basicSearchOnly && tools && { tools: tools.map(asBasicSearch) }),
  };
  return provider.blockCacheMarksOnly ? withMarkOnLastBlock(adapted) : adapted;
}

/** Called directly, the newer versions do what the first does. A job that filters has been refused by now. */
function asBasicSearch(tool: BetaToolUnion): BetaToolUnion {
  if (!tool.type?.startsWith('web_search_')) return tool;
  const settings = Object.entries(tool).filter(([field]) => BASIC_SEARCH_FIELDS.includes(field));
  return { type: 'web_search_20250305', name: 'web_search', ...Object.fromEntries(settings) };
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
