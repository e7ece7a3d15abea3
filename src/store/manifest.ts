import { createHash } from 'node:crypto';
import { type ManifestEntry, PAGE_SIZE } from '../core/batch.js';
import { StoreError } from '../core/errors.js';
import { encodeRecord, readRecord } from './journal.js';
import type { Storage } from './storage.js';

/** The jobs of a batch or a schedule, in pages, with their attachments. It is named by its content. */
export class Manifest {
  constructor(
    private readonly storage: Storage,
    private readonly folder: string,
    readonly name: string,
  ) {}

  static async write(
    storage: Storage,
    folder: string,
    entries: ManifestEntry[],
    attachments: Map<string, Buffer>,
  ): Promise<Manifest> {
    const hash = createHash('sha256');
    for (const entry of entries) hash.update(JSON.stringify(entry));
    const manifest = new Manifest(storage, folder, hash.digest('hex').slice(0, 16));
    for (const [sha256, content] of attachments)
      await storage.create(`${folder}/attachments/${sha256}`, content);
    for (let from = 0; from < entries.length; from += PAGE_SIZE) {
      await storage.create(
        manifest.#pageKey(from),
        encodeRecord({ entries: entries.slice(from, from + PAGE_SIZE) }),
      );
    }
    return manifest;
  }

  /** The entries at positions `from` up to `to`. */
  async *entries(from: number, to: number): AsyncGenerator<ManifestEntry & { index: number }> {
    for (let start = from - (from % PAGE_SIZE); start < to; start += PAGE_SIZE) {
      const key = this.#pageKey(start);
      const page = await readRecord<{ entries: ManifestEntry[] }>(this.storage, key);
      if (!page) throw new StoreError(`The store is damaged: ${this.storage.location}/${key} is missing.`);
      for (const [offset, entry] of page.entries.entries()) {
        const index = start + offset;
        if (index >= from && index < to) yield { ...entry, index };
      }
    }
  }

  readAttachment(sha256: string): Promise<Buffer | undefined> {
    return this.storage.read(`${this.folder}/attachments/${sha256}`);
  }

  /** Each night's batch gets a copy, so that it outlives any change to its schedule. */
  async copyTo(folder: string): Promise<void> {
    for (const part of ['attachments', `jobs-${this.name}`]) {
      for (const name of await this.storage.list(`${this.folder}/${part}`)) {
        const content = await this.storage.read(`${this.folder}/${part}/${name}`);
        if (content) await this.storage.create(`${folder}/${part}/${name}`, content);
      }
    }
  }

  #pageKey(start: number): string {
    return `${this.folder}/jobs-${this.name}/${start / PAGE_SIZE}.json`;
  }
}
