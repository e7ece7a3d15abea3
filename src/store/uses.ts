import { createHash, randomUUID } from 'node:crypto';
import { folderOf, namesIn } from './paths.js';
import type { Storage } from './storage.js';

const AS_BASELINE = '/since';
const LISTS = 'use-lists';
const MOST_SINGLE_USES = 4;
/** The mark of a prune that was killed must not hide its batch for ever. */
const PRUNE_MARK_MS = 3_600_000;

/** The name under which a batch uses another one only as a baseline. `prune` treats such a use as weaker. */
export function asComparer(folder: string): string {
  return folder + AS_BASELINE;
}

/** The reverse of `asComparer`. Undefined for any other user. */
export function comparerIn(user: string): string | undefined {
  return user.split('/').length === 3 && user.endsWith(AS_BASELINE)
    ? user.slice(0, -AS_BASELINE.length)
    : undefined;
}

/**
 * An index of which runs, batches and schedules (the users) need which folders of the store. A use is written before
 * the record that refers to the folder. So `prune` can tell what is needed without reading logs, which may be damaged
 * or half written.
 */
export class Uses {
  /** A list is named by its content, so it never changes. */
  readonly #lists = new Map<string, Set<string>>();

  constructor(private readonly storage: Storage) {}

  async add(needed: string, user: string): Promise<void> {
    await this.storage.create(`${folderOf(folderOf('uses', needed), user)}/since`, Buffer.alloc(0));
  }

  /**
   * A batch can reuse rows from a hundred nights, and each write waits for the disk. So many uses are written as one
   * list.
   */
  async addAll(needed: string[], user: string): Promise<void> {
    const distinct = [...new Set(needed)];
    if (distinct.length <= MOST_SINGLE_USES) {
      await Promise.all(distinct.map((each) => this.add(each, user)));
      return;
    }
    const content = JSON.stringify(distinct);
    const name = `${user} ${createHash('sha256').update(content).digest('hex').slice(0, 16)}`;
    await this.storage.create(`${folderOf(LISTS, name)}/needed.json`, Buffer.from(content));
  }

  async usersOf(needed: string): Promise<string[]> {
    const users = new Set(await namesIn(this.storage, folderOf('uses', needed)));
    // Lists name only batches.
    if (needed.startsWith('batches/'))
      for (const name of await namesIn(this.storage, LISTS))
        if (await this.#isOnList(name, needed)) users.add(userOfList(name));
    return [...users];
  }

  /** A list that cannot be read may name anything, so it keeps everything until its own batch is pruned. */
  async #isOnList(name: string, needed: string): Promise<boolean> {
    const known = this.#lists.get(name);
    if (known) return known.has(needed);
    const content = await this.storage.read(`${folderOf(LISTS, name)}/needed.json`);
    if (!content) return false;
    try {
      const list = new Set(JSON.parse(content.toString()) as string[]);
      this.#lists.set(name, list);
      return list.has(needed);
    } catch {
      return true;
    }
  }

  /**
   * Marks a folder while `remove` checks its users once more and deletes it. A new user adds its use first and reads
   * the marks afterwards, so at least one of the two sees the other.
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
    for (const name of await namesIn(this.storage, LISTS))
      if (isGone(userOfList(name))) await this.storage.remove(folderOf(LISTS, name));
    const unneeded: string[] = [];
    for (const needed of await namesIn(this.storage, 'uses')) {
      const users = await namesIn(this.storage, folderOf('uses', needed));
      for (const user of users.filter(isGone))
        await this.storage.remove(folderOf(folderOf('uses', needed), user));
      if (users.length > 0 && users.every(isGone)) unneeded.push(needed);
    }
    return unneeded;
  }
}

function userOfList(name: string): string {
  return name.slice(0, name.lastIndexOf(' '));
}
