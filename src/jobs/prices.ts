/** The prices that a worker uses: list prices, a provider's factor, and the user's own prices. */
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { LonghaulError, messageOf } from '../core/errors.js';
import { LIST_PRICES, type ModelPrice, type Prices, type Rates } from '../core/prices.js';

const rate = z.number().nonnegative();
const rates = {
  input: rate,
  output: rate,
  cacheRead: rate,
  cacheWrite5m: rate.optional(),
  cacheWrite1h: rate.optional(),
};
const pricesSchema = z.record(
  z.string(),
  z.strictObject({ ...rates, longContext: z.strictObject({ ...rates, aboveTokens: rate }).optional() }),
);

/** The list prices times a provider's factor, with the user's own on top. */
export function pricesWith(overrides: unknown = {}, factor = 1): Prices {
  const parsed = pricesSchema.safeParse(overrides);
  if (!parsed.success) throw new LonghaulError(`The prices are not valid:\n${z.prettifyError(parsed.error)}`);
  const listed = Object.entries(LIST_PRICES).map(([model, price]) => [model, scaled(price, factor)] as const);
  return { ...Object.fromEntries(listed), ...parsed.data };
}

export async function readPrices({ pricesFile }: { pricesFile: string | undefined }): Promise<unknown> {
  try {
    return pricesFile === undefined ? {} : JSON.parse(new TextDecoder().decode(await readFile(pricesFile)));
  } catch (cause) {
    throw new LonghaulError(`Cannot read the JSON file that LONGHAUL_PRICES names: ${messageOf(cause)}`, {
      cause,
    });
  }
}

function scaled(price: ModelPrice, factor: number): ModelPrice {
  const times = <R extends Rates>(rates: R): R => ({
    ...rates,
    input: rates.input * factor,
    output: rates.output * factor,
    cacheRead: rates.cacheRead * factor,
  });
  return { ...times(price), ...(price.longContext && { longContext: times(price.longContext) }) };
}
