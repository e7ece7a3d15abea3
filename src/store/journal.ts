import pLimit from 'p-limit';
import { StoreError } from '../core/errors.js';
import { FORMAT_VERSION, type Stamped } from '../core/executions.js';
import type { Storage } from './storage.js';

const ENTRY = /^\d{6,}\.json$/;
const PARALLEL_READS = 16;

export interface Fold<R> {
  apply(record: Stamped<R>): void;
}

/**
 * A write-once, numbered log. A writer claims the next number by create-if-absent, so a record is only ever
 * written by someone who has seen all that came before it. Every guarantee against racing workers rests on that.
 */
export class Journal<R extends { type: string }, State extends Fold<R>> {
  /** The size of the records folded so far. */
  bytes = 0;
  /** How many records have been folded. */
  length = 0;
  readonly #inTurn = pLimit(1);

  constructor(
    private readonly storage: Storage,
    readonly folder: string,
    readonly state: State,
  ) {}

  /** Folds in what others have written since the last look. */
  sync(): Promise<this> {
    return this.#inTurn(async () => {
      await this.#catchUp();
      return this;
    });
  }

  /**
   * Appends the record that `propose` makes of the state, and says whether there was one. If another writer
   * gets in first, `propose` is asked again with that writer's records folded in.
   */
  append(propose: (state: State) => R | undefined): Promise<boolean> {
    return this.#inTurn(async () => {
      for (let record = propose(this.state); record; record = propose(this.state)) {
        const key = this.#key(this.length + 1);
        const content = encodeRecord(record);
        if (await this.storage.create(key, content)) {
          this.#fold(key, content);
          return true;
        }
        await this.#catchUp();
      }
      return false;
    });
  }

  /** The newest record, without reading the others. */
  async peek(): Promise<Stamped<R> | undefined> {
    const name = (await this.#names()).at(-1);
    return name === undefined ? undefined : readRecord<R>(this.storage, `${this.folder}/${name}`);
  }

  async #catchUp(): Promise<void> {
    if (this.length === 0) return this.#load();
    for (;;) {
      const key = this.#key(this.length + 1);
      const content = await this.storage.read(key);
      if (!content) return;
      this.#fold(key, content);
    }
  }

  async #load(): Promise<void> {
    const length = Number.parseInt((await this.#names()).at(-1) ?? '0', 10);
    while (this.length < length) {
      const count = Math.min(PARALLEL_READS, length - this.length);
      const keys = Array.from({ length: count }, (_, offset) => this.#key(this.length + offset + 1));
      const contents = await Promise.all(keys.map((key) => this.storage.read(key)));
      keys.forEach((key, offset) => this.#fold(key, contents[offset]));
    }
  }

  #fold(key: string, content: Buffer | undefined): void {
    if (!content) throw damaged(this.storage, key, 'missing');
    this.state.apply(decodeRecord<R>(this.storage, key, content));
    this.length += 1;
    this.bytes += content.length;
  }

  async #names(): Promise<string[]> {
    return (await this.storage.list(this.folder)).filter((name) => ENTRY.test(name));
  }

  #key(number: number): string {
    return `${this.folder}/${String(number).padStart(6, '0')}.json`;
  }
}

export function encodeRecord(record: object): Buffer {
  return Buffer.from(`${JSON.stringify({ v: FORMAT_VERSION, at: new Date().toISOString(), ...record })}\n`);
}

export async function readRecord<R>(storage: Storage, key: string): Promise<Stamped<R> | undefined> {
  const content = await storage.read(key);
  return content && decodeRecord<R>(storage, key, content);
}

function decodeRecord<R>(storage: Storage, key: string, content: Buffer): Stamped<R> {
  let record: Stamped<R> | null;
  try {
    record = JSON.parse(content.toString()) as Stamped<R> | null;
  } catch {
    throw damaged(storage, key, 'not JSON');
  }
  if (typeof record?.v !== 'number') throw damaged(storage, key, 'not a record');
  if (record.v > FORMAT_VERSION) {
    throw new StoreError(
      `${storage.location}/${key} has format version ${record.v}, and this Longhaul reads up to ${FORMAT_VERSION}. Upgrade Longhaul to open it.`,
    );
  }
  return record;
}

function damaged(storage: Storage, key: string, problem: string): StoreError {
  return new StoreError(
    `The store is damaged: ${storage.location}/${key} is ${problem}. Restore it from a backup.`,
  );
}
