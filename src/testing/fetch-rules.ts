/** Which URLs `web_fetch` may use, and how much it may bring. The API fails any other fetch in the response, with HTTP 200. */
import { asBlocks } from './conversation.js';
import { canonical, tokensIn } from './digest.js';
import type { Submission } from './message-rules.js';
import type { Block } from './types.js';

const WEB_RESULTS = ['web_search_tool_result', 'web_fetch_tool_result'];
const UNSEEN = { type: 'web_fetch_tool_result_error', error_code: 'url_not_in_prior_context' };
const TOO_LARGE = { type: 'web_fetch_tool_result_error', error_code: 'content_too_large' };

/**
 * A URL must stand in a user message, a client tool's result, or an earlier search or fetch. Scripts often skip the
 * search that would find a page, so unless `isStrict`, only a URL that comes from the system prompt is refused.
 */
export function withUnseenFetchesFailed(
  drafts: Block[],
  { body, conversation }: Submission,
  isStrict: boolean,
): Block[] {
  const isWebResult = ({ type }: Block): boolean => WEB_RESULTS.includes(type);
  const seen = conversation.messages.flatMap(({ role, blocks }) =>
    role === 'user' ? blocks : blocks.filter(isWebResult),
  );
  const isAllowed = (url: string): boolean =>
    !(isStrict || mentions(asBlocks(body.system), url)) || mentions(seen, url);

  return drafts.map((block, index) => {
    const url =
      block.type === 'web_fetch_tool_result' ? urlAskedFor(block, drafts.slice(0, index)) : undefined;
    if (url !== undefined && !isAllowed(url)) return { ...block, content: UNSEEN };
    if (isWebResult(block)) seen.push(block);
    return block;
  });
}

/** `max_content_tokens` does not apply to a PDF, which is billed whole. Only the context window bounds it. */
export function withOversizeFetchesFailed(
  drafts: Block[],
  { conversation }: Submission,
  contextWindow: number,
): Block[] {
  if (contextWindow === Infinity) return drafts;
  return drafts.map((block) =>
    block.type === 'web_fetch_tool_result' && conversation.tokens + tokensIn(canonical(block)) > contextWindow
      ? { ...block, content: TOO_LARGE }
      : block,
  );
}

function urlAskedFor({ tool_use_id: id }: Block, before: Block[]): string | undefined {
  const call = before.findLast(
    (block) => block.name === 'web_fetch' && (id === undefined || block.id === id),
  );
  return (call?.input as { url?: string } | undefined)?.url;
}

function mentions(blocks: Block[], url: string): boolean {
  const written = JSON.stringify(url).slice(1, -1);
  return blocks.some((block) => JSON.stringify(block).includes(written));
}
