/**
 * The only way in which Longhaul writes into a folder of the user's. It replaces or deletes only bytes that it wrote
 * itself. Any other file that is in the way is moved to `earlier/`, and a note says so.
 */
import type { BigIntStats } from 'node:fs';
import { lstat, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join, parse } from 'node:path';
import { codeOf, LonghaulError, messageOf } from '../../core/errors.js';
import type { DeliveryNote } from '../../core/job/notes.js';
import { withLock } from '../../local/lock.js';
import { type Append, isDraft, withDraft } from './whole-file.js';
import { sha256Of, type WrittenFile, WrittenFiles } from './written-files.js';

const EARLIER = 'earlier';
const LOCK_NAME = '.longhaul.lock';
const MOST_NAMED = 10;

export class UserFolder {
  /** The names written by this writer, by their lower case. */
  readonly #written = new Map<string, string>();
  readonly #prepared = new Set<string>();
  /** The names that moved files now have in `earlier/`. */
  readonly #moved = { theirs: [] as string[], ours: [] as string[] };
  readonly #keptSheets: DeliveryNote[] = [];

  private constructor(
    readonly path: string,
    private readonly list: WrittenFiles,
    private readonly batch: string | undefined,
  ) {}

  /** Runs `write` as the folder's only writer. `batch` is the batch whose results are written, if they are one's. */
  static use<T>(path: string, write: (folder: UserFolder) => Promise<T>, batch?: string): Promise<T> {
    return writingTo(path, () =>
      withLock(join(path, LOCK_NAME), async () => {
        const folder = new UserFolder(path, await WrittenFiles.read(path), batch);
        await folder.#prepare(path);
        const result = await write(folder);
        if (folder.#written.size > 0) await folder.list.save();
        return result;
      }),
    );
  }

  /** What has been moved, and where to. */
  get notes(): DeliveryNote[] {
    const noteOn = (kind: 'files_kept' | 'stale_files_moved', files: string[]): DeliveryNote[] =>
      files.length === 0
        ? []
        : [
            {
              kind,
              folder: join(this.path, EARLIER),
              count: files.length,
              files: files.slice(0, MOST_NAMED),
            },
          ];
    return [
      ...noteOn('files_kept', this.#moved.theirs),
      ...this.#keptSheets,
      ...noteOn('stale_files_moved', this.#moved.ours),
    ];
  }

  /** Names are relative to the folder, with forward slashes. */
  write(name: string, data: string | Uint8Array): Promise<void> {
    return this.stream(name, (append) => append(data));
  }

  /** `write` for content that comes in parts. The file gets its name only when it is whole. */
  async stream<T>(
    name: string,
    fill: (append: Append) => Promise<T>,
    { hasCells }: Pick<WrittenFile, 'hasCells'> = {},
  ): Promise<T> {
    const path = join(this.path, name);
    await this.#prepare(dirname(path));
    return withDraft(dirname(path), fill, async (draft, sha256) => {
      if ((await this.#ownerOf(name, sha256)) === 'theirs') await this.#moveAside(name, 'theirs');
      await this.list.add({ name, sha256, batch: this.batch, hasCells });
      await rename(draft, path);
      this.list.settle(name);
      this.#written.set(name.toLowerCase(), name);
    });
  }

  /** Moves an outdated file to `earlier/`, whoever wrote it. */
  async retire(name: string): Promise<void> {
    const owner = await this.#ownerOf(name);
    if (owner) await this.#moveAside(name, owner);
    this.list.forget(name);
  }

  /** Deletes a file that Longhaul wrote. A file that anyone else wrote or edited is moved to `earlier/`. */
  async remove(name: string): Promise<void> {
    if ((await this.#ownerOf(name)) === 'ours') await rm(join(this.path, name));
    await this.retire(name);
  }

  /**
   * Moves away the files of earlier batches that this one has not replaced, so that nobody takes them for its results.
   */
  async retireEarlierBatches(): Promise<void> {
    for (const { name, batch } of this.list.all) {
      if (batch === undefined) continue;
      const twin = this.#written.get(name.toLowerCase());
      if (twin === name) continue;
      // Where a file system ignores case, the old name leads to the new file.
      if (twin !== undefined && (await this.#stat(twin))?.ino === (await this.#stat(name))?.ino)
        this.list.forget(name);
      else await this.retire(name);
    }
  }

  /**
   * Who wrote the file, or undefined if there is none. One that already holds the `coming` bytes counts as ours, since
   * replacing it loses nothing.
   */
  async #ownerOf(name: string, coming?: string): Promise<'ours' | 'theirs' | undefined> {
    const stats = await this.#stat(name);
    if (!stats || stats.isDirectory()) return undefined;
    if (!stats.isFile()) return 'theirs';
    const sha256 = await sha256Of(join(this.path, name)).catch(() => '');
    return sha256 === coming || this.list.has(name, sha256) ? 'ours' : 'theirs';
  }

  async #moveAside(name: string, owner: 'ours' | 'theirs'): Promise<void> {
    const { ext } = parse(name);
    const stem = name.slice(0, name.length - ext.length);
    let free = name;
    for (let number = 2; await this.#stat(join(EARLIER, free)); number++) free = `${stem}.${number}${ext}`;
    const path = join(this.path, EARLIER, free);
    await mkdir(dirname(path), { recursive: true });
    await rename(join(this.path, name), path);

    this.#moved[owner].push(free);
    const { batch, hasCells } = this.list.newest(name) ?? {};
    if (owner === 'theirs' && hasCells && batch !== undefined)
      this.#keptSheets.push({ kind: 'sheet_kept', batch, path });
  }

  /** Creates the folder and deletes old drafts. We hold the lock, so any draft was left by a writer that was killed. */
  async #prepare(folder: string): Promise<void> {
    if (this.#prepared.has(folder)) return;
    this.#prepared.add(folder);
    await mkdir(folder, { recursive: true });
    for (const draft of (await readdir(folder)).filter(isDraft))
      await rm(join(folder, draft), { force: true });
  }

  #stat(name: string): Promise<BigIntStats | undefined> {
    return lstat(join(this.path, name), { bigint: true }).catch((error: unknown) => {
      if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') throw error;
      return undefined;
    });
  }
}

export async function writingTo<T>(folder: string, write: () => Promise<T>): Promise<T> {
  try {
    await mkdir(folder, { recursive: true });
    return await write();
  } catch (cause) {
    if (cause instanceof LonghaulError) throw cause;
    throw new LonghaulError(`Cannot write to ${folder}: ${messageOf(cause)}. Choose another folder.`, {
      cause,
    });
  }
}
