/** What `doctor` checks of a worker's side, with the same code that a worker starts with. */
import { accessFrom } from '../claude/access.js';
import { pricesWith, readPrices } from '../jobs/prices.js';
import { probe } from '../claude/probe.js';
import type { Config } from '../config.js';
import type { Finding } from '../core/finding.js';
import { priceOf } from '../core/prices.js';
import { CHEAP_MODEL } from '../core/job/job.js';

export async function checkAccess(config: Config, model: string): Promise<Finding[]> {
  const access = accessFrom(config);
  const [findings, cheap] = await Promise.all([
    probe(access, model, 'Choose another with --model.'),
    probe(
      access,
      config.cheapModel ?? CHEAP_MODEL,
      "Each job's own model will fill cells, check and compare, at its higher price. Name another with LONGHAUL_CHEAP_MODEL.",
    ),
  ]);
  // Jobs go on without the cheap model, so its absence is no failure.
  const ofCheapModel = cheap
    .filter(({ check }) => check === 'model')
    .map(({ status, message }): Finding => ({
      check: 'cheap_model',
      status: status === 'ok' ? 'ok' : 'warn',
      message,
    }));
  return [...findings, ...ofCheapModel];
}

export async function checkPrice(config: Config, model: string): Promise<Finding[]> {
  const price = priceOf(model, pricesWith(await readPrices(config)));
  const message = price
    ? `$${price.input} in and $${price.output} out, per million tokens.`
    : `${model} has none, so it is counted at the highest known rates. Add it to a file that LONGHAUL_PRICES names.`;
  return [{ check: 'price', status: price ? 'ok' : 'warn', message }];
}
