/** A request's messages as the model reads them. Every block is hashed once, so all later checks are cheap. */
import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { isBlank, isSummary, isThinking } from './blocks.js';
import { canonical, hash, tokensIn } from './digest.js';
import type { Block } from './types.js';

/** A place in a conversation, identified by all that comes before it. */
export interface Position {
  /** Covers `system` and `tools`. */
  root: string;
  /** Covers the root and the blocks since the newest summary, leaving out thinking, which may be dropped. */
  prefix: string;
  /** The digest of the nearest thinking block before this place, or ''. */
  lastThinking: string;
}

export interface Entry {
  block: Block;
  digest: string;
  tokens: number;
  before: Position;
}

export interface Message {
  role: string;
  blocks: Block[];
}

export interface Conversation {
  /** From the newest summary on, with adjacent messages of one role merged. */
  messages: Message[];
  entries: Entry[];
  end: Position;
  /** The whole input, with `system` and `tools`. */
  tokens: number;
}

export function readConversation(body: MessageCreateParams): Conversation {
  const messages = sinceNewestSummary(mergeRoles(body));
  const preamble = canonical([body.tools ?? [], asBlocks(body.system)]);
  const root = hash(preamble);
  const entries: Entry[] = [];
  let end: Position = { root, prefix: root, lastThinking: '' };
  let tokens = tokensIn(preamble);
  for (const { role, blocks } of messages) {
    for (const block of blocks) {
      const entry = readEntry(block, end);
      entries.push(entry);
      end = positionAfter(entry, role);
      tokens += entry.tokens;
    }
  }
  return { messages, entries, end, tokens };
}

export function readEntry(block: Block, before: Position): Entry {
  // A client has to strip some white space to get a response accepted back.
  const form = canonical(block.type === 'text' ? { ...block, text: block.text?.trim() } : block);
  return { block, digest: hash(form), tokens: tokensIn(form), before };
}

export function positionAfter({ block, digest, before }: Entry, role: string): Position {
  if (isBlank(block)) return before;
  if (isThinking(block)) return { ...before, lastThinking: digest };
  if (isSummary(block)) return { ...before, prefix: hash(before.root, digest), lastThinking: '' };
  return { ...before, prefix: hash(before.prefix, role, digest) };
}

export function asBlocks(content: string | object[] = []): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : (content as Block[]);
}

export function firstUserText(body: MessageCreateParams): string {
  const content = body.messages.find(({ role }) => role === 'user')?.content ?? [];
  return asBlocks(content)
    .flatMap((block) => block.text ?? [])
    .join('\n');
}

function mergeRoles(body: MessageCreateParams): Message[] {
  const merged: Message[] = [];
  for (const { role, content } of body.messages) {
    const last = merged.at(-1);
    if (last?.role === role) for (const block of asBlocks(content)) last.blocks.push(block);
    else merged.push({ role, blocks: [...asBlocks(content)] });
  }
  return merged;
}

function sinceNewestSummary(messages: Message[]): Message[] {
  const index = messages.findLastIndex(({ blocks }) => blocks.some(isSummary));
  const holder = messages[index];
  if (!holder) return messages;
  const blocks = holder.blocks.slice(holder.blocks.findLastIndex(isSummary));
  return [{ role: holder.role, blocks }, ...messages.slice(index + 1)];
}
