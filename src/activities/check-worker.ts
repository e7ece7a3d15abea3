/** What `doctor` checks of a worker's side, with the same code that a worker starts with. */
import { accessFrom } from '../claude/access.js';
import { priceOf, pricesWith } from '../claude/prices.js';
import { probe } from '../claude/probe.js';
import type { Config } from '../config.js';
import type { Finding } from '../core/finding.js';
import { readPrices } from './create-activities.js';

export function checkAccess(config: Config, model: string): Promise<Finding[]> {
  return probe(accessFrom(config), model);
}

export async function checkPrice(config: Config, model: string): Promise<Finding[]> {
  const price = priceOf(model, pricesWith(await readPrices(config)));
  const message = price
    ? `$${price.input} in and $${price.output} out, per million tokens.`
    : `${model} has none, so it is counted at the highest known rates. Add it to a file that LONGHAUL_PRICES names.`;
  return [{ check: 'price', status: price ? 'ok' : 'warn', message }];
}
