/**
 * What a batch showed of each completed job when it ended, so that `show` need not read the job's whole log.
 *
 * This is only an index. An outline is used only if nothing that it was made from has changed. Otherwise the job is
 * read from its log. So the pages need no format version, and a page that cannot be read is ignored.
 */
import { createRequire } from 'node:module';
import { gunzipSync, gzipSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import type { Change } from '../core/job/changes.js';
import type { Cell } from '../core/job/columns.js';
import type { NextStep } from '../core/job/next-step.js';
import { type ManifestJob, PAGE_SIZE } from '../core/log/batch.js';
import { isMapping } from '../core/mapping.js';
import type { Storage } from './storage.js';
import type { BatchLog } from './store.js';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

/** Only a job that has completed, and has no task left, has one. */
export interface Outline {
  cells?: Record<string, Cell>;
  change?: Change;
  repair?: Extract<NextStep, { action: 'resume' | 'repair' }>;
  /** Its part of the batch's digest, which is for `render/` to make and to read. */
  digest: unknown;
}

/** By the job's position. */
type Page = Record<number, { basis: string; outline: Outline } | undefined>;

export class Outlines {
  readonly #folder: string;
  /** Jobs are read in order, a few at a time. */
  readonly #pages = new LRUCache<string, Promise<Page>>({ max: 2 });
  #draft: { key: string; page: Page } | undefined;

  constructor(
    private readonly storage: Storage,
    private readonly log: BatchLog,
  ) {
    this.#folder = `${log.folder}/outlines`;
  }

  /** `endedAt` is the time of the run's last record. */
  async find(entry: ManifestJob, endedAt: string): Promise<Outline | undefined> {
    const key = this.#keyOf(entry);
    const page = this.#pages.get(key) ?? this.#read(key);
    this.#pages.set(key, page);
    const stored = (await page)[entry.index];
    const isCurrent = stored?.basis === this.#basisOf(entry, endedAt);
    return isCurrent && isOutline(stored.outline) ? stored.outline : undefined;
  }

  clear(): Promise<void> {
    return this.storage.remove(this.#folder);
  }

  /** Add jobs in their order, and `flush` after the last. */
  async add(entry: ManifestJob, endedAt: string, outline: Outline): Promise<void> {
    const key = this.#keyOf(entry);
    if (this.#draft?.key !== key) await this.flush();
    this.#draft ??= { key, page: {} };
    this.#draft.page[entry.index] = { basis: this.#basisOf(entry, endedAt), outline };
  }

  /** Pages are compressed, because each night of a table has all of its cells again. */
  async flush(): Promise<void> {
    if (this.#draft) await this.storage.create(this.#draft.key, gzipSync(JSON.stringify(this.#draft.page)));
    this.#draft = undefined;
  }

  async #read(key: string): Promise<Page> {
    try {
      const content = await this.storage.read(key);
      const page: unknown = content && JSON.parse(gunzipSync(content).toString());
      return isMapping(page) ? (page as Page) : {};
    } catch {
      return {};
    }
  }

  /**
   * All that an outline depends on. The execution decides the batch's columns and terms, and the release how a job is
   * shown.
   */
  #basisOf({ corrections }: ManifestJob, endedAt: string): string {
    return JSON.stringify([version, this.log.state.execution?.token, endedAt, corrections]);
  }

  #keyOf({ index }: ManifestJob): string {
    return `${this.#folder}/${Math.floor(index / PAGE_SIZE)}.json.gz`;
  }
}

/** Builds between two releases share a version, and may not share a shape. */
function isOutline(value: unknown): value is Outline {
  if (!isMapping(value)) return false;
  const { cells = {}, change = {}, repair = {}, digest } = value;
  const isCell = (cell: unknown): boolean => isMapping(cell) && Array.isArray(cell.evidence);
  return [change, repair, digest].every(isMapping) && isMapping(cells) && Object.values(cells).every(isCell);
}
