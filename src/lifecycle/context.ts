import { setMaxListeners } from 'node:events';
import type { Client } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import { type Config, readConfig, type Settings } from '../config.js';
import { isRpcError, LonghaulError, messageOf, StoreError } from '../core/errors.js';
import type { Note } from '../core/job/notes.js';
import type { Execution, Placement } from '../core/log/executions.js';
import { DEFAULT_TASK_QUEUE } from '../core/protocol.js';
import type { LiveStatus } from '../core/job/result.js';
import { findServer } from '../local/server.js';
import type { Reader } from '../queries/reader.js';
import { describeNote } from '../render/notes.js';
import { type Log, openStore, type Store } from '../store/store.js';
import { ClientConnection, type Temporal } from './temporal/connection.js';
import { isQueueServed, liveStatus, type Observer, RPC_TIMEOUT_MS } from './temporal/liveness.js';
import { allowsPreviews } from './temporal/server.js';

interface StartedWorker {
  placement: Placement;
  /** @default as its placement's `setup` says */
  hasTools?: boolean;
  stopped: Promise<void>;
  stop(): Promise<void>;
  /** Only a background worker has this. After the call, the worker stays until this run or batch has ended. */
  handOver?(id: string): Promise<void>;
}

/**
 * Made by `localWorker` in `longhaul/worker`, or by `backgroundWorker`. `meanwhile` is the client's own work, for the
 * time in which the worker only waits for its workflow thread.
 */
export type LocalWorker = (settings: Settings, meanwhile?: () => Promise<unknown>) => Promise<StartedWorker>;

export interface ConnectOptions extends Settings {
  /** Carries out every run that names no task queue. */
  worker?: LocalWorker;
  /** @internal A start that asks for more than the running work does is refused, and does not wait for its end. */
  neverWaits?: boolean;
}

/** What a client holds. The server and the worker are brought up on first use, so reading the store needs neither. */
export class Context implements Reader, Observer {
  /** Fires, with the reason, when the client is closed or its own worker stops. */
  readonly closed: AbortSignal;
  /** By id, the keys that `close` writes to mark this client's unfinished executions as having no worker. */
  readonly releases = new Map<string, string>();
  readonly #noted = new Set<string>();
  readonly #closing = new AbortController();
  readonly #served = new LRUCache<string, boolean>({
    max: 100,
    ttl: 1000,
    fetchMethod: async (taskQueue): Promise<boolean> =>
      isQueueServed((await this.temporal()).client, taskQueue),
  });
  readonly #connection: Pick<ClientConnection, 'get' | 'close'>;
  #worker: Promise<StartedWorker> | undefined;
  #ownQueue: string | undefined;
  /** When Temporal last failed to say whether something is running. */
  #unansweredAt = 0;

  private constructor(
    readonly config: Config,
    readonly store: Store,
    private readonly options: ConnectOptions,
    connection: Pick<ClientConnection, 'get' | 'close'> = new ClientConnection(config),
  ) {
    this.#connection = connection;
    this.closed = this.#closing.signal;
    // Every run that is being awaited listens.
    setMaxListeners(0, this.closed);
  }

  static async open(options: ConnectOptions): Promise<Context> {
    const config = readConfig(options);
    return new Context(config, await openStore(config.store), options);
  }

  /** For an activity that starts work beside its own, with its worker's store and client. It needs no closing. */
  static inWorker(
    store: Store,
    client: Client,
    { preview = false, workflowsUrl }: Placement,
    onNotice: Config['onNotice'],
  ): Context {
    const config = { ...readConfig({ env: {}, preview, onNotice }), usesEmbeddedServer: false };
    const server = { connection: {}, namespace: client.options.namespace, workflowsUrl };
    const connection = { get: () => Promise.resolve({ client, server }), close: () => Promise.resolve() };
    return new Context(config, store, {}, connection);
  }

  get hasWorker(): boolean {
    return this.options.worker !== undefined;
  }

  get neverWaits(): boolean {
    return this.options.neverWaits ?? false;
  }

  /** The standing queue that work goes to, or undefined for this client's own worker. */
  queueFor(taskQueue: string | undefined): string | undefined {
    return taskQueue ?? (this.hasWorker ? undefined : DEFAULT_TASK_QUEUE);
  }

  /** Says a message only once, however often a loop comes across its cause. */
  noteOnce(message: string, say = this.config.onNotice): void {
    if (!this.#noted.has(message)) say(message);
    this.#noted.add(message);
  }

  sayNotes(notes: Note[] = []): void {
    for (const note of notes) this.config.onNotice(describeNote(note));
  }

  owns({ taskQueue }: Execution): boolean {
    return taskQueue === this.#ownQueue;
  }

  async place(taskQueue: string | undefined): Promise<Placement> {
    this.closed.throwIfAborted();
    const standing = this.queueFor(taskQueue);
    // The worker goes first: a missing key should be reported before a server is installed.
    const placement = standing === undefined ? (await this.#ownWorker()).placement : { taskQueue: standing };
    const { workflowsUrl } = (await this.temporal()).server;
    return { ...placement, workflowsUrl, preview: await allowsPreviews(this.config) };
  }

  async ownWorkerHasTools(): Promise<boolean> {
    const { hasTools, placement } = await this.#ownWorker();
    return hasTools ?? (placement.setup?.toolsModule ?? placement.setup?.mcpConfig) !== undefined;
  }

  /** Tells a background worker of work that is about to begin on its queue. Says whether the client has one. */
  async handOver(id: string): Promise<boolean> {
    const worker = await this.#worker;
    await worker?.handOver?.(id);
    return worker?.handOver !== undefined;
  }

  temporal(): Promise<Temporal> {
    return this.#connection.get();
  }

  /** Whether a worker polls the queue. A thousand runs that wait on it share one look a second. */
  isServed(taskQueue: string): Promise<boolean> {
    return this.#served.forceFetch(taskQueue);
  }

  async clientIfUp(): Promise<Client | undefined> {
    const isDown = this.config.usesEmbeddedServer && !(await findServer(this.config.home));
    return isDown ? undefined : (await this.temporal()).client;
  }

  /**
   * For commands that only read. If Temporal does not answer, it gives `interrupted` and a warning instead of an error.
   */
  async liveStatus(log: Log): Promise<LiveStatus> {
    // A listing must not wait out a timeout for every run.
    if (!log.state.execution?.owner && Date.now() - this.#unansweredAt < RPC_TIMEOUT_MS) return 'interrupted';
    return liveStatus(this, log).catch((error: unknown) => {
      if (error instanceof StoreError || !(error instanceof LonghaulError || isRpcError(error))) throw error;
      this.#unansweredAt = Date.now();
      this.noteOnce(`Work on task queues is shown as interrupted, but may be running. ${messageOf(error)}`);
      return 'interrupted';
    });
  }

  async close(): Promise<void> {
    this.#closing.abort(
      new LonghaulError('The client is closed. An unfinished run resumes when it is started again.'),
    );
    await this.#worker?.then((worker) => worker.stop()).catch(() => undefined);
    await Promise.allSettled(
      [...this.releases.values()].map((key) => this.store.storage.create(key, Buffer.alloc(0))),
    );
    await this.#connection.close();
  }

  #ownWorker(): Promise<StartedWorker> {
    const start = async (): Promise<StartedWorker> => {
      const { home, store, env, preview, quiet, onNotice } = this.config;
      if (!this.options.worker) throw new Error('The client has no worker.');
      // `place` asks for the connection again, and reports a failure.
      const connect = (): Promise<unknown> => this.temporal().catch(() => undefined);
      const worker = await this.options.worker({ home, store, env, preview, quiet, onNotice }, connect);
      this.#ownQueue = worker.placement.taskQueue;
      const onStop = (cause?: unknown): void => {
        if (worker.handOver) {
          // Its work is interrupted, and the next start brings another.
          this.#worker = this.#ownQueue = undefined;
          return;
        }
        const why = cause === undefined ? '' : ` (${messageOf(cause)})`;
        this.#closing.abort(
          new LonghaulError(`The worker has stopped${why}. Start the run again to resume it.`, { cause }),
        );
      };
      worker.stopped.then(onStop, onStop);
      return worker;
    };
    return (this.#worker ??= start().catch((error: unknown) => {
      this.#worker = undefined;
      throw error;
    }));
  }
}
