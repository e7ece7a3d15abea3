import { AsyncLocalStorage } from 'node:async_hooks';
import { LRUCache } from 'lru-cache';
import type { Storage } from './storage.js';

const RECORD_OF_RUN = /^runs\/[^/]+\/\d+\.json$/;
/** Roughly the memory that a cache entry needs beside its content. */
const ENTRY_BYTES = 1000;

/**
 * The records of runs that a worker has just written, so that a job and its side runs read each other from memory.
 *
 * A record never changes, but a run can be pruned and its id used again. So a record is given back only to the
 * execution that wrote it, which a batch shares with its jobs, and a job with its side runs.
 */
export class RecentWrites {
  readonly #execution = new AsyncLocalStorage<string>();
  readonly #records = new LRUCache<string, Buffer>({
    maxSize: 16e6,
    maxEntrySize: 2e6,
    sizeCalculation: ({ length }) => length + ENTRY_BYTES,
  });

  /** Does the work on behalf of the execution with this token. */
  during<T>(token: string, work: () => T): T {
    return this.#execution.run(token, work);
  }

  around(storage: Storage): Storage {
    return {
      location: storage.location,
      create: async (key, content) => {
        const isWritten = await storage.create(key, content);
        const name = this.#nameOf(key);
        if (name !== undefined) this.#records.set(name, isWritten ? content : undefined);
        return isWritten;
      },
      read: async (key) => this.#records.get(this.#nameOf(key) ?? '') ?? storage.read(key),
      list: (folder) => storage.list(folder),
      remove: (folder) => storage.remove(folder),
    };
  }

  #nameOf(key: string): string | undefined {
    const token = this.#execution.getStore();
    return token !== undefined && RECORD_OF_RUN.test(key) ? `${token} ${key}` : undefined;
  }
}
