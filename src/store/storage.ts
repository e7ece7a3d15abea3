import { DamageError } from '../core/errors.js';

/**
 * Write-once objects under slash-separated keys. This is all that a driver has to provide.
 * Every failure is a `StoreError` that names the place and keeps its `cause`.
 */
export interface Storage {
  /** The folder or URL, for messages. */
  readonly location: string;
  /**
   * Writes the object unless the key is taken, and says whether it did. Of racing writers exactly one wins,
   * no reader sees half an object, and the object is durable when the promise resolves.
   */
  create(key: string, content: Buffer): Promise<boolean>;
  read(key: string): Promise<Buffer | undefined>;
  /** The sorted names of the objects and folders directly inside a folder; none if it does not exist. */
  list(folder: string): Promise<string[]>;
  /** Deletes a folder and everything below it, if it exists. */
  remove(folder: string): Promise<void>;
}

export function damaged({ location }: Storage, key: string, problem: string): DamageError {
  return new DamageError(`The store is damaged: ${location}/${key} is ${problem}.`);
}
