import { createHash } from 'node:crypto';
import {
  type ManifestEntry,
  type ManifestPage,
  PAGE_SIZE,
  type ScheduleTemplate,
} from '../core/log/batch.js';
import type { LeftJob } from '../core/job/changes.js';
import type { Blobs } from './blobs.js';
import { folderOf } from './paths.js';
import type { Records } from './records.js';
import type { Storage } from './storage.js';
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

/** A manifest is named by its content. */
export function manifestNameOf(entries: ManifestEntry[], since?: string | null): string {
  const hash = createHash('sha256');
  if (since !== undefined) hash.update(JSON.stringify(since));
  for (const entry of entries) hash.update(JSON.stringify(entry));
  return hash.digest('hex').slice(0, 16);
}

/** The jobs of a batch or a schedule, in pages. */
export class Manifest {
  constructor(
    private readonly store: Parts,
    private readonly folder: string,
    private readonly name: string,
  ) {}

  /** Notes what the entries refer to first, so that `prune` never sees a reference without its use. */
  async write({ entries, readAttachment, since, left = [] }: ManifestDraft): Promise<void> {
    const { blobs, uses, records } = this.store;
    for (const sha256 of new Set(
      entries.flatMap(({ job }) => job.attachments ?? []).map((file) => file.sha256),
    )) {
      const content = await readAttachment(sha256);
      if (content) await blobs.put(content, this.folder);
    }
    for (const batch of new Set(entries.flatMap(({ run, reused }) => (run && reused ? run.batch : []))))
      await uses.add(folderOf('batches', batch), this.folder);
    const baselines = entries.flatMap(({ baseline }) => baseline?.batch ?? []);
    for (const batch of new Set(baselines.concat(since ?? [])))
      await uses.add(folderOf('batches', batch), asComparer(this.folder));
    if (left.length > 0) await this.store.storage.create(this.#leftKey, Buffer.from(JSON.stringify(left)));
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
        if (start + offset >= from && start + offset < to) yield [entry, start + offset];
      }
    }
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

  async left(): Promise<LeftJob[]> {
    const content = await this.store.storage.read(this.#leftKey);
    return content ? (JSON.parse(content.toString()) as LeftJob[]) : [];
  }

  get #leftKey(): string {
    return `${this.folder}/jobs-${this.name}/left.json`;
  }

  #pageKey(start: number): string {
    return `${this.folder}/jobs-${this.name}/${start / PAGE_SIZE}.json`;
  }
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
