import { randomUUID } from 'node:crypto';
import { open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';

export type Append = (data: string | Uint8Array) => Promise<void>;

/** The file gets its name only once all of it is written, so a full disk or a crash leaves no half. */
export function writeWhole(path: string, data: string | Uint8Array): Promise<void> {
  return streamWhole(path, (append) => append(data));
}

/** `writeWhole` for content that comes in parts. */
export async function streamWhole<T>(path: string, fill: (append: Append) => Promise<T>): Promise<T> {
  const draft = draftPath(dirname(path));
  const file = await open(draft, 'wx');
  try {
    // Unlike `write`, `appendFile` does not take a short write for success.
    const result = await fill((data) => file.appendFile(data)).finally(() => file.close());
    await rename(draft, path);
    return result;
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

export function draftPath(folder: string): string {
  return join(folder, `.longhaul-${randomUUID()}.tmp`);
}
