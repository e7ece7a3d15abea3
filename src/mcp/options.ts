/** What the person who runs the server decides. No caller can change it. */
import { lstat, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { codeOf, LonghaulError } from '../core/errors.js';
import type { ConnectOptions, RunOptions, WorkerSetup } from '../index.js';

export interface ServerOptions {
  version: string;
  settings: ConnectOptions;
  /** The most that all the work which this server starts may spend. */
  budgetUsd: number;
  /** All its work has this tag, and it sees no other. */
  tag?: string;
  /** Where a caller may attach files from and save results to, as `realFolders` gives them. */
  folders: string[];
  model?: string;
  runOptions: RunOptions;
  /** For the background worker, which does the work unless `runOptions` names a task queue. */
  setup: WorkerSetup;
}

export function realFolders(paths: string[]): Promise<string[]> {
  return Promise.all(
    paths.map(async (path) => {
      const info = await stat(path).catch(() => undefined);
      if (!info?.isDirectory()) throw new LonghaulError(`${path} is not a folder.`);
      return realpath(path);
    }),
  );
}

/** Where a caller's path really leads, if that is within one of the folders. A relative one starts in the first. */
export async function pathWithin(folders: string[], path: string): Promise<string> {
  const isWithin = (file: string): boolean =>
    folders.some((folder) => join(file, sep).startsWith(join(folder, sep)));
  const real = await realPathOf(resolve(folders[0] ?? '', path)).catch(() => undefined);
  if (real !== undefined && isWithin(real)) return real;
  throw new LonghaulError(`${path} is not within the folders of this server: ${folders.join(', ')}.`);
}

/** The end of the path need not exist yet. */
async function realPathOf(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    const isBrokenLink = (await lstat(path).catch(() => undefined)) !== undefined;
    if (codeOf(error) !== 'ENOENT' || isBrokenLink) throw error;
    return join(await realPathOf(dirname(path)), basename(path));
  }
}
