/** Gathers the economy requests that are ready, and sends them as one Message Batch. No activity waits for that. */
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pRetry from 'p-retry';
import { classify, type Fault } from '../claude/errors.js';
import { createMessageBatch, headersOf, type Line } from '../claude/message-batches.js';
import type { RequestParams } from '../core/job/job.js';
import { GIVEN_UP, PACK_REFUSED, type PackRecord } from '../core/log/pack.js';
import type { RunState } from '../core/log/run-state.js';
import { folderOf, folderOfLog, topLevelOf } from '../store/paths.js';
import type { PackLog } from '../store/store.js';
import type { Dependencies } from './dependencies.js';
import { secretsOf } from './redaction.js';

/** The API takes 100,000 requests and 256 MB. A worker holds a pack, and then its results, in memory. */
const MOST = { requests: 2000, bytes: 64e6 };
/**
 * Runs notice the end of a Message Batch at different times, and the longer it took, the further apart. So the next
 * pack waits this share of that time for their requests.
 */
const SHARE_OF_LAST_WAIT = 0.05;
/** With these statuses a gateway gave up, but the API behind it may have created the Message Batch. */
const GATEWAY_STATUSES = [502, 504];
/** A new Message Batch may not be visible at once: for up to this many times `firstLookMs`. */
export const UNSEEN_FOR = 20;

interface Pack {
  id: string;
  log: PackLog;
  /** Resolves when the log has its first record, which must come before any attempt that names it. */
  opened: Promise<unknown>;
  /** One for each attempt. It is undefined if the attempt could not be claimed. */
  lines: Promise<Line | undefined>[];
  bytes: number;
  lastAt: number;
  /** Sends it without waiting for more. */
  hurry: AbortController;
}

export class Packer {
  /** The packs that still take requests, by what their requests have in common. */
  readonly #open = new Map<string, Pack>();
  /** This worker's packs that are being gathered or sent, by folder. */
  readonly #work = new Map<string, { pack: Pack; done: Promise<void> }>();
  readonly #logs = new LRUCache<string, PackLog>({ max: 10_000 });
  /** How long each execution's latest Message Batch took. */
  readonly #lastWaitMs = new LRUCache<string, number>({ max: 10_000 });
  readonly #startedAt = Date.now();
  #isClosing = false;

  /** `takeTurn` takes a turn at the API for a new pack, if one is free. */
  constructor(
    private readonly deps: Dependencies,
    private readonly takeTurn: () => boolean,
  ) {}

  /**
   * Puts the request into a pack, if `claim` can write its attempt into the run's log. Says whether it did, or that
   * there was no turn for a new pack.
   */
  async add(
    run: RunState,
    request: RequestParams,
    claim: (ids: { attempt: string; pack: string }) => Promise<boolean>,
  ): Promise<boolean | 'no_turn'> {
    const bytes = Buffer.byteLength(JSON.stringify(request));
    const pack = this.#packFor(run, request, bytes);
    if (!pack) return 'no_turn';
    const attempt = `${pack.id}-${pack.lines.length + 1}`;
    const claimed = pack.opened.then(() => claim({ attempt, pack: pack.log.folder }));
    pack.lines.push(
      claimed.then((isOurs) => (isOurs ? { attempt, request } : undefined)).catch(() => undefined),
    );
    pack.bytes += bytes;
    pack.lastAt = Date.now();
    return claimed;
  }

  logOf(folder: string): PackLog {
    const log = this.#work.get(folder)?.pack.log ?? this.#logs.get(folder) ?? this.deps.store.pack(folder);
    this.#logs.set(folder, log);
    return log;
  }

  /** Resolves when this worker has sent the pack or given it up. Undefined if it is not at work on it. */
  workOn(folder: string): Promise<void> | undefined {
    return this.#work.get(folder)?.done;
  }

  /**
   * Remembers how long a Message Batch took. Time before this worker started is left out, since its runs all look at
   * once then.
   */
  noteWait({ execution }: RunState, waitMs: number): void {
    this.#lastWaitMs.set(execution?.token ?? '', Math.min(waitMs, Date.now() - this.#startedAt));
  }

  /** Gives up what is being gathered, and waits for the receipts of what is being sent. */
  async close(): Promise<void> {
    this.#isClosing = true;
    for (const { pack } of this.#work.values()) pack.hurry.abort();
    await Promise.all([...this.#work.values()].map(({ done }) => done));
  }

  /** A pack holds one command's requests, so that stopping one command never holds up another. */
  #packFor(run: RunState, request: RequestParams, bytes: number): Pack | undefined {
    const token = run.execution?.token ?? '';
    const top = topLevelOf(run.id, run.header);
    const wasRefused = run.conversation.attemptsAtNext.some(
      ({ failure }) => failure?.errorClass === PACK_REFUSED,
    );
    const isAlone = wasRefused || top.id === run.id;
    const key = JSON.stringify([isAlone ? run.id : token, headersOf(request)]);
    const open = this.#open.get(key);
    const hasRoom = open && open.lines.length < MOST.requests && open.bytes + bytes <= MOST.bytes;
    if (hasRoom && open.log.state.stage?.type !== 'unsent') return open;
    open?.hurry.abort();
    if (!this.takeTurn()) return undefined;

    const { store, timings } = this.deps;
    const id = randomUUID();
    const log = store.pack(folderOf(`${folderOfLog(top.kind, top.id)}/packs`, id));
    const opened = log.append(() => ({ type: 'gathering', until: Date.now() + timings.heartbeatTimeoutMs }));
    const pack = { id, log, opened, lines: [], bytes: 0, lastAt: Date.now(), hurry: new AbortController() };
    const quietMs = isAlone ? 0 : timings.gatherMs + (this.#lastWaitMs.get(token) ?? 0) * SHARE_OF_LAST_WAIT;
    this.#open.set(key, pack);
    const done = this.#gather(pack, quietMs)
      .finally(() => this.#open.get(key) === pack && this.#open.delete(key))
      .then(() => this.#send(pack))
      // The store is away. The pack's runs will settle it, as if this worker had died.
      .catch(() => undefined)
      .finally(() => this.#work.delete(log.folder));
    this.#work.set(log.folder, { pack, done });
    return pack;
  }

  /** Waits for a pause in the requests. The longer they have been coming, the longer the pause must be. */
  async #gather(pack: Pack, quietMs: number): Promise<void> {
    const { heartbeatTimeoutMs, longestGatherMs } = this.deps.timings;
    const { signal } = pack.hurry;
    const openedAt = pack.lastAt;
    await pack.opened;
    for (;;) {
      const pauseMs = Math.max(quietMs, (pack.lastAt - openedAt) / 2);
      const dueAt = Math.min(pack.lastAt + pauseMs, openedAt + longestGatherMs);
      if (signal.aborted || Date.now() >= dueAt) return;
      await pack.log.append(({ stage }) =>
        stage?.type === 'gathering' && stage.until < dueAt + heartbeatTimeoutMs / 2
          ? { type: 'gathering', until: dueAt + heartbeatTimeoutMs }
          : undefined,
      );
      await delay(Math.max(0, dueAt - Date.now()), undefined, { signal }).catch(() => undefined);
    }
  }

  async #send({ log, lines: claims }: Pack): Promise<void> {
    const { claude, pacer, timings } = this.deps;
    const lines = (await Promise.all(claims)).filter((line) => line !== undefined);
    // Loading the SDK can take a while, so it comes before the last look at the log.
    const client = await claude.client();
    const unseenMs = UNSEEN_FOR * timings.firstLookMs;
    const sending = { type: 'sending', since: Date.now(), requests: lines.length } as const;
    const until = sending.since + timings.streamIdleMs + unseenMs;
    const next = lines.length === 0 || this.#isClosing ? GIVEN_UP : { ...sending, until };
    const isOurs = await log.append(({ stage }) => (stage?.type === 'gathering' ? next : undefined));
    if (!isOurs || next === GIVEN_UP) return;

    let end: PackRecord;
    try {
      end = { type: 'sent', messageBatchId: await createMessageBatch(client, lines, timings.streamIdleMs) };
      pacer.messageBatchCallEnded();
    } catch (error) {
      const fault = classify(error, secretsOf(this.deps));
      pacer.messageBatchCallEnded(fault);
      const mayExist = fault.wasCut === true || GATEWAY_STATUSES.includes(fault.status ?? 0);
      end = mayExist ? { ...sending, until: Date.now() + unseenMs } : refusal(fault, lines.length);
    }
    const save = (): Promise<boolean> =>
      log.append(({ stage }) => (stage?.type === 'sending' ? end : undefined));
    await pRetry(save, { retries: 5, minTimeout: 100 });
  }
}

function refusal({ headers, ...fault }: Fault, requests: number): PackRecord {
  const mayBeAnothers = requests > 1 && ['invalid_request', 'request_too_large'].includes(fault.errorClass);
  return {
    type: 'unsent',
    fault: mayBeAnothers ? { ...fault, errorClass: PACK_REFUSED, retry: true } : fault,
    lost: false,
  };
}
