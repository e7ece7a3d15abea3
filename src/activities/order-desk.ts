/** Economy runs. An order is placed by one short activity and looked at by later ones, so waiting holds no slot. */
import { classify } from '../claude/errors.js';
import { collectOrder, placeOrder } from '../claude/orders.js';
import type { Reply } from '../claude/stream.js';
import type { RequestParams } from '../core/job.js';
import type { Ref, Step } from '../core/protocol.js';
import type { Dependencies } from './dependencies.js';
import { persist, type Pulse } from './pulse.js';
import { type Call, faultFailure, record, segmentStep, settle } from './settle.js';

const MINUTE = 60_000;
const NEVER_SENT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN/;

export class OrderDesk {
  /** When this worker turned to the API within the last minute. */
  #recent: number[] = [];

  constructor(private readonly deps: Dependencies) {}

  /** Takes a turn at the Message Batches API, if one is free. A run that gets none waits on its own timer. */
  admits(): boolean {
    const now = Date.now();
    this.#recent = this.#recent.filter((at) => now - at < MINUTE);
    return this.#recent.length < this.deps.timings.ordersPerMinute && this.#recent.push(now) > 0;
  }

  async place(call: Call, request: RequestParams): Promise<Step> {
    const { log, pulse, attempt } = call;
    let messageBatchId: string;
    try {
      messageBatchId = await placeOrder(await this.deps.claude.client(), attempt, request);
    } catch (error) {
      const fault = classify(error);
      // An order whose receipt went missing may run, and be billed, all the same.
      return settle(this.deps, call, { fault, lost: !fault.answered && !NEVER_SENT.test(fault.message) });
    }
    await persist(pulse, () => log.append(() => ({ type: 'order', attempt, messageBatchId })));
    return { outcome: 'waiting', messageBatchId };
  }

  async collect(call: Call): Promise<Step> {
    const reply = await this.#look(call, false);
    return reply ? settle(this.deps, call, reply) : { outcome: 'waiting' };
  }

  /** Cancels the open order. One that had already run is stored and counted like any other. */
  async withdraw(input: Ref & { segment: number }, pulse: Pulse): Promise<Step> {
    const log = await this.deps.logs.open(input);
    const { state: run } = log;
    if (run.openOrder && run.execution?.token === input.execution) {
      const call = { log, pulse, attempt: run.openOrder.attempt };
      const reply = await this.#look(call, true);
      if (!reply) return { outcome: 'waiting' };
      await record(this.deps, call, reply);
    }
    const stored = run.segments[input.segment - 1];
    return stored ? segmentStep(run, stored) : { outcome: 'withdrawn' };
  }

  async #look({ log: { state: run }, attempt }: Call, withdraw: boolean): Promise<Reply | undefined> {
    const messageBatchId = run.fruitless.get(attempt)?.messageBatchId;
    if (messageBatchId === undefined || !this.admits()) return undefined;
    try {
      return await collectOrder(await this.deps.claude.client(), {
        messageBatchId,
        workspaceId: run.job.params.workspace_id,
        withdraw,
      });
    } catch (error) {
      const fault = classify(error);
      // Results are kept for 29 days. Any other error leaves the order open.
      if (fault.errorClass === 'not_found') return { fault: { ...fault, retry: true }, lost: true };
      throw faultFailure(this.deps, fault);
    }
  }
}
