import { isDeepStrictEqual } from 'node:util';
import { mcpContent, UnsupportedMCPValueError } from '@anthropic-ai/sdk/helpers/beta/mcp';
import type { BetaToolResultContentBlockParam as Block } from '@anthropic-ai/sdk/resources/beta';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { isMapping } from '../core/mapping.js';

/** A result as blocks that the API accepts. It refuses blank text. */
export function resultBlocks(result: CallToolResult): Block[] {
  const blocks = contentOf(result).map(toBlock);
  return blocks.length > 0 ? blocks : [{ type: 'text', text: '(no output)' }];
}

export function resultText(result: CallToolResult): string {
  return contentOf(result).map(toText).join('\n').trim() || 'The tool failed.';
}

/** A server may repeat its structured data as text, or only sum it up there. The model gets the data once. */
function contentOf({ content, structuredContent: data }: CallToolResult): ContentBlock[] {
  const items = content.filter((item) => item.type !== 'text' || item.text.trim());
  if (data === undefined) return items;
  const texts = items.flatMap((item) => (item.type === 'text' ? item.text : []));
  // Servers wrap what is not an object under one key, such as `result`, and give a list one text an item.
  const fields: unknown[] = isMapping(data) ? Object.values(data) : [];
  const forms = fields.length === 1 ? [data, ...fields] : [data];
  const copies = [texts, texts.map(jsonIn)].flatMap((values) =>
    values.length > 0 ? [...values, values] : [],
  );
  const isRepeated = forms.some((form) => copies.some((copy) => isDeepStrictEqual(copy, form)));
  return isRepeated ? items : [...items, { type: 'text', text: JSON.stringify(data) }];
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** The call has taken effect, so content that the API has no block for must not fail it. */
function toBlock(item: ContentBlock): Block {
  // Its label may be wrong, so the bytes decide later whether the API can take it.
  if (item.type === 'image')
    return {
      type: 'image',
      source: { type: 'base64', media_type: item.mimeType as 'image/png', data: item.data },
    };
  try {
    return mcpContent(item);
  } catch (error) {
    if (error instanceof UnsupportedMCPValueError) return { type: 'text', text: toText(item) };
    throw error;
  }
}

function toText(item: ContentBlock): string {
  switch (item.type) {
    case 'text':
      return item.text;
    case 'resource_link':
      return [`${item.name}: ${item.uri}`, item.description].filter(Boolean).join('\n');
    case 'resource':
      return `${item.resource.uri}\n${'text' in item.resource ? item.resource.text : '(binary, not shown)'}`;
    case 'image':
    case 'audio':
      return `(${item.mimeType}, not shown)`;
  }
}
