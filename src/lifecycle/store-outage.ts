/** Waiting while the store is out of reach. A command that gave up would stop its worker, and so the rest of the night. */
import pRetry, { type RetryContext } from 'p-retry';
import { isUnreadable, messageOf, StoreError } from '../core/errors.js';
import type { Log } from '../store/store.js';
import type { Context } from './context.js';

const RETRY_EVERY_MS = 1000;

/** Says whether the log could be read. If not, it keeps what it knew. */
export async function syncUnlessOutage(context: Context, log: Log): Promise<boolean> {
  try {
    await log.sync();
    return true;
  } catch (error) {
    noteOutage(context, error);
    return false;
  }
}

export function retryInOutage<T>(context: Context, use: () => Promise<T>, retries = Infinity): Promise<T> {
  const onFailedAttempt = ({ error }: RetryContext): void => {
    noteOutage(context, error);
    context.closed.throwIfAborted();
  };
  return pRetry(use, { retries, factor: 1, minTimeout: RETRY_EVERY_MS, onFailedAttempt });
}

/** Tells the user of an outage. Any other error is thrown on. */
export function noteOutage(context: Context, error: unknown): undefined {
  if (!(error instanceof StoreError) || isUnreadable(error)) throw error;
  context.noteOnce(`${messageOf(error)} Still waiting.`);
}
