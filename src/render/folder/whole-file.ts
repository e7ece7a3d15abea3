/** A file gets its name only once all of it is written, so a full disk or a crash leaves no half. */
import { createHash, randomUUID } from 'node:crypto';
import { open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';

export type Append = (data: string | Uint8Array) => Promise<void>;

/** It replaces whatever has the name. For a name that a user's file could have, use `UserFolder`. */
export function writeWhole(path: string, data: string | Uint8Array): Promise<void> {
  return withDraft(
    dirname(path),
    (append) => append(data),
    (draft) => rename(draft, path),
  );
}

/** Fills a hidden file in `folder`, and lets `commit` give it its name. */
export async function withDraft<T>(
  folder: string,
  fill: (append: Append) => Promise<T>,
  commit: (draft: string, sha256: string) => Promise<void>,
): Promise<T> {
  const draft = draftPath(folder);
  const file = await open(draft, 'wx');
  const hash = createHash('sha256');
  const append: Append = (data) => {
    hash.update(data);
    // Unlike `write`, `appendFile` does not take a short write for success.
    return file.appendFile(data);
  };
  try {
    const result = await fill(append).finally(() => file.close());
    await commit(draft, hash.digest('hex'));
    return result;
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

export function draftPath(folder: string): string {
  return join(folder, `.longhaul-${randomUUID()}.tmp`);
}

export function isDraft(name: string): boolean {
  return /^\.longhaul-[\da-f-]{36}\.tmp$/.test(name);
}
