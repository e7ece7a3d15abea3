/** Economy runs. A Message Batch is created by one short activity and looked at by later ones, so waiting holds no slot. */
import { activityInfo, ApplicationFailure, cancellationSignal, cancelled } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { classify } from '../claude/errors.js';
import { collectMessageBatch, createMessageBatch } from '../claude/message-batches.js';
import type { Reply } from '../claude/stream.js';
import type { RequestParams } from '../core/job/job.js';
import type { Ref, Step } from '../core/protocol.js';
import type { Dependencies } from './dependencies.js';
import { persist, type Heartbeat } from './heartbeat.js';
import { type Call, faultFailure, record, segmentStep, finishAttempt } from './finish-attempt.js';
import { secretsOf } from './redaction.js';

const MINUTE = 60_000;
/** A Message Batch whose id is lost cannot be cancelled, so a stopped run waits this long for it. */
const RECEIPT_GRACE_MS = 3000;
/** A run that is being stopped is waited for, so it has less patience. */
const WITHDRAWAL = { timeoutMs: 10_000, tries: 3 };
/** A new Message Batch may not be visible at once, so it is gone only after several 404s and some time. */
const GONE = { misses: 3, afterFirstLooks: 20 };
/** A gateway gave up, and the API behind it may not have. */
const GATEWAY_STATUSES = [502, 504];

export class MessageBatchRunner {
  /** When this worker turned to the API within the last minute. */
  #recent: number[] = [];
  /** How many looks in a row have not found a Message Batch. */
  readonly #misses = new LRUCache<string, number>({ max: 10_000 });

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
      const bounds = {
        signal: delayed(cancellationSignal(), RECEIPT_GRACE_MS),
        timeoutMs: this.deps.timings.streamIdleMs,
      };
      messageBatchId = await createMessageBatch(
        await this.deps.claude.client(),
        { attempt, request },
        bounds,
      );
      this.deps.pacer.messageBatchCallEnded();
    } catch (error) {
      const fault = classify(error, secretsOf(this.deps));
      if (!cancellationSignal().aborted) this.deps.pacer.messageBatchCallEnded(fault);
      // A Message Batch whose receipt went missing may run, and be billed, all the same.
      const lost = fault.wasCut === true || GATEWAY_STATUSES.includes(fault.status ?? 0);
      return finishAttempt(this.deps, call, { fault, lost });
    }
    await persist(heartbeat, () => log.append(() => ({ type: 'order', attempt, messageBatchId })));
    return { outcome: 'waiting', messageBatchId };
  }

  /** A run that has been taken up without economy cancels its Message Batch, and then asks directly. */
  async collect(call: Call): Promise<Step> {
    const { deps } = this;
    const { state: run } = call.log;
    const options = { withdraw: !run.execution?.economy, timeoutMs: deps.timings.streamIdleMs };
    const reply = await this.#look(call, options).catch((error: unknown) => {
      if (cancellationSignal().aborted) return cancelled();
      const fault = classify(error, secretsOf(this.deps));
      deps.pacer.messageBatchCallEnded(fault);
      call.heartbeat.problem = problemOf(deps.preview ? fault.message : fault.errorClass);
      throw faultFailure(deps, run, fault);
    });
    if (reply) deps.pacer.messageBatchEnded(reply);
    return reply ? finishAttempt(this.deps, call, reply) : { outcome: 'waiting' };
  }

  /** Cancels the open Message Batch. One that had already run is stored and counted like any other. */
  async withdraw(input: Ref & { segment: number }, heartbeat: Heartbeat): Promise<Step> {
    const log = await this.deps.logs.open(input);
    const { state: run } = log;
    if (run.conversation.openMessageBatch && run.execution?.token === input.execution) {
      const call = { log, heartbeat, attempt: run.conversation.openMessageBatch.attempt };
      const timeoutMs = Math.min(WITHDRAWAL.timeoutMs, this.deps.timings.streamIdleMs);
      const giveUpAt = Date.now() + timeoutMs / 2;
      const reply = await this.#look(call, { withdraw: true, timeoutMs }).catch((error: unknown) => {
        const fault = classify(error, secretsOf(this.deps));
        const nonRetryable =
          !fault.retry || Date.now() > giveUpAt || activityInfo().attempt >= WITHDRAWAL.tries;
        const message = problemOf(fault.message);
        throw ApplicationFailure.create({ message, type: fault.errorClass, nonRetryable });
      });
      if (!reply) return { outcome: 'waiting' };
      await record(this.deps, call, reply);
    }
    const stored = run.conversation.segments[input.segment - 1];
    return stored ? segmentStep(run, stored) : { outcome: 'withdrawn' };
  }

  async #look(
    { log: { state: run }, attempt }: Call,
    { withdraw, timeoutMs }: { withdraw: boolean; timeoutMs: number },
  ): Promise<Reply | undefined> {
    const { messageBatchId, at = '' } = run.conversation.unstored.get(attempt) ?? {};
    if (messageBatchId === undefined || !this.admits()) return undefined;
    const misses = (this.#misses.get(messageBatchId) ?? 0) + 1;
    this.#misses.delete(messageBatchId);
    try {
      const lookup = {
        messageBatchId,
        workspaceId: run.job.params.workspace_id,
        withdraw,
        secrets: secretsOf(this.deps),
      };
      const bounds = { signal: cancellationSignal(), timeoutMs };
      const reply = await collectMessageBatch(await this.deps.claude.client(), lookup, bounds);
      if (!withdraw) this.deps.pacer.messageBatchCallEnded();
      return reply;
    } catch (error) {
      const fault = classify(error, secretsOf(this.deps));
      // Results are kept for 29 days. Any other error leaves the Message Batch open.
      if (fault.errorClass !== 'not_found') throw error;
      this.#misses.set(messageBatchId, misses);
      const isOld = Date.now() - Date.parse(at) >= GONE.afterFirstLooks * this.deps.timings.firstLookMs;
      return isOld && misses >= GONE.misses ? { fault: { ...fault, retry: true }, lost: true } : undefined;
    }
  }
}

function problemOf(cause: string): string {
  return `The Message Batch could not be read: ${cause}`;
}

function delayed(signal: AbortSignal, ms: number): AbortSignal {
  const later = new AbortController();
  signal.addEventListener('abort', () => setTimeout(() => later.abort(), ms).unref());
  return later.signal;
}
