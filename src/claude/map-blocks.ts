import type { BetaMessageParam } from '@anthropic-ai/sdk/resources/beta';

/** Any content block, with the fields that hold or describe other content. */
export interface Block {
  type: string;
  content?: unknown;
  source?: string | { type: string; content?: unknown; [field: string]: unknown };
  [field: string]: unknown;
}

/** `path` is the index of the message, then of each block on the way to this one. */
type Change = (block: Block, path: number[]) => Block;

/**
 * Applies `change` to every block, nested ones first. What does not change stays the same object, because large
 * blocks are encoded once and recognised by identity.
 */
export function mapBlocks(messages: BetaMessageParam[], change: Change): BetaMessageParam[] {
  return messages.map((message, index) => mapContent(message, [index], change));
}

function mapContent<T extends { content?: unknown }>(holder: T, path: number[], change: Change): T {
  const { content } = holder;
  if (typeof content !== 'object' || content === null) return holder;
  if (!Array.isArray(content)) {
    const changed = mapBlock(content as Block, path, change);
    return changed === content ? holder : { ...holder, content: changed };
  }
  const changed = (content as Block[]).map((block, index) => mapBlock(block, [...path, index], change));
  return changed.every((block, index) => block === content[index]) ? holder : { ...holder, content: changed };
}

function mapBlock(block: Block, path: number[], change: Change): Block {
  const source = typeof block.source === 'object' ? mapContent(block.source, path, change) : block.source;
  return change(mapContent(source === block.source ? block : { ...block, source }, path, change), path);
}
