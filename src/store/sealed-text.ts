/**
 * Text that has to pass through a Temporal server on which it must not be read, such as an error that quotes a prompt.
 * It is encrypted with a key that the store keeps, so whoever can read the runs can read it too.
 */
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import type { Storage } from './storage.js';

const KEY = 'keys/sealed-text';
const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;
const SEALED = /\[Withheld; see longhaul show\. ([\w-]+)\]/g;

export class SealedText {
  #key: Buffer | undefined;

  constructor(private readonly storage: Storage) {}

  /** Equal texts stay equal, since workflows drop repeats. */
  async seal(text: string): Promise<string> {
    const key = await this.#loadKey();
    const iv = createHmac('sha256', key).update(text).digest().subarray(0, IV_BYTES);
    const cipher = createCipheriv(CIPHER, key, iv);
    const body = Buffer.concat([cipher.update(text), cipher.final()]);
    return `[Withheld; see longhaul show. ${Buffer.concat([iv, cipher.getAuthTag(), body]).toString('base64url')}]`;
  }

  /** The JSON value with every sealed text in it readable again. */
  async open<T>(value: T): Promise<T> {
    const json = JSON.stringify(value) as string | undefined;
    if (!json?.match(SEALED)) return value;
    const key = await this.#loadKey();
    const opened = json.replace(SEALED, (sealed, encoded: string) =>
      JSON.stringify(decrypt(key, Buffer.from(encoded, 'base64url')) ?? sealed).slice(1, -1),
    );
    return JSON.parse(opened) as T;
  }

  async #loadKey(): Promise<Buffer> {
    this.#key ??= await this.storage.read(KEY);
    while (!this.#key) {
      // If several workers create a key at once, they all read the one that was written first.
      await this.storage.create(KEY, randomBytes(32));
      this.#key = await this.storage.read(KEY);
    }
    return this.#key;
  }
}

/** Undefined for what another store sealed. */
function decrypt(key: Buffer, bytes: Buffer): string | undefined {
  try {
    const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, IV_BYTES));
    decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    return Buffer.concat([
      decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)),
      decipher.final(),
    ]).toString();
  } catch {
    return undefined;
  }
}
