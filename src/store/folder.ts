import { randomUUID } from 'node:crypto';
import { link, mkdir, open, readdir, readFile, rename, rm, unlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, messageOf, StoreError } from '../core/errors.js';
import type { Storage } from './storage.js';

/** Storage in a local or mounted folder, readable by its owner alone. */
export function folderStorage(root: string): Storage {
  /** Runs a file operation; `expected` maps the error codes that are answers, not failures. */
  async function at<T>(
    key: string,
    verb: string,
    operation: (path: string) => Promise<T>,
    expected: Record<string, T> = {},
  ): Promise<T> {
    try {
      return await operation(join(root, key));
    } catch (cause) {
      const code = String(codeOf(cause));
      if (code in expected) return expected[code] as T;
      const advice = code === 'ENOSPC' ? 'Free some space' : 'Check the folder and its permissions';
      throw new StoreError(
        `Cannot ${verb} the store at ${root} (${messageOf(cause)}). ${advice}, or set LONGHAUL_STORE.`,
        { cause },
      );
    }
  }

  return {
    location: root,
    create: (key, content) => at(key, 'write to', (path) => createFile(path, content)),
    read: (key) => at<Buffer | undefined>(key, 'read', (path) => readFile(path), { ENOENT: undefined }),
    list: async (folder) => {
      const names = await at(folder, 'read', (path) => readdir(path), { ENOENT: [] });
      return names.filter((name) => !name.startsWith('.')).sort();
    },
    remove: (folder) => at(folder, 'delete from', removeFolder, { ENOENT: undefined }),
  };
}

/** A hard link publishes a finished file atomically and, unlike a rename, never replaces one. */
async function createFile(path: string, content: Buffer): Promise<boolean> {
  const folder = dirname(path);
  const draft = join(folder, `.${randomUUID()}`);
  await makeFolder(folder);
  try {
    await writeFile(draft, content, { mode: 0o600, flush: true });
    await link(draft, path);
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  } finally {
    await unlink(draft).catch(() => undefined);
  }
  await syncFolder(folder);
  return true;
}

/** Hides the folder first, so that a crash cannot leave half a log behind. */
async function removeFolder(path: string): Promise<void> {
  const hidden = join(dirname(path), `.${randomUUID()}`);
  await rename(path, hidden);
  await rm(hidden, { recursive: true });
}

async function makeFolder(folder: string): Promise<void> {
  const first = await mkdir(folder, { recursive: true, mode: 0o700 });
  for (let made = folder; first && made.length >= first.length; made = dirname(made)) {
    await syncFolder(dirname(made));
  }
}

/** A new name survives a power cut only once its folder is flushed. Windows neither needs nor allows that. */
async function syncFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = await open(folder, 'r');
  await handle.sync().finally(() => handle.close());
}
