import { metricMeter } from '@temporalio/activity';
import type { Bill } from '../core/log/conversation-records.js';
import type { WaitReason } from '../core/protocol.js';

function count(name: string, description: string, value: number, tags: Record<string, string> = {}): void {
  metricMeter.createCounter(`longhaul_${name}_total`, undefined, description).add(value, tags);
}

export function countRun(status: string): void {
  count('runs', 'Runs that ended', 1, { status });
}

export function countSegment(stopReason: string): void {
  count('segments', 'Responses that arrived whole', 1, { stop_reason: stopReason });
}

export function countWait(reason: WaitReason, ms: number): void {
  count('wait_milliseconds', 'Time that requests waited for their turn', Math.max(0, ms), { reason });
}

/** `errorClass` is `none` for an attempt that gave a segment. */
export function countAttempt(errorClass: string, bill: Bill | undefined): void {
  count('attempts', 'Requests for a segment', 1, { error_class: errorClass });
  if (!bill) return;
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, webSearchRequests } = bill.usage;
  const tokens = {
    input: inputTokens,
    output: outputTokens,
    cache_read: cacheReadTokens,
    cache_write: cacheWriteTokens,
  };
  for (const [kind, value] of Object.entries(tokens))
    count('tokens', 'Tokens that the API reported', value, { kind });
  count('searches', 'Web searches', webSearchRequests);
  // Temporal's counters take whole numbers only.
  count('cost_microdollars', 'Cost in millionths of a dollar', bill.micros);
}
