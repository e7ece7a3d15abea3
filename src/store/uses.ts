import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { folderOf, namesIn } from './paths.js';
import type { Storage } from './storage.js';

const AS_BASELINE = '/since';
/** The mark of a prune that was killed must not hide its batch for ever. */
const PRUNE_MARK_MS = 3_600_000;

/** The user that stands for a batch where it needs another only as a baseline. */
export function asComparer(folder: string): string {
  return folder + AS_BASELINE;
}

/** The folder of such a user. Undefined for any other. */
export function comparerIn(user: string): string | undefined {
  return user.split('/').length === 3 && user.endsWith(AS_BASELINE)
    ? user.slice(0, -AS_BASELINE.length)
    : undefined;
}

/**
 * Who needs what: the reverse of the references in logs and manifests, by folder. A use is noted before the record
 * that makes it, so `prune` can tell what is needed without reading logs, which may be damaged or half written.
 */
export class Uses {
  constructor(private readonly storage: Storage) {}

  async add(needed: string, user: string): Promise<void> {
    await this.storage.create(`${folderOf(folderOf('uses', needed), user)}/since`, Buffer.alloc(0));
  }

  /** A table's rows can come from a hundred nights, and each write waits for the disk. */
  async addAll(needed: string[], user: string): Promise<void> {
    await pMap(new Set(needed), (each) => this.add(each, user), { concurrency: 64 });
  }

  usersOf(needed: string): Promise<string[]> {
    return namesIn(this.storage, folderOf('uses', needed));
  }

  /**
   * Marks a folder while `remove` looks at its users once more, and deletes it. Whoever adds a use looks at the marks
   * afterwards, so at least one of the two sees the other.
   */
  async whilePruning<T>(folder: string, remove: () => Promise<T>): Promise<T> {
    const mark = folderOf('pruning', `${Date.now()} ${randomUUID().slice(0, 8)} ${folder}`);
    await this.storage.create(`${mark}/mark`, Buffer.alloc(0));
    return remove().finally(() => this.storage.remove(mark));
  }

  async beingPruned(): Promise<Set<string>> {
    const marks = (await namesIn(this.storage, 'pruning')).map((name) => name.split(' '));
    return new Set(
      marks.flatMap(([at, , folder]) => (Date.now() - Number(at) < PRUNE_MARK_MS ? (folder ?? []) : [])),
    );
  }

  /** Forgets the users that are gone, and returns what only they needed. */
  async drop(isGone: (user: string) => boolean): Promise<string[]> {
    const unneeded: string[] = [];
    for (const needed of await namesIn(this.storage, 'uses')) {
      const users = await this.usersOf(needed);
      for (const user of users.filter(isGone))
        await this.storage.remove(folderOf(folderOf('uses', needed), user));
      if (users.length > 0 && users.every(isGone)) unneeded.push(needed);
    }
    return unneeded;
  }
}
