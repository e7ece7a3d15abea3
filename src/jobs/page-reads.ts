/**
 * What a side run that fetches one page can cost. The API cuts a web page at `max_content_tokens`, but only the context
 * window bounds a PDF, and nothing tells for certain which of the two an address leads to.
 */
import type { Spend } from '../core/job/limits.js';
import type { RunState } from '../core/log/run-state.js';
import { MULTIPLIERS, type Prices, ratesFor } from '../core/prices.js';
import { traitsOf } from './models.js';

/** The model call that asks for the page, before the one that reads it. */
const OPENING_TOKENS = 5000;

/**
 * What is reserved for a read. Undefined for any other run, and for what looks like a web page in an economy run: under
 * a budget those would be read one at a time, and each wait can take an hour.
 */
export function worstCaseOfRead(read: RunState, economy: boolean, prices: Prices): Spend | undefined {
  const { job, model } = read;
  if (!job.policy.endsAfterFetch || (economy && !job.expectsPdf)) return undefined;
  const { max_tokens: output, inference_geo: geo } = job.params;
  const input = OPENING_TOKENS + traitsOf(model).contextTokens;
  const rates = ratesFor(model, input, prices);
  const factor = (economy ? MULTIPLIERS.batch : 1) * (geo === 'us' ? MULTIPLIERS.usOnly : 1);
  return {
    micros: Math.ceil((input * rates.input + output * rates.output) * factor),
    tokens: input + output,
  };
}

/** What must be left for a request of this run to be sent. It is 0 unless the run expects a PDF. */
export function leastMicrosFor(run: RunState, economy: boolean, prices: Prices): number {
  // A Message Batch is already paid for.
  if (!run.job.expectsPdf || run.conversation.openMessageBatch) return 0;
  return worstCaseOfRead(run, economy, prices)?.micros ?? 0;
}
