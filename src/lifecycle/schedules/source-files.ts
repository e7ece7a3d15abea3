/** A schedule reads its files once. These tell whether they have been edited since. */
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { SourceFile } from '../../core/log/batch.js';

export async function stampFiles(paths: string[]): Promise<SourceFile[]> {
  const files = await Promise.all(paths.map(async (path) => ({ path, sha256: await hashOf(path) })));
  return files.flatMap(({ path, sha256 }) => (sha256 === undefined ? [] : { path, sha256 }));
}

/** A file that cannot be read is not among them, since a worker may run on another machine. */
export async function changedFiles(files: SourceFile[] = []): Promise<string[]> {
  const now = await stampFiles(files.map(({ path }) => path));
  return now
    .filter(({ path, sha256 }) => files.some((file) => file.path === path && file.sha256 !== sha256))
    .map(({ path }) => path);
}

/** A folder is known by the names and the contents of the files directly in it. */
async function hashOf(path: string): Promise<string | undefined> {
  const hash = createHash('sha256');
  try {
    const names = (await stat(path)).isDirectory() ? (await readdir(path)).sort() : [''];
    for (const name of names.filter((each) => !each.startsWith('.'))) {
      const file = join(path, name);
      if (!(await stat(file)).isFile()) continue;
      hash.update(name);
      for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
    }
    return hash.digest('hex');
  } catch {
    return undefined;
  }
}
