import { type FileHandle, open, rm } from 'node:fs/promises';
import { draftPath } from './whole-file.js';

const PART_BYTES = 65_536;

/** A temporary file for text that cannot be written yet, because the text before it is not known. */
export class Spool {
  readonly #path: string;
  #file: FileHandle | undefined;

  constructor(folder: string) {
    this.#path = draftPath(folder);
  }

  async append(text: string): Promise<void> {
    this.#file ??= await open(this.#path, 'wx+');
    await this.#file.appendFile(text);
  }

  /** Reuses one buffer to keep memory low, so each part is valid only until the next is read. */
  async *read(): AsyncGenerator<Buffer> {
    const buffer = Buffer.alloc(PART_BYTES);
    for (let at = 0; this.#file;) {
      const { bytesRead } = await this.#file.read(buffer, 0, PART_BYTES, at);
      if (bytesRead === 0) return;
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  async remove(): Promise<void> {
    await this.#file?.close();
    await rm(this.#path, { force: true });
  }
}
