import type { BetaMessageBatch } from '@anthropic-ai/sdk/resources/beta/messages/batches';
import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { IncomingHttpHeaders } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { markServed } from './deliver.js';
import { randomId } from './digest.js';
import { asRejection, errorBody, rejectIf } from './errors.js';
import { type Answer, type Model, refuse, recordOutcome } from './model.js';
import type { SimulatedRequest } from './types.js';

const DAY_MS = 86_400_000;

interface BatchBody {
  requests?: { custom_id: string; params: MessageCreateParams }[];
}

interface Result {
  type: 'succeeded' | 'errored' | 'canceled' | 'expired';
  message?: object;
  error?: object;
}

interface Item {
  customId: string;
  request: SimulatedRequest;
  result?: Result;
}

export class MessageBatch {
  readonly id = randomId('msgbatch');
  readonly #createdAt = new Date();
  readonly #items: Item[];
  #unfinished: number;
  #cancelledAt: Date | undefined;
  #endedAt: Date | undefined;

  constructor(
    { requests = [] }: BatchBody,
    { model, headers, delayMs }: { model: Model; headers: IncomingHttpHeaders; delayMs: number },
  ) {
    const ids = requests.map(({ custom_id: id }) => id);
    rejectIf(ids.length === 0, 'requests: at least one is required');
    rejectIf(
      ids.some((id) => typeof id !== 'string' || !/^[\w-]{1,64}$/.test(id)),
      'custom_id: must match ^[a-zA-Z0-9_-]{1,64}$',
    );
    rejectIf(new Set(ids).size < ids.length, 'custom_id: must be unique within a Message Batch');

    this.#items = requests.map(({ custom_id: customId, params: body }) => ({
      customId,
      request: model.record({ body, headers, bytes: Buffer.byteLength(JSON.stringify(body)), via: 'batch' }),
    }));
    this.#unfinished = requests.length;
    const delay = sleep(delayMs, undefined, { ref: false });
    for (const item of this.#items) {
      this.#process(item, model.answer(item.request), delay).catch((error: unknown) => {
        this.#finish(item, resultOf(refuse(item.request, asRejection(error)), item.request));
      });
    }
  }

  /** Cancelling ends the batch at once, but like the API's, its own response says only `canceling`. */
  cancel(baseUrl: string): BetaMessageBatch {
    if (this.#endedAt) return this.describe(baseUrl);
    this.#cancelledAt = new Date();
    const cancelling = this.describe(baseUrl);
    for (const item of this.#items) {
      recordOutcome(item.request, 'abandoned');
      this.#finish(item, { type: 'canceled' });
    }
    return cancelling;
  }

  describe(baseUrl: string): BetaMessageBatch {
    const counts = { processing: 0, succeeded: 0, errored: 0, canceled: 0, expired: 0 };
    for (const { result } of this.#items) counts[this.#endedAt && result ? result.type : 'processing']++;
    const running = this.#cancelledAt ? 'canceling' : 'in_progress';
    return {
      id: this.id,
      type: 'message_batch',
      processing_status: this.#endedAt ? 'ended' : running,
      request_counts: counts,
      created_at: this.#createdAt.toISOString(),
      expires_at: new Date(this.#createdAt.getTime() + DAY_MS).toISOString(),
      cancel_initiated_at: this.#cancelledAt?.toISOString() ?? null,
      ended_at: this.#endedAt?.toISOString() ?? null,
      archived_at: null,
      results_url: this.#endedAt ? `${baseUrl}/v1/messages/batches/${this.id}/results` : null,
    };
  }

  /** In reverse, because the API promises no order. */
  resultLines(): string {
    rejectIf(!this.#endedAt, 'The Message Batch has not ended yet');
    return this.#items
      .map(({ customId, result }) => `${JSON.stringify({ custom_id: customId, result })}\n`)
      .reverse()
      .join('');
  }

  async #process(item: Item, answering: Promise<Answer>, delay: Promise<void>): Promise<void> {
    const [answer] = await Promise.all([answering, delay]);
    if (!item.result && 'message' in answer) await answer.midStream?.();
    if (!item.result) this.#finish(item, resultOf(answer, item.request));
  }

  #finish(item: Item, result: Result): void {
    if (item.result) return;
    item.result = result;
    if (--this.#unfinished === 0) this.#endedAt = new Date();
  }
}

function resultOf(answer: Answer, request: SimulatedRequest): Result {
  if ('error' in answer) {
    recordOutcome(request, answer.error === 'expired' ? 'abandoned' : 'error');
    return answer.error === 'expired' ? { type: 'expired' } : { type: 'errored', error: answer.body };
  }
  // There is no stream to break, so a fault is an unbilled server error.
  if (answer.fault && answer.fault !== 'reset_after_stop') {
    recordOutcome(request, 'error');
    return { type: 'errored', error: errorBody({ status: 500 }, request.requestId) };
  }
  markServed(request, answer);
  return {
    type: 'succeeded',
    message: { ...answer.message, usage: { ...answer.message.usage, service_tier: 'batch' } },
  };
}
