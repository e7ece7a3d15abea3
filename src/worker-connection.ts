/**
 * A worker's connection to Temporal. At night only workers are running, so they also restart the embedded server and
 * restore the schedules.
 */
import { setTimeout as delay } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { NativeConnection, type Worker } from '@temporalio/worker';
import type { Config } from './config.js';
import { messageOf } from './core/errors.js';
import { keepSchedules } from './lifecycle/schedules/sync.js';
import { connectTo, hasMoved, locateServer, type Server } from './lifecycle/temporal/server.js';
import { scheduleHost } from './lifecycle/schedules/temporal-copy.js';
import { reviveServer } from './local/server.js';
import { openStore } from './store/store.js';

const LOOK_EVERY_MS = 2000;
const SCHEDULES_EVERY_MS = 30_000;
const WAIT_AFTER_FAILURE_MS = 10_000;

const openNative = (options: Server['connection']): Promise<NativeConnection> =>
  NativeConnection.connect(options);

export class WorkerConnection {
  readonly #closing = new AbortController();

  private constructor(
    private readonly config: Config,
    public server: Server,
    public native: NativeConnection,
  ) {}

  static async open(config: Config): Promise<WorkerConnection> {
    const server = await locateServer(config);
    return new WorkerConnection(config, server, await connectTo(server, openNative));
  }

  /** Until `close`, starts the embedded server whenever it has died, and takes the worker to where it comes back. */
  async keepServerUp(worker: Worker): Promise<void> {
    const { home, temporalCliPath: cliPath, usesEmbeddedServer } = this.config;
    if (!usesEmbeddedServer) return;
    await this.#repeat(LOOK_EVERY_MS, async (onNotice) => {
      await reviveServer({ home, cliPath, onNotice });
      if (await hasMoved(this.config, this.server)) await this.#move(worker);
    });
  }

  /** Puts back the queue's schedules if Temporal has lost them: once before it resolves, and then until `close`. */
  async keepSchedules(taskQueue: string): Promise<void> {
    const store = await openStore(this.config.store);
    await this.#repeat(SCHEDULES_EVERY_MS, async () => {
      const client = new Client({ connection: this.native, namespace: this.server.namespace });
      await keepSchedules(await scheduleHost(this.config, store, client), taskQueue);
    });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.native.close();
  }

  /** Runs the task now, and then again and again until `close`. A message that repeats is said only once. */
  async #repeat(
    everyMs: number,
    task: (onNotice: (message: string) => void) => Promise<void>,
  ): Promise<void> {
    const { signal } = this.#closing;
    const told = new Set<string>();
    const onNotice = (message: string): void => {
      if (!told.has(message) && !signal.aborted) this.config.onNotice(message);
      told.add(message);
    };
    const turn = async (): Promise<void> => {
      let waitMs = everyMs;
      try {
        await task(onNotice);
        told.clear();
      } catch (error) {
        onNotice(`${messageOf(error)} The worker keeps trying.`);
        waitMs = WAIT_AFTER_FAILURE_MS;
      }
      void delay(waitMs, undefined, { signal, ref: false }).then(
        () => void turn(),
        () => undefined,
      );
    };
    await turn();
  }

  async #move(worker: Worker): Promise<void> {
    const server = await locateServer(this.config);
    const next = await connectTo(server, openNative);
    if (this.#closing.signal.aborted) return next.close();
    const previous = this.native;
    worker.connection = next;
    [this.server, this.native] = [server, next];
    this.config.onNotice(`The embedded Temporal server is now at ${server.connection.address ?? ''}.`);
    await previous.close();
  }
}
