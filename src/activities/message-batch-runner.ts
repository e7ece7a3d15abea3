/** Economy runs. One short activity orders a request and later ones look for its result, so waiting holds no slot. */
import { activityInfo, ApplicationFailure, cancellationSignal, cancelled } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { classify, type Fault } from '../claude/errors.js';
import {
  type CallScope,
  findMessageBatch,
  readMessageBatch,
  replyIn,
  type Results,
} from '../claude/message-batches.js';
import type { Reply } from '../claude/stream.js';
import type { RequestParams } from '../core/job/job.js';
import type { Attempt, AttemptRecord } from '../core/log/conversation-records.js';
import { countedWaitMs, GIVEN_UP, type PackRecord } from '../core/log/pack.js';
import type { Ref, Step } from '../core/protocol.js';
import type { RunLog } from '../store/store.js';
import type { Dependencies } from './dependencies.js';
import { type Call, faultFailure, finishAttempt, record, segmentStep } from './finish-attempt.js';
import type { Heartbeat } from './heartbeat.js';
import { Packer, UNSEEN_FOR } from './packer.js';
import { secretsOf } from './redaction.js';

const MINUTE = 60_000;
/** A user may be waiting for a run that is being stopped, so its calls time out sooner. */
const WITHDRAWAL = { timeoutMs: 10_000, tries: 3 };
/** A Message Batch is gone only after this many 404s in a row, and some time. */
const MISSES = 3;
/** Each look is a timer and an activity, so thousands of waiting runs would keep Temporal busy with nothing else. */
const LOOKS_A_SECOND = 40;

const NEVER_ARRIVED = {
  ...GIVEN_UP,
  fault: {
    ...GIVEN_UP.fault,
    errorClass: 'connection',
    message: 'The API gave no receipt for the Message Batch',
  },
};

/** What this worker knows of a Message Batch, for all the runs that wait on it. */
interface Watched {
  /** No run asks the API about it before this time. */
  nextLookAt: number;
  misses: number;
  isCancelled?: true;
  gone?: Fault;
  /** The results that have been downloaded, and not yet stored in their runs' logs. */
  results?: Results;
}

interface Look {
  /** Cancel it. Other runs' requests in it that have not run are ordered again, at no cost. */
  withdraw: boolean;
  timeoutMs: number;
}

export class MessageBatchRunner {
  readonly packer: Packer;
  /** When this worker turned to the API within the last minute. */
  #recent: number[] = [];
  /** In a fleet, some results are stored by other workers, so they are kept only for a while. */
  readonly #watched = new LRUCache<string, Watched>({ max: 10_000, ttl: 20 * MINUTE, ttlAutopurge: true });
  /** The runs that this worker has told to wait for a result, until their next look is overdue. */
  readonly #waiting: LRUCache<string, true>;

  constructor(private readonly deps: Dependencies) {
    this.#waiting = new LRUCache({ ttl: 2 * deps.timings.longestLookMs, ttlAutopurge: true });
    this.packer = new Packer(deps, () => this.#takeTurn());
  }

  /** Undefined if the log has changed since it had `seen` records. */
  async order(
    { log, seen }: { log: RunLog; seen: number },
    attempt: Omit<AttemptRecord, 'attempt'>,
    request: RequestParams,
  ): Promise<Step | undefined> {
    const outcome = await this.packer.add(log.state, request, (ids) =>
      log.append(() => (log.length === seen ? { ...attempt, ...ids } : undefined)),
    );
    if (outcome !== 'no_turn')
      return outcome ? { outcome: 'waiting', lookInMs: this.#nextLookMs(log, 0) } : undefined;
    const nextTurnMs = (this.#recent[0] ?? 0) + MINUTE - Date.now();
    return { outcome: 'waiting', lookInMs: this.#withinLooks(nextTurnMs) };
  }

  /** A run that has been taken up without economy cancels its Message Batch, and then asks directly. */
  async collect(call: Call, order: Attempt): Promise<Step> {
    const { deps } = this;
    const { state: run } = call.log;
    const look = { withdraw: !run.execution?.economy, timeoutMs: deps.timings.streamIdleMs };
    const reply = await this.#look(call, order, look).catch((error: unknown) => {
      if (cancellationSignal().aborted) return cancelled();
      const fault = classify(error, secretsOf(deps));
      deps.pacer.messageBatchCallEnded(fault);
      call.heartbeat.problem = problemOf(deps.preview ? fault.message : fault.errorClass);
      throw faultFailure(deps, run, fault);
    });
    const { messageBatchId, pack } = order;
    const stage = pack === undefined ? undefined : this.packer.logOf(pack).state.stage;
    const waitedMs = countedWaitMs(order, stage, Date.now());
    if (!reply) return { outcome: 'waiting', messageBatchId, lookInMs: this.#nextLookMs(call.log, waitedMs) };
    this.#waiting.delete(run.id);
    if (messageBatchId !== undefined) deps.pacer.messageBatchEnded(reply);
    this.packer.noteWait(run, waitedMs);
    return finishAttempt(deps, call, reply).finally(() => this.#forgetIfStored(call, order));
  }

  /** Cancels the open Message Batch. A request that had already run is stored and counted like any other. */
  async withdraw(input: Ref & { segment: number }, heartbeat: Heartbeat): Promise<Step> {
    const log = await this.deps.logs.open(input);
    const { state: run } = log;
    const order = run.conversation.openMessageBatch;
    this.#waiting.delete(run.id);
    if (order && run.execution?.token === input.execution) {
      const call = { log, heartbeat, attempt: order.attempt };
      const timeoutMs = Math.min(WITHDRAWAL.timeoutMs, this.deps.timings.streamIdleMs);
      const giveUpAt = Date.now() + timeoutMs / 2;
      const reply = await this.#look(call, order, { withdraw: true, timeoutMs }).catch((error: unknown) => {
        const fault = classify(error, secretsOf(this.deps));
        const nonRetryable =
          !fault.retry || Date.now() > giveUpAt || activityInfo().attempt >= WITHDRAWAL.tries;
        const message = problemOf(fault.message);
        throw ApplicationFailure.create({ message, type: fault.errorClass, nonRetryable });
      });
      if (!reply) return { outcome: 'waiting' };
      await record(this.deps, call, reply);
      this.#forgetIfStored(call, order);
    }
    const stored = run.conversation.segments[input.segment - 1];
    return stored ? segmentStep(run, stored) : { outcome: 'withdrawn' };
  }

  #forgetIfStored({ log }: Call, order: Attempt): void {
    if (log.state.conversation.openMessageBatch !== order)
      this.#watched.peek(order.messageBatchId ?? '')?.results?.delete(order.attempt);
  }

  /** The request's reply, or undefined while it is on its way. */
  async #look(call: Call, order: Attempt, look: Look): Promise<Reply | undefined> {
    if (order.messageBatchId === undefined && order.pack !== undefined) {
      const stage = await this.#settlePack(call, order, order.pack, look);
      if (stage.type === 'unsent') return stage;
      if (stage.type !== 'sent') return undefined;
      const { messageBatchId } = stage;
      await call.log.append(() =>
        order.messageBatchId === undefined
          ? { type: 'order', attempt: order.attempt, messageBatchId }
          : undefined,
      );
    }
    const { messageBatchId: id = '' } = order;
    const watched = this.#watch(id);
    const isUrgent = look.withdraw && !watched.isCancelled;
    if (!watched.results && !watched.gone)
      await this.#inTurn(watched, isUrgent, () => this.#read(call, order, watched, look));
    if (watched.gone) return { fault: watched.gone, lost: true };
    if (!watched.results) return undefined;
    const line = watched.results.get(order.attempt);
    // The attempt is in the log but was never sent: the store reported an error for a write that had succeeded.
    return line ? replyIn(line, secretsOf(this.deps)) : GIVEN_UP;
  }

  async #read(call: Call, { messageBatchId = '', at }: Attempt, watched: Watched, look: Look): Promise<void> {
    const { claude, pacer, timings } = this.deps;
    try {
      const lookup = { messageBatchId, withdraw: look.withdraw, secrets: secretsOf(this.deps) };
      watched.results = await readMessageBatch(await claude.client(), lookup, scopeOf(call, look));
      watched.misses = 0;
      if (look.withdraw) watched.isCancelled = true;
      else pacer.messageBatchCallEnded();
    } catch (error) {
      const fault = classify(error, secretsOf(this.deps));
      // Results are kept for 29 days. Any other error leaves the Message Batch open.
      watched.misses = fault.errorClass === 'not_found' ? watched.misses + 1 : 0;
      if (watched.misses === 0) throw error;
      const isOld = Date.now() - Date.parse(at) >= UNSEEN_FOR * timings.firstLookMs;
      if (isOld && watched.misses >= MISSES) watched.gone = { ...fault, retry: true };
    }
  }

  /**
   * Whether a pack was sent. If its worker is gone or late, this finds out and writes the answer, for all runs in the
   * pack.
   */
  async #settlePack(call: Call, order: Attempt, folder: string, look: Look): Promise<PackRecord> {
    const log = this.packer.logOf(folder);
    const { execution } = call.log.state;
    const isTakenOver = order.execution !== execution?.token;
    // An execution is taken over only when its worker has gone.
    const unseenMs = UNSEEN_FOR * this.deps.timings.firstLookMs;
    const latest = isTakenOver && execution ? Date.parse(execution.at) + unseenMs : Infinity;
    const isOverdue = ({ until }: { until: number }): boolean =>
      Date.now() > Math.min(until, latest) && !this.packer.workOn(folder);
    await log.sync();
    await log.append(({ stage }) =>
      stage?.type === 'gathering' && (look.withdraw || isTakenOver || isOverdue(stage))
        ? GIVEN_UP
        : undefined,
    );
    if (look.withdraw && log.state.stage?.type === 'sending') await this.packer.workOn(folder);

    const { stage } = log.state;
    if (stage?.type === 'sending' && !this.packer.workOn(folder)) {
      await this.#inTurn(this.#watch(folder), false, async () => {
        const wasOverdue = isOverdue(stage);
        const found = await this.#find(call, order, stage, look);
        const end = found === 'none' ? (wasOverdue ? NEVER_ARRIVED : undefined) : found;
        await log.append((state) => (state.stage?.type === 'sending' ? end : undefined));
      });
    }
    return log.state.stage ?? { ...NEVER_ARRIVED, lost: true };
  }

  /** Looks in the API's list for a Message Batch whose receipt was lost. Undefined if it is too early to tell. */
  async #find(
    call: Call,
    { attempt }: Attempt,
    sent: { since: number; requests: number },
    look: Look,
  ): Promise<PackRecord | 'none' | undefined> {
    const lookup = { ...sent, attempt, secrets: secretsOf(this.deps) };
    try {
      const found = await findMessageBatch(await this.deps.claude.client(), lookup, scopeOf(call, look));
      return typeof found === 'object' ? { type: 'sent', messageBatchId: found.id } : found;
    } catch (error) {
      // A gateway may have no such list.
      const { errorClass, status } = classify(error, secretsOf(this.deps));
      if (errorClass !== 'not_found' && status !== 405) throw error;
      return { ...NEVER_ARRIVED, lost: true };
    }
  }

  /**
   * One run at a time asks the API, for all that wait on the same Message Batch. A call that `isUrgent` skips the pause
   * between calls.
   */
  async #inTurn(watched: Watched, isUrgent: boolean, ask: () => Promise<void>): Promise<void> {
    const isEarly = isUrgent ? watched.nextLookAt === Infinity : Date.now() < watched.nextLookAt;
    if (isEarly || !this.#takeTurn()) return;
    watched.nextLookAt = Infinity;
    try {
      await ask();
      watched.nextLookAt = Date.now() + this.deps.timings.firstLookMs / 2;
    } catch (error) {
      watched.nextLookAt = 0;
      throw error;
    }
  }

  #watch(key: string): Watched {
    const watched = this.#watched.get(key) ?? { nextLookAt: 0, misses: 0 };
    this.#watched.set(key, watched);
    return watched;
  }

  /** Takes a turn at the Message Batches API, if one is free. */
  #takeTurn(): boolean {
    const now = Date.now();
    this.#recent = this.#recent.filter((at) => now - at < MINUTE);
    if (this.#recent.length >= this.deps.timings.ordersPerMinute) return false;
    this.#recent.push(now);
    return true;
  }

  /** A run waits as long again as it has waited, and longer when many others are waiting too. */
  #nextLookMs({ state: run }: RunLog, waitedMs: number): number {
    this.#waiting.set(run.id, true);
    return this.#withinLooks(Math.max(waitedMs, (this.#waiting.size * 1000) / LOOKS_A_SECOND));
  }

  #withinLooks(ms: number): number {
    const { firstLookMs, longestLookMs } = this.deps.timings;
    return Math.max(firstLookMs, Math.min(ms, longestLookMs));
  }
}

function scopeOf({ log }: Call, { timeoutMs }: Look): CallScope {
  return { workspaceId: log.state.job.params.workspace_id, signal: cancellationSignal(), timeoutMs };
}

function problemOf(cause: string): string {
  return `The Message Batch could not be read: ${cause}`;
}
