/** What the runs of one worker know together about the API. It only delays requests: Temporal retries them. */
import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta';
import { usageOf } from './bill.js';
import { ModelQueue, type Permit } from './model-queue.js';
import type { RetryTimings } from './outage.js';
import type { Reply } from './stream.js';

export class Pacer {
  /** The API has answered this worker, so a failed connection is an outage and not a wrong address. */
  hasReached = false;
  readonly #queues = new Map<string, ModelQueue>();

  constructor(private readonly timings: RetryTimings) {}

  queueFor(model: string): ModelQueue {
    const queue = this.#queues.get(model) ?? new ModelQueue(this.timings);
    this.#queues.set(model, queue);
    return queue;
  }

  began(model: string, permit: Permit, headers: Headers | undefined): void {
    this.hasReached = true;
    this.queueFor(model).accepted(permit, headers);
  }

  ended(model: string, permit: Permit, reply: Reply): void {
    const queue = this.queueFor(model);
    if (reply.fault) {
      this.hasReached ||= reply.fault.answered;
      if (reply.fault.retry && !reply.partial && this.hasReached) queue.failed(permit, reply.fault);
      return;
    }
    queue.used(usageOf(reply.message));
    // Searches have one limit for the whole account, whatever the model.
    if (hasThrottledSearch(reply.message)) for (const each of this.#queues.values()) each.slowDown(permit);
  }
}

function hasThrottledSearch({ content }: BetaMessage): boolean {
  return content.some(
    (block) =>
      block.type === 'web_search_tool_result' &&
      !Array.isArray(block.content) &&
      block.content.error_code === 'too_many_requests',
  );
}
