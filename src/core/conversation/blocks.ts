/**
 * Tests on content blocks. They match the end of a block's type, so that they also fit tools that the API adds later.
 */
import type {
  BetaContentBlock,
  BetaMCPToolUseBlock,
  BetaMessage,
  BetaServerToolUseBlock,
  BetaTextBlock,
  BetaToolUseBlock,
} from '@anthropic-ai/sdk/resources/beta';
import { excerpt } from '../text.js';

type ServerCall = BetaServerToolUseBlock | BetaMCPToolUseBlock;
type Typed = { type: string };

export const isCall = (block: Typed): block is BetaToolUseBlock | ServerCall =>
  block.type.endsWith('tool_use');
export const isClientCall = (block: Typed): block is BetaToolUseBlock => block.type === 'tool_use';
export const isServerCall = (block: Typed): block is ServerCall => block.type.endsWith('_tool_use');
export const isThinking = (block: Typed): boolean => block.type.endsWith('thinking');

export function isResult(block: Typed): block is Typed & { tool_use_id: string } {
  return block.type.endsWith('tool_result');
}

export function isCut({ stop_reason: reason }: BetaMessage): boolean {
  return reason === 'max_tokens' || reason === 'server_timeout';
}

/** The text block that a resumable cut left unfinished. */
export function cutText(message: BetaMessage): BetaTextBlock[] {
  return (message.incomplete_content ?? []).flatMap((block) =>
    block.type === 'incomplete_text' ? { type: 'text', text: block.text, citations: block.citations } : [],
  );
}

export function wasCutInCall(message: BetaMessage): boolean {
  const last = message.incomplete_content?.at(-1) ?? message.content.at(-1);
  return isCut(message) && last !== undefined && isCall(last);
}

export function resumptionToken({ stop_details: details }: BetaMessage): string | undefined {
  const resumption = details && 'resumption' in details ? details.resumption : undefined;
  return resumption?.type === 'available' ? resumption.token : undefined;
}

export function textOf(content: BetaContentBlock[]): string {
  return content.map((block) => (block.type === 'text' ? block.text : '')).join('');
}

export function textAfterTools(content: BetaContentBlock[]): string {
  return textOf(content.slice(content.findLastIndex((block) => isCall(block) || isResult(block)) + 1));
}

/** A server call in one line, such as `search: battery passport`. */
export function describeCall(call: ServerCall): string {
  const { query, url, command, code } = (call.input ?? {}) as Record<string, unknown>;
  const subject = query ?? url ?? command ?? code;
  const name = call.name.replace(/^web_/, '');
  return excerpt(typeof subject === 'string' ? `${name}: ${subject}` : name, 120);
}

export function queriesOf(content: BetaContentBlock[]): string[] {
  return content.filter(isServerCall).map(describeCall);
}

/** A text block or server call of a response that is still streaming. */
export interface LiveBlock {
  index: number;
  type: 'text' | 'query';
  /** A heartbeat carries only the end of the text. `length` is that of the whole text. */
  text: string;
  length: number;
}

/** The text and server calls of a response, for progress. A call is shown once its input is whole. */
export function liveBlocks(content: BetaContentBlock[], lastIsOpen = false): LiveBlock[] {
  return content.flatMap((block, index): LiveBlock[] => {
    if (block.type === 'text') return [{ index, type: 'text', text: block.text, length: block.text.length }];
    if (!isServerCall(block) || (lastIsOpen && index === content.length - 1)) return [];
    const text = describeCall(block);
    return [{ index, type: 'query', text, length: text.length }];
  });
}

/** The files that code execution left for download. */
export function fileIdsOf(content: BetaContentBlock[]): string[] {
  return content.flatMap((block) =>
    (block.type === 'bash_code_execution_tool_result' || block.type === 'code_execution_tool_result') &&
    'content' in block.content
      ? block.content.content.map((output) => output.file_id)
      : [],
  );
}
