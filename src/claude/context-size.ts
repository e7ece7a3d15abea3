/**
 * How large a conversation is. A response that used server tools reports the sum of all its model calls, each of
 * which read the whole context again: 404,500 tokens in one recording, for a context of 80,000.
 */
import type { BetaContentBlock, BetaMessage } from '@anthropic-ai/sdk/resources/beta';
import { isResult } from '../core/conversation/blocks.js';

/** The context after the last of these responses. */
export function contextAfter(messages: readonly BetaMessage[]): number {
  return messages.reduce((before, message) => {
    const { iterations, ...totals } = message.usage;
    const own = iterations?.filter(isOwnPass) ?? [];
    const last = own.at(-1) ?? totals;
    const prompt =
      last.input_tokens + (last.cache_read_input_tokens ?? 0) + (last.cache_creation_input_tokens ?? 0);
    const calls = own.length > 1 ? 1 : modelCallsIn(message.content);
    return Math.round(promptSizes(prompt, calls, before).at(-1) ?? 0) + last.output_tokens;
  }, 0);
}

export function isOwnPass({ type = 'message' }: { type?: string }): boolean {
  return type === 'message' || type === 'fallback_message';
}

/** The prompt of each model call, if they grew evenly from the context `before` and add up to `total`. */
export function promptSizes(total: number, calls: number, before: number): number[] {
  if (calls === 1) return [total];
  const first = Math.min(before, total / calls);
  const growth = (2 * (total / calls - first)) / (calls - 1);
  return Array.from({ length: calls }, (_, index) => first + growth * index);
}

/**
 * The model is called again after each round of tool results. Results at the very start, and those of calls from code,
 * do not count.
 */
export function modelCallsIn(content: readonly BetaContentBlock[] = []): number {
  const direct = content.filter((block) => !isFromCode(block));
  const own = direct.slice(
    Math.max(
      0,
      direct.findIndex((block) => !isResult(block)),
    ),
  );
  return (
    1 +
    own.filter((block, index) => index > 0 && !isResult(block) && isResult(own[index - 1] ?? block)).length
  );
}

export function isFromCode(block: object): boolean {
  return (block as { caller?: { type: string } | null }).caller?.type.startsWith('code_execution') ?? false;
}
