/**
 * Storage in a local or mounted folder, readable by its owner alone.
 *
 * Only flushes and large reads wait asynchronously. The other calls take microseconds, and sending each of them
 * through the thread pool would cost several times as much.
 */
import { randomUUID } from 'node:crypto';
import {
  closeSync,
  fsync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { codeOf, messageOf, StoreError } from '../core/errors.js';
import type { Storage } from './storage.js';

const SMALL_FILE_BYTES = 64_000;

const flush = promisify(fsync);

export function folderStorage(root: string): Storage {
  async function at<T>(key: string, verb: string, operation: (path: string) => Promise<T>): Promise<T> {
    try {
      return await operation(join(root, key));
    } catch (cause) {
      const advice = codeOf(cause) === 'ENOSPC' ? 'Free some space' : 'Check the folder and its permissions';
      throw new StoreError(
        `Cannot ${verb} the store at ${root} (${messageOf(cause)}). ${advice}, or set LONGHAUL_STORE.`,
        { cause },
      );
    }
  }

  return {
    location: root,
    create: (key, content) => at(key, 'write to', (path) => createFile(path, content)),
    read: (key) => at(key, 'read', (path) => ifPresent(path, readContent)),
    list: async (folder) => {
      // Reading thousands of logs must leave room for timers and sockets.
      await nextTurn();
      const names = await at(folder, 'read', (path) =>
        ifPresent(path, (found) => Promise.resolve(readdirSync(found))),
      );
      return (names ?? []).filter((name) => !name.startsWith('.')).sort();
    },
    remove: (folder) => at(folder, 'delete from', (path) => ifPresent(path, removeFolder)),
  };
}

/** Most reads are for a record that does not exist yet, so that case avoids the cost of an exception. */
async function ifPresent<T>(
  path: string,
  use: (path: string, bytes: number) => Promise<T>,
): Promise<T | undefined> {
  const stats = statSync(path, { throwIfNoEntry: false });
  try {
    return stats && (await use(path, stats.size));
  } catch (error) {
    // A stray file can stand where a folder is looked for.
    if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') throw error;
    return undefined;
  }
}

function readContent(path: string, bytes: number): Promise<Buffer> {
  return bytes <= SMALL_FILE_BYTES ? Promise.resolve(readFileSync(path)) : readFile(path);
}

async function createFile(path: string, content: Buffer): Promise<boolean> {
  const folder = dirname(path);
  await makeFolder(folder);
  try {
    // An empty file cannot be seen half written.
    if (content.length === 0) closeSync(openSync(path, 'wx', 0o600));
    else await publish(path, content);
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  }
  await flushFolder(folder);
  return true;
}

/** A hard link publishes a finished file atomically and, unlike a rename, never replaces one. */
async function publish(path: string, content: Buffer): Promise<void> {
  const draft = join(dirname(path), `.${randomUUID()}`);
  const file = openSync(draft, 'wx', 0o600);
  try {
    writeFileSync(file, content);
    await flush(file);
    linkSync(draft, path);
  } finally {
    closeSync(file);
    unlinkSync(draft);
  }
}

/** Hides the folder first, so that a crash cannot leave half a log behind. */
async function removeFolder(path: string): Promise<void> {
  const hidden = join(dirname(path), `.${randomUUID()}`);
  await rename(path, hidden);
  await rm(hidden, { recursive: true });
}

async function makeFolder(folder: string): Promise<void> {
  const first = mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (let made = folder; first && made.length >= first.length; made = dirname(made)) {
    await flushFolder(dirname(made));
  }
}

/** A new name survives a power cut only once its folder is flushed. Windows neither needs nor allows that. */
async function flushFolder(folder: string): Promise<void> {
  if (process.platform === 'win32') return;
  const handle = openSync(folder, 'r');
  await flush(handle).finally(() => closeSync(handle));
}
