import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { damaged, type Storage } from './storage.js';
import type { Uses } from './uses.js';

/** Attachments and other large inputs, stored once under their SHA-256 however many runs have them. */
export class Blobs {
  readonly #cache = new LRUCache<string, Buffer>({
    maxSize: 64e6,
    sizeCalculation: ({ length }) => length + 1,
  });

  constructor(
    private readonly storage: Storage,
    private readonly uses: Uses,
  ) {}

  /** Stores the content and returns its hash. `user` is the folder of the run or batch that needs it. */
  async put(content: Buffer, user: string): Promise<string> {
    const sha256 = nameOf(content);
    await this.uses.add(`blobs/${sha256}`, user);
    const stored = await this.storage.read(keyOf(sha256));
    // We have the right bytes here, so a damaged copy is replaced. That mends the other runs that use it, too.
    if (stored && !stored.equals(content)) await this.storage.remove(`blobs/${sha256}`);
    if (!stored?.equals(content)) await this.storage.create(keyOf(sha256), content);
    return sha256;
  }

  async get(sha256: string): Promise<Buffer> {
    const cached = this.#cache.get(sha256);
    if (cached) return cached;
    const content = await this.storage.read(keyOf(sha256));
    if (!content || nameOf(content) !== sha256)
      throw damaged(this.storage, keyOf(sha256), content ? 'altered' : 'missing');
    this.#cache.set(sha256, content);
    return content;
  }

  /** Deletes the blobs whose users have all been removed. */
  async release(isGone: (user: string) => boolean): Promise<void> {
    for (const folder of (await this.uses.drop(isGone)).filter((needed) => needed.startsWith('blobs/'))) {
      const content = await this.storage.read(`${folder}/content`);
      await this.storage.remove(folder);
      // A run that began meanwhile found the content there, and did not write it.
      if (content && (await this.uses.usersOf(folder)).length > 0)
        await this.storage.create(`${folder}/content`, content);
    }
  }
}

function keyOf(sha256: string): string {
  return `blobs/${sha256}/content`;
}

function nameOf(content: Buffer): string {
  return createHash('sha256').update(content).digest('hex');
}
