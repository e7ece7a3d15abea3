/** What the runs of one worker know together about the API. It only delays requests: Temporal retries them. */
import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta';
import type { RunState } from '../core/log/run-state.js';
import { usageOf } from './bill.js';
import type { Fault } from './errors.js';
import { ModelQueue, type Permit } from './model-queue.js';
import { type Outage, OutageWatch, type RetryTimings } from './outage.js';
import { CacheWarmer } from './shared-opening.js';
import type { Reply } from './stream.js';

export class Pacer {
  /** The API has answered this worker, so a failed connection is an outage and not a wrong address. */
  hasReached = false;
  readonly cacheWarmer = new CacheWarmer();
  readonly #queues = new Map<string, ModelQueue>();
  /** The Message Batches API can be down itself, or take every batch and fail the request in it. */
  readonly #batchCalls: OutageWatch;
  readonly #batchResults: OutageWatch;

  constructor(private readonly timings: RetryTimings) {
    this.#batchCalls = new OutageWatch(timings);
    this.#batchResults = new OutageWatch(timings);
  }

  /** The outage that keeps this run from its next response, if there is one. */
  outageFor({ job, execution }: RunState): Outage | undefined {
    if (execution?.economy) return this.#batchCalls.current ?? this.#batchResults.current;
    return this.queueFor(job.params.model).outage;
  }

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

  /** A call that creates or looks at a Message Batch has ended. */
  messageBatchCallEnded(fault?: Fault): void {
    this.hasReached ||= !fault;
    if (!fault) this.#batchCalls.accepted();
    else if (fault.retry) this.#batchCalls.failed(fault.message);
  }

  messageBatchEnded({ fault }: Reply): void {
    if (!fault) this.#batchResults.accepted();
    else if (fault.retry && fault.errorClass !== 'cancelled') this.#batchResults.failed(fault.message);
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
