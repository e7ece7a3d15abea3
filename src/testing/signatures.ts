/**
 * Ids, signatures and encrypted content. Each can be checked by itself, with no memory of having issued it,
 * so a conversation carries on against a restarted simulator.
 */
import { isCall, isServerCall, isSummary, isThinking } from './blocks.js';
import type { Entry, Position } from './conversation.js';
import { hash, randomId } from './digest.js';
import { rejectIf } from './errors.js';
import type { Block } from './types.js';

const STAMP = /^[a-z]+_sim(\d+)_/;
const SHORTEST_ENCRYPTED_CONTENT = 40;

interface SearchResult {
  url: string;
  encrypted_content?: string;
}

export function sign(block: Block, at: Position, turn: number): Block {
  const stamp = (kind: string): string => randomId(`${kind}_sim${turn}`);
  if (isCall(block)) return { ...block, id: block.id ?? stamp(isServerCall(block) ? 'srvtoolu' : 'toolu') };
  if (isThinking(block)) {
    const nonce = stamp('sig');
    const signature = [nonce, hash(nonce, block.thinking ?? ''), at.prefix, at.lastThinking].join('.');
    return { ...block, [block.type === 'thinking' ? 'signature' : 'data']: signature };
  }
  if (isSummary(block))
    return { ...block, encrypted_content: `${stamp('sum')}.${hash(String(block.content))}` };
  if (!hasSearchResults(block)) return block;
  return {
    ...block,
    content: block.content.map((result) => ({ ...result, encrypted_content: encrypt(result) })),
  };
}

/** The turn in which a simulator made this block, where the block shows it. */
export function stampedTurn(block: Block): number | undefined {
  const turn = STAMP.exec(block.id ?? block.tool_use_id ?? opaqueField(block))?.[1];
  return turn === undefined ? undefined : Number(turn);
}

export function checkSignature({ block, before }: Entry): void {
  if (isThinking(block)) {
    const [nonce = '', text, prefix, lastThinking] = opaqueField(block).split('.');
    rejectIf(
      text !== hash(nonce, block.thinking ?? ''),
      'Invalid `signature`: a thinking block was modified',
    );
    rejectIf(
      prefix !== before.prefix,
      'Invalid `signature`: `system`, `tools` or a message before a thinking block has changed',
    );
    rejectIf(
      before.lastThinking && lastThinking !== before.lastThinking,
      'Invalid `signature`: thinking blocks were reordered, or dropped from the middle',
    );
  } else if (isSummary(block)) {
    rejectIf(
      opaqueField(block).split('.')[1] !== hash(String(block.content)),
      'A compaction block was modified',
    );
  } else if (hasSearchResults(block)) {
    const altered = block.content.some((result) => result.encrypted_content !== encrypt(result));
    rejectIf(altered, 'Invalid `encrypted_content` in a search result');
  }
}

function opaqueField(block: Block): string {
  const value = block.signature ?? block.data ?? block.encrypted_content;
  return typeof value === 'string' ? value : '';
}

function hasSearchResults(block: Block): block is Block & { content: SearchResult[] } {
  return block.type === 'web_search_tool_result' && Array.isArray(block.content);
}

/** Keeps the length of what is there, which is how a script sets the size. */
function encrypt({ url, encrypted_content: current = '' }: SearchResult): string {
  const length = Math.max(current.length, SHORTEST_ENCRYPTED_CONTENT);
  return ''.padEnd(length, hash(url, String(length)));
}
