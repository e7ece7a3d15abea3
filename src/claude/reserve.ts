/** What a job with `wrapUp` holds back from its limits, so that its total normally stays under them. */
import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta';
import { larger, spendOn } from '../core/conversation/lost-attempts.js';
import { addSpend, type Spend } from '../core/job/limits.js';
import { NO_SPEND } from '../core/conversation/loop-state.js';
import type { Bill } from '../core/log/conversation-records.js';
import { writeUpCost } from './bill.js';
import { contextAfter } from './context-size.js';
import type { Prices } from '../core/prices.js';

const RECENT_SEGMENTS = 3;
const MOST_GROWTH = 1.5;

interface Priced {
  message: BetaMessage;
  bill: Bill;
}

/** One more request like the recent ones, and a write-up of the context that it would leave. */
export function reserveAfter(
  earlier: readonly Priced[],
  newest: Priced,
  pricing: { prices: Prices; viaBatch: boolean },
): Spend {
  const { message } = newest;
  const messages = earlier.map((segment) => segment.message);
  const context = contextAfter([...messages, message]);
  // All that can follow a finished turn is a small call, such as the one that formats it.
  if (message.stop_reason === 'end_turn' || message.stop_reason === 'stop_sequence')
    return writeUpCost(message, context, pricing);
  const growth = Math.max(0, context - contextAfter(messages));
  return addSpend(nextRequest([...earlier, newest]), writeUpCost(message, context + growth, pricing));
}

/** Each request reads more than the one before, so a rise in cost is taken to go on. */
function nextRequest(segments: readonly Priced[]): Spend {
  const recent = segments.slice(-RECENT_SEGMENTS).map(({ bill }) => spendOn(bill));
  const [last = NO_SPEND, before = last] = recent.toReversed();
  const risen = (kind: keyof Spend): number =>
    Math.round(Math.min(2 * last[kind] - before[kind], last[kind] * MOST_GROWTH));
  return recent.reduce(larger, { micros: risen('micros'), tokens: risen('tokens') });
}
