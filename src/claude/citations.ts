/**
 * The API wants citations on for all documents of a request or for none, and the same for search results. Tools
 * cannot know what else a conversation holds, so later blocks follow the first, which has been sent and cannot change.
 */
import type { BetaContentBlockParam, BetaMessageParam } from '@anthropic-ai/sdk/resources/beta';

export interface CitationRules {
  /** Search results must then be cited. */
  hasWebSearch: boolean;
  /** Nothing may then be cited. */
  hasOutputFormat: boolean;
}

type Content = BetaContentBlockParam[];

export function withAgreeingCitations(
  messages: BetaMessageParam[],
  rules: CitationRules,
): BetaMessageParam[] {
  const forbidden = rules.hasOutputFormat ? false : undefined;
  const enabled = { document: forbidden, search_result: rules.hasWebSearch || forbidden };

  const agree = (block: BetaContentBlockParam): BetaContentBlockParam => {
    if (block.type === 'tool_result' && Array.isArray(block.content)) {
      const before = block.content as Content;
      const content = unmixed(before).map(agree);
      const isSame = content.every((inner, index) => inner === before[index]);
      return isSame ? block : ({ ...block, content } as BetaContentBlockParam);
    }
    if (block.type !== 'document' && block.type !== 'search_result') return block;
    if (block.type === 'search_result' && rules.hasWebSearch && rules.hasOutputFormat) return asText(block);
    const isEnabled = block.citations?.enabled ?? false;
    const wanted = (enabled[block.type] ??= isEnabled);
    return isEnabled === wanted ? block : { ...block, citations: { enabled: wanted } };
  };
  return messages.map((message) =>
    message.role === 'user' && Array.isArray(message.content)
      ? { ...message, content: message.content.map(agree) }
      : message,
  );
}

/** A tool's result that holds a search result may hold nothing else. */
function unmixed(content: Content): Content {
  return content.every(({ type }) => type === 'search_result') ? content : content.map(asText);
}

function asText(block: BetaContentBlockParam): BetaContentBlockParam {
  if (block.type !== 'search_result') return block;
  const passages = block.content.map(({ text }) => text);
  return { type: 'text', text: [`${block.title} (${block.source})`, ...passages].join('\n\n') };
}
