/** Waiting while the store is out of reach. A command that gave up would stop its worker, and so the rest of the night. */
import { setTimeout as delay } from 'node:timers/promises';
import { isUnreadable, messageOf, StoreError } from '../core/errors.js';
import type { Context } from './context.js';

const RETRY_EVERY_MS = 1000;

/** Tells the user of an outage. Any other error is thrown on. */
export function noteOutage(context: Context, error: unknown): undefined {
  if (!(error instanceof StoreError) || isUnreadable(error)) throw error;
  context.noteOnce(`${messageOf(error)} Still waiting.`);
}

export async function retryInOutage<T>(
  context: Context,
  use: () => Promise<T>,
  retries = Infinity,
): Promise<T> {
  for (let retry = 0; retry < retries; retry++) {
    try {
      return await use();
    } catch (error) {
      noteOutage(context, error);
    }
    await delay(RETRY_EVERY_MS);
    context.closed.throwIfAborted();
  }
  return use();
}
