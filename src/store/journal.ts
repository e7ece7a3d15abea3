import pLimit from 'p-limit';
import { DamageError, messageOf } from '../core/errors.js';
import type { Stamped } from '../core/log/executions.js';
import type { StoredRecord } from '../core/log/format.js';
import { folderOfLog } from './paths.js';
import type { Records } from './records.js';
import { damaged } from './storage.js';

const ENTRY = /^\d{6,}\.json$/;
const PARALLEL_READS = 16;

export interface Fold<R> {
  apply(record: Stamped<R>): void;
  /** A state that can do without a damaged record has this method. For any other, damage is an error. */
  skip?(damage: DamageError): void;
}

interface Hooks<R> {
  /** Loads whatever a record refers to, before it is folded. */
  resolve?(record: Stamped<R>): Promise<void> | undefined;
  /** Runs before a record is written. `at` is the time that it will have. */
  beforeWrite?(record: R, at: string): Promise<void>;
}

/**
 * A write-once, numbered log. A writer claims the next number by create-if-absent, so a record is only ever
 * written by someone who has seen all that came before it. Every guarantee against racing workers rests on that.
 */
export class Journal<R extends StoredRecord, State extends Fold<R>> {
  /** The size of the records folded so far. */
  bytes = 0;
  /** How many records have been folded. */
  length = 0;
  readonly #inTurn = pLimit(1);

  constructor(
    private readonly records: Records,
    readonly folder: string,
    readonly state: State,
    private readonly hooks: Hooks<R> = {},
  ) {}

  /** Folds in what others have written since the last look. */
  sync(): Promise<this> {
    return this.#inTurn(async () => {
      await this.#catchUp();
      return this;
    });
  }

  /** Folds a new journal's first records, and so gives the state as it once was. */
  async upTo(length: number): Promise<this> {
    await this.#load(length);
    return this;
  }

  /**
   * Appends the record that `propose` makes of the state, and says whether there was one. If another writer
   * gets in first, `propose` is asked again with that writer's records folded in.
   */
  append(propose: (state: State) => R | undefined): Promise<boolean> {
    return this.#inTurn(async () => {
      for (let record = propose(this.state); record; record = propose(this.state)) {
        const key = this.#key(this.length + 1);
        const at = new Date().toISOString();
        await this.hooks.beforeWrite?.(record, at);
        const { content, decoded } = await this.records.encode(record, this.#userOfBlobs(record), at);
        if (await this.records.storage.create(key, content)) {
          await this.#fold(key, content, decoded as Stamped<R> | undefined);
          return true;
        }
        await this.#catchUp();
      }
      return false;
    });
  }

  /** The newest record, without reading the others. */
  async peek(): Promise<Stamped<R> | undefined> {
    const names = await this.#names();
    const hole = names.findIndex((name, index) => Number.parseInt(name, 10) !== index + 1);
    if (hole >= 0) throw damaged(this.records.storage, this.#key(hole + 1), 'missing');
    return names.length === 0 ? undefined : this.records.read<R>(this.#key(names.length));
  }

  /** For a log whose state does not depend on its records: passes over them, ready for `newestFirst` and `append`. */
  async skipToEnd(): Promise<this> {
    this.length = await this.#lastNumber();
    return this;
  }

  /** The records up to `length`, each read only when it is asked for. A damaged one is given as its error. */
  async *newestFirst(): AsyncGenerator<Stamped<R> | DamageError> {
    for (let number = this.length; number > 0; number -= 1) {
      yield await this.records.read<R>(this.#key(number)).catch((error: unknown) => {
        if (error instanceof DamageError) return error;
        throw error;
      });
    }
  }

  /** Whether anything has been written, readable or not. */
  async exists(): Promise<boolean> {
    return (await this.#names()).length > 0;
  }

  async #catchUp(): Promise<void> {
    if (this.length === 0) return this.#load(await this.#lastNumber());
    for (;;) {
      const key = this.#key(this.length + 1);
      const content = await this.records.storage.read(key);
      if (!content) return;
      await this.#fold(key, content);
    }
  }

  async #load(length: number): Promise<void> {
    while (this.length < length) {
      const count = Math.min(PARALLEL_READS, length - this.length);
      const keys = Array.from({ length: count }, (_, offset) => this.#key(this.length + offset + 1));
      const contents = await Promise.all(keys.map((key) => this.records.storage.read(key)));
      for (const [offset, key] of keys.entries()) await this.#fold(key, contents[offset]);
    }
  }

  async #fold(key: string, content: Buffer | undefined, decoded?: Stamped<R>): Promise<void> {
    try {
      await this.#apply(key, decoded ?? (await this.records.decode<R>(key, content)));
    } catch (error) {
      if (!(error instanceof DamageError) || !this.state.skip) throw error;
      this.state.skip(error);
    }
    this.length += 1;
    this.bytes += content?.length ?? 0;
  }

  async #apply(key: string, record: Stamped<R>): Promise<void> {
    await this.hooks.resolve?.(record);
    try {
      this.state.apply(record);
    } catch (error) {
      throw damaged(this.records.storage, key, `not what belongs there (${messageOf(error)})`);
    }
  }

  /**
   * Who keeps a job record's blobs from being pruned. For a batch's job that is the batch, which saves a write for each
   * run.
   */
  #userOfBlobs(record: StoredRecord): string | undefined {
    if (!('type' in record) || record.type !== 'job') return undefined;
    return record.batch === undefined ? this.folder : folderOfLog('batch', record.batch);
  }

  async #lastNumber(): Promise<number> {
    return Number.parseInt((await this.#names()).at(-1) ?? '0', 10);
  }

  async #names(): Promise<string[]> {
    return (await this.records.storage.list(this.folder)).filter((name) => ENTRY.test(name));
  }

  #key(number: number): string {
    return `${this.folder}/${String(number).padStart(6, '0')}.json`;
  }
}
