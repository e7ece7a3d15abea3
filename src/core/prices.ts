import { plainModelId } from './conversation/providers.js';

/** Dollars per million tokens, which is also micro-dollars per token. */
export interface Rates {
  input: number;
  output: number;
  cacheRead: number;
  /** @default 1.25 times `input` */
  cacheWrite5m?: number;
  /** @default 2 times `input` */
  cacheWrite1h?: number;
}

export interface ModelPrice extends Rates {
  /** Other rates for a model call whose prompt, cached tokens included, is above this size. */
  longContext?: Rates & { aboveTokens: number };
}

/** By model id. A cloud's id that is not listed goes by Anthropic's id for the same model. */
export type Prices = Record<string, ModelPrice>;

export const WEB_SEARCH_MICROS = 10_000;
export const MULTIPLIERS = { batch: 0.5, usOnly: 1.1, fast: 2 };

const each = (models: string[], price: ModelPrice): Prices =>
  Object.fromEntries(models.map((model) => [`claude-${model}`, price]));

/** Anthropic's list prices on 2026-12-25. The cache rates of the 5.6 models are as resellers quote them. */
export const LIST_PRICES: Prices = {
  ...each(['opus-5-6', 'opus-5-5'], { input: 4, output: 20, cacheRead: 0.2 }),
  ...each(['sonnet-5-6', 'sonnet-5-5'], { input: 2, output: 10, cacheRead: 0.1 }),
  ...each(['fable-5-2', 'mythos-5-2'], { input: 8, output: 40, cacheRead: 0.2 }),
  ...each(['fable-5-1', 'mythos-5-1'], { input: 10, output: 50, cacheRead: 0.25 }),
  ...each(['fable-5', 'mythos-5'], { input: 10, output: 50, cacheRead: 1 }),
  ...each(['opus-5', 'opus-4-8', 'opus-4-7', 'opus-4-6', 'opus-4-5', 'opus-4-5-20251101'], {
    input: 5,
    output: 25,
    cacheRead: 0.5,
  }),
  ...each(['sonnet-5'], { input: 2, output: 10, cacheRead: 0.2 }),
  ...each(['sonnet-4-6'], { input: 3, output: 15, cacheRead: 0.3 }),
  ...each(['haiku-4-5', 'haiku-4-5-20251001'], { input: 1, output: 5, cacheRead: 0.1 }),
  ...each(['haiku-5-5'], {
    input: 0.1,
    output: 0.5,
    cacheRead: 0.01,
    longContext: { aboveTokens: 100_000, input: 0.5, output: 2.5, cacheRead: 0.05 },
  }),
};

export function priceOf(model: string, prices: Prices): ModelPrice | undefined {
  const id = [model, plainModelId(model)].find((name) => Object.hasOwn(prices, name));
  return id === undefined ? undefined : prices[id];
}

export function ratesFor(model: string, prompt: number, prices: Prices): Required<Rates> {
  const price = priceOf(model, prices) ?? highestOf(prices);
  const rates = price.longContext && prompt > price.longContext.aboveTokens ? price.longContext : price;
  const { input, output, cacheRead, cacheWrite5m = input * 1.25, cacheWrite1h = input * 2 } = rates;
  return { input, output, cacheRead, cacheWrite5m, cacheWrite1h };
}

/** An unknown model is charged at the most expensive known rates, so that the cost limit still holds. */
function highestOf(prices: Prices): ModelPrice {
  const highest = (rate: 'input' | 'output' | 'cacheRead'): number =>
    Math.max(...Object.values(prices).map((known) => known[rate]));
  return { input: highest('input'), output: highest('output'), cacheRead: highest('cacheRead') };
}
