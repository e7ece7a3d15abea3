/** Economy runs. A Message Batch is created by one short activity and looked at by later ones, so waiting holds no slot. */
import { classify } from '../claude/errors.js';
import { collectMessageBatch, createMessageBatch } from '../claude/message-batches.js';
import type { Reply } from '../claude/stream.js';
import type { RequestParams } from '../core/job.js';
import type { Ref, Step } from '../core/protocol.js';
import type { Dependencies } from './dependencies.js';
import { persist, type Heartbeat } from './heartbeat.js';
import { type Call, faultFailure, record, segmentStep, finishAttempt } from './finish-attempt.js';

const MINUTE = 60_000;
const NEVER_SENT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN/;

export class MessageBatchRunner {
  /** When this worker turned to the API within the last minute. */
  #recent: number[] = [];

  constructor(private readonly deps: Dependencies) {}

  /** Takes a turn at the Message Batches API, if one is free. A run that gets none waits on its own timer. */
  admits(): boolean {
    const now = Date.now();
    this.#recent = this.#recent.filter((at) => now - at < MINUTE);
    return this.#recent.length < this.deps.timings.ordersPerMinute && this.#recent.push(now) > 0;
  }

  async create(call: Call, request: RequestParams): Promise<Step> {
    const { log, heartbeat, attempt } = call;
    let messageBatchId: string;
    try {
      messageBatchId = await createMessageBatch(await this.deps.claude.client(), attempt, request);
    } catch (error) {
      const fault = classify(error);
      // A Message Batch whose receipt went missing may run, and be billed, all the same.
      return finishAttempt(this.deps, call, {
        fault,
        lost: !fault.answered && !NEVER_SENT.test(fault.message),
      });
    }
    await persist(heartbeat, () => log.append(() => ({ type: 'order', attempt, messageBatchId })));
    return { outcome: 'waiting', messageBatchId };
  }

  async collect(call: Call): Promise<Step> {
    const reply = await this.#look(call, false);
    return reply ? finishAttempt(this.deps, call, reply) : { outcome: 'waiting' };
  }

  /** Cancels the open Message Batch. One that had already run is stored and counted like any other. */
  async withdraw(input: Ref & { segment: number }, heartbeat: Heartbeat): Promise<Step> {
    const log = await this.deps.logs.open(input);
    const { state: run } = log;
    if (run.openMessageBatch && run.execution?.token === input.execution) {
      const call = { log, heartbeat, attempt: run.openMessageBatch.attempt };
      const reply = await this.#look(call, true);
      if (!reply) return { outcome: 'waiting' };
      await record(this.deps, call, reply);
    }
    const stored = run.segments[input.segment - 1];
    return stored ? segmentStep(run, stored) : { outcome: 'withdrawn' };
  }

  async #look({ log: { state: run }, attempt }: Call, withdraw: boolean): Promise<Reply | undefined> {
    const messageBatchId = run.unstored.get(attempt)?.messageBatchId;
    if (messageBatchId === undefined || !this.admits()) return undefined;
    try {
      return await collectMessageBatch(await this.deps.claude.client(), {
        messageBatchId,
        workspaceId: run.job.params.workspace_id,
        withdraw,
      });
    } catch (error) {
      const fault = classify(error);
      // Results are kept for 29 days. Any other error leaves the Message Batch open.
      if (fault.errorClass === 'not_found') return { fault: { ...fault, retry: true }, lost: true };
      throw faultFailure(this.deps, fault);
    }
  }
}
