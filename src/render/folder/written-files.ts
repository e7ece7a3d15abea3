/** The list, kept in an output folder, of the bytes that Longhaul wrote there. */
import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { appendFile, open } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { answerFiles, distinctFileNames } from './file-names.js';
import { writeWhole } from './whole-file.js';

const LIST_NAME = '.longhaul.jsonl';

/** A folder can come from anyone, so a name in its list must not lead out of it. */
const insideFolder = z
  .string()
  .refine((name) => name.split(/[/\\]/).every((part) => !/^\.{0,2}$/.test(part)));

const writtenFile = z.object({
  /** Relative to the folder, with forward slashes. */
  name: insideFolder,
  /** Null for a file of 0.1.0 or 0.2.0, which may have been edited since. */
  sha256: z.string().nullable(),
  /** The batch whose results it shows. */
  batch: z.string().optional(),
  /** It is a sheet with cells that a person can correct. */
  hasCells: z.boolean().optional(),
});

export type WrittenFile = z.infer<typeof writtenFile>;

const resultLine = z.object({
  key: z.string(),
  id: z.string(),
  status: z.string(),
  costUsd: z.number(),
  reused: z.boolean().optional(),
  cells: z.unknown().optional(),
  change: z.unknown().optional(),
});

export class WrittenFiles {
  /** A name has several entries when a writer was killed, and may or may not have replaced the file. */
  readonly #byName = new Map<string, WrittenFile[]>();
  #isStored: boolean;

  private constructor(private readonly path: string) {
    this.#isStored = existsSync(path);
  }

  static async read(folder: string): Promise<WrittenFiles> {
    const list = new WrittenFiles(join(folder, LIST_NAME));
    const files = list.#isStored ? await linesOf(list.path, writtenFile) : await olderFilesIn(folder);
    for (const file of files) list.#remember(file);
    return list;
  }

  /** The newest entry for each name. */
  get all(): WrittenFile[] {
    return [...this.#byName.values()].flatMap((entries) => entries.slice(-1));
  }

  newest(name: string): WrittenFile | undefined {
    return this.#byName.get(name)?.at(-1);
  }

  has(name: string, sha256: string): boolean {
    return this.#byName.get(name)?.some((file) => file.sha256 === sha256) ?? false;
  }

  /** Call it before the file gets its name, so that a kill leaves no file of ours that the list lacks. */
  async add(file: WrittenFile): Promise<void> {
    if (!this.#isStored) await this.save();
    // The line break comes first, in case a full disk has cut the line before.
    await appendFile(this.path, `\n${JSON.stringify(file)}`);
    this.#remember(file);
  }

  /** Call it once the file has been replaced. Its older entries are no longer needed. */
  settle(name: string): void {
    this.#byName.set(name, this.#byName.get(name)?.slice(-1) ?? []);
  }

  forget(name: string): void {
    this.#byName.delete(name);
  }

  async save(): Promise<void> {
    const lines = [...this.#byName.values()].flat().map((file) => JSON.stringify(file));
    await writeWhole(this.path, lines.join('\n'));
    this.#isStored = true;
  }

  #remember(file: WrittenFile): void {
    this.#byName.set(file.name, [...(this.#byName.get(file.name) ?? []), file]);
  }
}

export async function sha256Of(path: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex');
}

/** 0.1.0 and 0.2.0 kept no list, but a batch's `results.jsonl` says which files are its own. */
async function olderFilesIn(folder: string): Promise<WrittenFile[]> {
  const path = join(folder, 'results.jsonl');
  const lines = existsSync(path) ? await linesOf(path, resultLine).catch(() => []) : [];
  // A single run's key is its id, and a job's id is its batch's id, a dot and more.
  const jobs = lines.filter(({ key, id }) => key !== id);
  const id = (jobs.find(({ reused }) => !reused) ?? jobs[0])?.id;
  if (id === undefined) return [];
  const batch = id.replace(/\.[^.]*$/, '');
  const hasCells = jobs.some(({ cells }) => cells !== undefined);
  const answers = distinctFileNames(jobs.map(({ key }) => key)).flatMap(answerFiles);
  if (jobs.some(({ change }) => change !== undefined)) answers.push('changes.md');
  return [
    ...['results.csv', 'results.xlsx'].map((name) => ({ name, sha256: null, batch, hasCells })),
    ...['results.jsonl', ...answers].map((name) => ({ name, sha256: null, batch })),
  ];
}

/** The lines of a JSON Lines file that have this shape. */
async function linesOf<T>(path: string, shape: z.ZodType<T>): Promise<T[]> {
  const found: T[] = [];
  for await (const line of (await open(path)).readLines()) {
    try {
      found.push(shape.parse(JSON.parse(line)));
    } catch {
      continue;
    }
  }
  return found;
}
