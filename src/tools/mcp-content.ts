import { mcpContent, UnsupportedMCPValueError } from '@anthropic-ai/sdk/helpers/beta/mcp';
import type { BetaToolResultContentBlockParam as Block } from '@anthropic-ai/sdk/resources/beta';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';

/** A result as blocks that the API accepts. It refuses blank text. */
export function resultBlocks({ content, structuredContent }: CallToolResult): Block[] {
  const blocks = content.filter((item) => item.type !== 'text' || item.text.trim()).map(toBlock);
  if (blocks.length > 0) return blocks;
  return [
    {
      type: 'text',
      text: structuredContent === undefined ? '(no output)' : JSON.stringify(structuredContent),
    },
  ];
}

export function resultText({ content, structuredContent }: CallToolResult): string {
  return content.map(toText).join('\n').trim() || JSON.stringify(structuredContent ?? 'The tool failed.');
}

/** The call has taken effect, so content that the API has no block for must not fail it. */
function toBlock(item: ContentBlock): Block {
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
