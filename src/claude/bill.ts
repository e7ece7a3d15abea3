/** Turns the usage that the API reports into tokens and whole micro-dollars. */
import type { BetaMessage, BetaUsage } from '@anthropic-ai/sdk/resources/beta';
import type { Spend } from '../core/limits.js';
import type { Bill } from '../core/records.js';
import { addUsage, NO_USAGE, promptTokens, totalTokens, type Usage } from '../core/usage.js';
import { MULTIPLIERS, type Prices, type Rates, WEB_SEARCH_MICROS } from './prices.js';
import { WRAP_UP_MAX_TOKENS } from './request.js';

type Counts = Pick<
  BetaUsage,
  | 'input_tokens'
  | 'output_tokens'
  | 'cache_read_input_tokens'
  | 'cache_creation_input_tokens'
  | 'cache_creation'
>;

/** One model call inside a request. */
interface Pass {
  model: string;
  usage: Usage;
  hourWrites: number;
}

export function billOf(message: BetaMessage, prices: Prices, viaBatch: boolean): Bill {
  const passes = passesOf(message);
  const factor = multiplierOf(message.usage, viaBatch);
  let tokenMicros = 0;
  let uncachedMicros = 0;
  for (const { model, usage, hourWrites } of passes) {
    const rates = ratesFor(model, promptTokens(usage), prices);
    const output = usage.outputTokens * rates.output;
    uncachedMicros += promptTokens(usage) * rates.input + output;
    tokenMicros +=
      usage.inputTokens * rates.input +
      usage.cacheReadTokens * rates.cacheRead +
      (usage.cacheWriteTokens - hourWrites) * (rates.cacheWrite5m ?? rates.input * 1.25) +
      hourWrites * (rates.cacheWrite1h ?? rates.input * 2) +
      output;
  }
  const usage = {
    ...passes.map((pass) => pass.usage).reduce(addUsage),
    webSearchRequests: message.usage.server_tool_use?.web_search_requests ?? 0,
    webFetchRequests: message.usage.server_tool_use?.web_fetch_requests ?? 0,
  };
  const unpriced = [...new Set(passes.map(({ model }) => model))].filter(
    (model) => !Object.hasOwn(prices, model),
  );
  return {
    usage,
    micros: Math.round(tokenMicros * factor) + usage.webSearchRequests * WEB_SEARCH_MICROS,
    savedMicros: Math.round((uncachedMicros - tokenMicros) * factor),
    ...(unpriced.length > 0 && { unpriced }),
  };
}

/** What a wrap-up after this response would take: its context at the uncached rate, and a full write-up. */
export function wrapUpReserve(message: BetaMessage, prices: Prices, viaBatch: boolean): Spend {
  const context = totalTokens(passesOf(message).at(-1)?.usage ?? NO_USAGE);
  const rates = ratesFor(message.model, context, prices);
  const micros = context * rates.input + WRAP_UP_MAX_TOKENS * rates.output;
  return {
    micros: Math.round(micros * multiplierOf(message.usage, viaBatch)),
    tokens: context + WRAP_UP_MAX_TOKENS,
  };
}

/** `iterations` is the whole bill where it exists: the top level leaves out compaction and refused passes. */
function passesOf({ model, usage }: BetaMessage): Pass[] {
  if (!usage.iterations?.length) return [passOf(model, usage)];
  return usage.iterations.map((counts) => passOf(('model' in counts && counts.model) || model, counts));
}

function passOf(model: string, counts: Partial<Counts>): Pass {
  const usage = {
    ...NO_USAGE,
    inputTokens: counts.input_tokens ?? 0,
    outputTokens: counts.output_tokens ?? 0,
    cacheReadTokens: counts.cache_read_input_tokens ?? 0,
    cacheWriteTokens: counts.cache_creation_input_tokens ?? 0,
  };
  // The split by lifetime is reported only at the start; the server loop's later writes are all for 5 minutes.
  const hourWrites = Math.min(usage.cacheWriteTokens, counts.cache_creation?.ephemeral_1h_input_tokens ?? 0);
  return { model, usage, hourWrites };
}

function multiplierOf(usage: BetaUsage, viaBatch: boolean): number {
  return (
    (viaBatch || usage.service_tier === 'batch' ? MULTIPLIERS.batch : 1) *
    (usage.inference_geo === 'us' ? MULTIPLIERS.usOnly : 1) *
    (usage.speed === 'fast' ? MULTIPLIERS.fast : 1)
  );
}

/** An unknown model is charged at the most expensive known rates, so that the cost limit still holds. */
function ratesFor(model: string, prompt: number, prices: Prices): Rates {
  const price = Object.hasOwn(prices, model) ? prices[model] : undefined;
  if (price) return price.longContext && prompt > price.longContext.aboveTokens ? price.longContext : price;
  const highest = (rate: 'input' | 'output' | 'cacheRead'): number =>
    Math.max(...Object.values(prices).map((known) => known[rate]));
  return { input: highest('input'), output: highest('output'), cacheRead: highest('cacheRead') };
}
