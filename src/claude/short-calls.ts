/**
 * The effort and length of the calls that Longhaul makes for itself. Thinking counts against `max_tokens`, so a short
 * call at the job's own effort could be all thinking.
 */
import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta';
import type { RequestPurpose } from '../core/conversation/loop-state.js';
import { readableText } from '../core/conversation/transcript.js';
import type { Effort, FrozenJob, RequestParams } from '../core/job/job.js';
import type { Conversation } from '../core/log/conversation.js';
import { isBlank } from '../core/text.js';

export const WRAP_UP_MAX_TOKENS = 8000;
const SECOND_TRY_TOKENS = 32_000;

function isShort(ask: RequestPurpose): boolean {
  return ask === 'wrap_up' || ask === 'format';
}

/** The effort that Longhaul sets for this request, if it sets one. */
export function ownEffortFor({ efforts, params }: FrozenJob, ask: RequestPurpose): Effort | undefined {
  if (isShort(ask)) return efforts?.short;
  if (!efforts?.usual || params.output_config?.effort) return undefined;
  // The last response was blank or cut, most likely for too much thinking.
  return ask === 'go_on' || ask === 'nudge' ? efforts.short : efforts.usual;
}

export function isSecondTry({ segments }: Conversation, ask: RequestPurpose): boolean {
  const last = segments.at(-1);
  return last?.asksAgain === true && last.sent.ask === ask;
}

/** A short call that comes back with no text gets one more try. */
export function needsSecondTry(conversation: Conversation, ask: RequestPurpose, reply: BetaMessage): boolean {
  const hasEnded = reply.stop_reason === 'end_turn' || reply.stop_reason === 'max_tokens';
  return isShort(ask) && hasEnded && isBlank(readableText(reply)) && !isSecondTry(conversation, ask);
}

export function maxTokensFor(params: RequestParams, conversation: Conversation, ask: RequestPurpose): number {
  if (isSecondTry(conversation, ask)) return Math.max(params.max_tokens, SECOND_TRY_TOKENS);
  if (ask !== 'wrap_up') return params.max_tokens;
  const thinkingTokens = params.thinking?.type === 'enabled' ? params.thinking.budget_tokens : 0;
  return Math.min(params.max_tokens, WRAP_UP_MAX_TOKENS + thinkingTokens);
}
