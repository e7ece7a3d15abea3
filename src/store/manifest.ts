import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { StoreError } from '../core/errors.js';
import {
  type ManifestEntry,
  type ManifestPage,
  PAGE_SIZE,
  type RunReference,
  type ScheduleTemplate,
} from '../core/log/batch.js';
import type { LeftJob } from '../core/job/changes.js';
import type { Blobs } from './blobs.js';
import { withResearchId } from './older-formats.js';
import { folderOfLog } from './paths.js';
import type { Records } from './records.js';
import { damaged, type Storage } from './storage.js';
import { asComparer, type Uses } from './uses.js';
import type { Stamped } from '../core/log/executions.js';

/** A manifest that has not been written yet. */
export interface ManifestDraft {
  entries: ManifestEntry[];
  readAttachment: (sha256: string) => Promise<Buffer | undefined> | Buffer | undefined;
  /** The batch that it is compared with, and the jobs that only that one has. */
  since?: string | null;
  left?: LeftJob[];
}

/** The parts of a store that a manifest is kept in. */
interface Parts {
  storage: Storage;
  records: Records;
  blobs: Blobs;
  uses: Uses;
}

/** `prune` has taken a run between the plan of a batch and its manifest. Planning again helps. */
export class PrunedError extends StoreError {}

/** A manifest is named by its content. */
export function manifestNameOf(entries: ManifestEntry[], since?: string | null): string {
  const hash = createHash('sha256');
  if (since !== undefined) hash.update(JSON.stringify(since));
  for (const entry of entries) hash.update(JSON.stringify(entry));
  return hash.digest('hex').slice(0, 16);
}

/**
 * The jobs of one turn can lie on a hundred pages, which the next turn needs again. So a store's pages are kept for a
 * short while. A manifest is named by its content, so they cannot go out of date.
 */
const recentPages = new WeakMap<Parts, LRUCache<string, ManifestPage>>();
const RECENT_PAGES = {
  maxSize: 32e6,
  sizeCalculation: (page: ManifestPage): number => JSON.stringify(page).length,
  ttl: 60_000,
  ttlAutopurge: true,
};

/** The jobs of a batch or a schedule, in pages. */
export class Manifest {
  constructor(
    private readonly store: Parts,
    private readonly folder: string,
    private readonly name: string,
    /** That of the batch. A schedule has none. */
    private readonly toolsModule?: string,
  ) {}

  /**
   * Records the uses of other batches and blobs before the pages, so that `prune` never deletes what a page refers to.
   */
  async write({ entries, readAttachment, since, left = [] }: ManifestDraft): Promise<void> {
    const { blobs, uses, records } = this.store;
    for (const sha256 of new Set(
      entries.flatMap(({ job }) => job.attachments ?? []).map((file) => file.sha256),
    )) {
      const content = await readAttachment(sha256);
      if (content) await blobs.put(content, this.folder);
    }
    await this.#hold(entries.flatMap(earlierRunsOf));
    const baselines = entries.flatMap(({ baseline }) => baseline?.batch ?? []).concat(since ?? []);
    await uses.addAll(
      baselines.map((batch) => folderOfLog('batch', batch)),
      asComparer(this.folder),
    );
    if (left.length > 0) await this.store.storage.create(this.#leftKey, Buffer.from(JSON.stringify(left)));
    const order = orderOf(entries);
    if (order.some((index, turn) => index !== turn))
      await this.store.storage.create(this.#orderKey, Buffer.from(JSON.stringify(order)));
    for (let from = 0; from < entries.length; from += PAGE_SIZE)
      await records.write(
        this.#pageKey(from),
        { entries: entries.slice(from, from + PAGE_SIZE) },
        this.folder,
      );
  }

  /** The entries at positions `from` up to `to`, each with its position. */
  async *entries(from: number, to: number): AsyncGenerator<[ManifestEntry, number]> {
    for (let start = from - (from % PAGE_SIZE); start < to; start += PAGE_SIZE) {
      const { entries } = await this.store.records.read<ManifestPage>(this.#pageKey(start));
      for (const [offset, entry] of entries.entries()) {
        const index = start + offset;
        if (index >= from && index < to) yield [withResearchId(entry, this.toolsModule), index];
      }
    }
  }

  /** The entries whose turns to start are `from` up to `to`, each with its position. */
  async inTurn(from: number, to: number): Promise<[ManifestEntry, number][]> {
    const order = await this.#readList<number>(this.#orderKey);
    const positions = Array.from({ length: to - from }, (_, offset) => order[from + offset] ?? from + offset);
    const found: [ManifestEntry, number][] = [];
    for (const start of new Set(positions.map((index) => index - (index % PAGE_SIZE)))) {
      const key = this.#pageKey(start);
      const page = order.length > 0 ? this.#recentPage(key) : this.store.records.read<ManifestPage>(key);
      const { entries } = await page;
      for (const [turn, index] of positions.entries()) {
        const entry = entries[index - start];
        if (entry) found[turn] = [withResearchId(entry, this.toolsModule), index];
      }
    }
    return found;
  }

  /** Format 1 kept a copy of each attachment beside the manifest. */
  readonly readAttachment = async (sha256: string): Promise<Buffer> =>
    (await this.store.storage.read(`${this.folder}/attachments/${sha256}`)) ?? this.store.blobs.get(sha256);

  /** The whole manifest, to make another from. */
  async draft(jobs: number): Promise<ManifestDraft> {
    const entries: ManifestEntry[] = [];
    for await (const [entry] of this.entries(0, jobs)) entries.push(entry);
    return { entries, readAttachment: this.readAttachment, left: await this.left() };
  }

  left(): Promise<LeftJob[]> {
    return this.#readList(this.#leftKey);
  }

  /** Protects these runs from `prune`. Throws a `PrunedError` if it is too late for one of them. */
  async #hold(runs: RunReference[]): Promise<void> {
    const { uses, storage } = this.store;
    await uses.addAll(
      runs.map(({ batch }) => folderOfLog('batch', batch)),
      this.folder,
    );
    const pruning = runs.length > 0 ? await uses.beingPruned() : new Set();
    const isGone = async ({ id, batch }: RunReference): Promise<boolean> =>
      pruning.has(folderOfLog('batch', batch)) || (await storage.list(folderOfLog('run', id))).length === 0;
    const gone = runs[(await pMap(runs, isGone, { concurrency: 16 })).indexOf(true)];
    if (gone)
      throw new PrunedError(`${gone.batch} was pruned while its answers were being reused. Try again.`);
  }

  async #recentPage(key: string): Promise<ManifestPage> {
    const pages = recentPages.get(this.store) ?? new LRUCache(RECENT_PAGES);
    recentPages.set(this.store, pages);
    const page = pages.get(key) ?? (await this.store.records.read<ManifestPage>(key));
    pages.set(key, page);
    return page;
  }

  async #readList<T>(key: string): Promise<T[]> {
    const content = await this.store.storage.read(key);
    try {
      return content ? (JSON.parse(content.toString()) as T[]) : [];
    } catch {
      throw damaged(this.store.storage, key, 'not JSON');
    }
  }

  get #orderKey(): string {
    return `${this.folder}/jobs-${this.name}/order.json`;
  }

  get #leftKey(): string {
    return `${this.folder}/jobs-${this.name}/left.json`;
  }

  #pageKey(start: number): string {
    return `${this.folder}/jobs-${this.name}/${start / PAGE_SIZE}.json`;
  }
}

/** The runs of other batches that an entry shows. */
function earlierRunsOf({ run, reused, previous, showsPrevious }: ManifestEntry): RunReference[] {
  return [...(run && reused ? [run] : []), ...(previous && showsPrevious ? [previous] : [])];
}

/** The positions of the entries in the order in which they start: those with no answer, and then the oldest. */
function orderOf(entries: ManifestEntry[]): number[] {
  const times = entries.map(({ asOf, previous, isHalfDone }) => {
    const at = asOf ?? (previous?.isUnlike ? undefined : previous?.asOf);
    return at === undefined || isHalfDone ? 0 : Date.parse(at);
  });
  return [...entries.keys()].sort((a, b) => (times[a] ?? 0) - (times[b] ?? 0));
}

/** A schedule's template, or undefined if it is not in this store. */
export async function readTemplate(
  { storage, records }: Parts,
  folder: string,
): Promise<Stamped<ScheduleTemplate> | undefined> {
  const key = `${folder}/template.json`;
  const content = await storage.read(key);
  return content && records.decode<ScheduleTemplate>(key, content);
}
