/** Turns the usage that the API reports into tokens and whole micro-dollars. */
import type { BetaMessage, BetaUsage } from '@anthropic-ai/sdk/resources/beta';
import type { Spend } from '../core/job/limits.js';
import type { Bill } from '../core/log/conversation-records.js';
import { addUsage, NO_USAGE, promptTokens, type Usage } from '../core/usage.js';
import { isOwnPass, modelCallsIn, promptSizes } from './context-size.js';
import { MULTIPLIERS, priceOf, type Prices, ratesFor, WEB_SEARCH_MICROS } from '../core/prices.js';
import { WRAP_UP_MAX_TOKENS } from './short-calls.js';

type Counts = Pick<
  BetaUsage,
  | 'input_tokens'
  | 'output_tokens'
  | 'cache_read_input_tokens'
  | 'cache_creation_input_tokens'
  | 'cache_creation'
>;

/** One entry of a response's usage. */
interface Pass {
  model: string;
  usage: Usage;
  hourWrites: number;
  /** The pass wrote the response itself. Others, such as compaction, are billed with it. */
  isOwn: boolean;
}

/** `contextBefore` is the size of the conversation before the request, on which a long-context price depends. */
export function billOf(message: BetaMessage, prices: Prices, viaBatch: boolean, contextBefore = 0): Bill {
  const passes = passesOf(message);
  const factor = multiplierOf(message.usage, viaBatch);
  // Where the API lists the model calls of its own loop, each pass is one of them.
  const calls = passes.filter(({ isOwn }) => isOwn).length > 1 ? 1 : modelCallsIn(message.content);
  let tokenMicros = 0;
  let uncachedMicros = 0;
  for (const { model, usage, hourWrites, isOwn } of passes) {
    const prompt = promptTokens(usage);
    const sizes = promptSizes(prompt, isOwn ? calls : 1, contextBefore);
    for (const size of sizes) {
      const rates = ratesFor(model, size, prices);
      const share = prompt > 0 ? size / prompt : 1 / sizes.length;
      const output = usage.outputTokens * rates.output;
      uncachedMicros += share * (prompt * rates.input + output);
      tokenMicros +=
        share *
        (usage.inputTokens * rates.input +
          usage.cacheReadTokens * rates.cacheRead +
          (usage.cacheWriteTokens - hourWrites) * rates.cacheWrite5m +
          hourWrites * rates.cacheWrite1h +
          output);
    }
  }
  const usage = usageOf(message);
  const unpriced = [...new Set(passes.map(({ model }) => model))].filter((model) => !priceOf(model, prices));
  return {
    usage,
    micros: Math.round(tokenMicros * factor) + usage.webSearchRequests * WEB_SEARCH_MICROS,
    savedMicros: Math.round((uncachedMicros - tokenMicros) * factor),
    ...(unpriced.length > 0 && { unpriced }),
  };
}

export function usageOf(message: BetaMessage): Usage {
  return {
    ...passesOf(message)
      .map((pass) => pass.usage)
      .reduce(addUsage),
    webSearchRequests: message.usage.server_tool_use?.web_search_requests ?? 0,
    webFetchRequests: message.usage.server_tool_use?.web_fetch_requests ?? 0,
  };
}

/** What a write-up of a context this large would take: all of it at the uncached rate, and a full response. */
export function writeUpCost(
  { model, usage }: BetaMessage,
  context: number,
  { prices, viaBatch }: { prices: Prices; viaBatch: boolean },
): Spend {
  const rates = ratesFor(model, context, prices);
  const micros = context * rates.input + WRAP_UP_MAX_TOKENS * rates.output;
  return { micros: Math.round(micros * multiplierOf(usage, viaBatch)), tokens: context + WRAP_UP_MAX_TOKENS };
}

/** `iterations` is the whole bill where it exists: the top level leaves out compaction and refused passes. */
function passesOf({ model, usage }: BetaMessage): Pass[] {
  if (!usage.iterations?.length) return [passOf(model, usage)];
  return usage.iterations.map((counts) => passOf(('model' in counts && counts.model) || model, counts));
}

function passOf(model: string, counts: Partial<Counts> & { type?: string }): Pass {
  const usage = {
    ...NO_USAGE,
    inputTokens: counts.input_tokens ?? 0,
    outputTokens: counts.output_tokens ?? 0,
    cacheReadTokens: counts.cache_read_input_tokens ?? 0,
    cacheWriteTokens: counts.cache_creation_input_tokens ?? 0,
  };
  // The split by lifetime is reported only at the start; the server loop's later writes are all for 5 minutes.
  const hourWrites = Math.min(usage.cacheWriteTokens, counts.cache_creation?.ephemeral_1h_input_tokens ?? 0);
  return { model, usage, hourWrites, isOwn: isOwnPass(counts) };
}

function multiplierOf(usage: BetaUsage, viaBatch: boolean): number {
  return (
    (viaBatch || usage.service_tier === 'batch' ? MULTIPLIERS.batch : 1) *
    (usage.inference_geo === 'us' ? MULTIPLIERS.usOnly : 1) *
    (usage.speed === 'fast' ? MULTIPLIERS.fast : 1)
  );
}
