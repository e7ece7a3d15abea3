/** A client's connection to Temporal. It is made on first use, and again if the embedded server moves. */
import type { Client } from '@temporalio/client';
import type { Config } from '../../config.js';
import { connectTo, hasMoved, locateServer, type Server } from './server.js';

export interface Temporal {
  client: Client;
  server: Server;
}

export class ClientConnection {
  #current: Promise<Temporal> | undefined;
  /** These may still have calls in flight, so they are closed with the current one. */
  readonly #replaced: Promise<Temporal>[] = [];

  constructor(private readonly config: Config) {}

  async get(): Promise<Temporal> {
    const known = this.#connected();
    const temporal = await known;
    if (!(await hasMoved(this.config, temporal.server))) return temporal;
    if (this.#current === known) {
      this.#replaced.push(known);
      this.#current = undefined;
    }
    return this.#connected();
  }

  async close(): Promise<void> {
    const all = [...this.#replaced, this.#current];
    await Promise.allSettled(all.map(async (each) => (await each)?.client.connection.close()));
  }

  #connected(): Promise<Temporal> {
    return (this.#current ??= clientFor(this.config).catch((error: unknown) => {
      this.#current = undefined;
      throw error;
    }));
  }
}

async function clientFor(config: Config): Promise<Temporal> {
  const [{ Client, Connection }, server] = await Promise.all([
    import('@temporalio/client'),
    locateServer(config),
  ]);
  const connection = await connectTo(server, (options) =>
    Connection.lazy({ ...options, connectTimeout: '5 seconds' }),
  );
  return { client: new Client({ connection, namespace: server.namespace }), server };
}
