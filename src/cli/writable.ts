import { randomUUID } from 'node:crypto';
import type { Store } from '../store/store.js';

/** Throws the store's own error if a file cannot be created in it. */
export async function assertWritable({ storage }: Store): Promise<void> {
  const probe = `probes/${randomUUID()}`;
  await storage.create(`${probe}/write`, Buffer.alloc(0));
  await storage.remove(probe);
}
