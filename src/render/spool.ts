import { createReadStream } from 'node:fs';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { draftPath } from './whole-file.js';

/** Text that waits on disk until what goes before it is known. */
export class Spool {
  readonly #path: string;
  #file: FileHandle | undefined;

  constructor(folder: string) {
    this.#path = draftPath(folder);
  }

  async append(text: string): Promise<void> {
    this.#file ??= await open(this.#path, 'wx');
    await this.#file.appendFile(text);
  }

  async *read(): AsyncGenerator<Buffer> {
    if (this.#file) yield* createReadStream(this.#path) as AsyncIterable<Buffer>;
  }

  async remove(): Promise<void> {
    await this.#file?.close();
    await rm(this.#path, { force: true });
  }
}
