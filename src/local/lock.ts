import { dirname } from 'node:path';
import pRetry from 'p-retry';
import { codeOf } from '../core/errors.js';

/**
 * Runs `action` while it holds the lock at `path`. It waits until the other holder has finished, or until ten seconds
 * after that has died. If `patienceMs` ends first, it throws an error with the code `ELOCKED`.
 */
export async function withLock<T>(path: string, action: () => Promise<T>, patienceMs = Infinity): Promise<T> {
  const { lockSync } = await import('proper-lockfile');
  // The default for a lost lock throws from a timer, which would crash a process that was merely suspended.
  const options = { lockfilePath: path, onCompromised: () => undefined };
  // Two that find a stale lock together can both take it. In its synchronous form, that window is the shortest.
  const release = await pRetry(() => lockSync(dirname(path), options), {
    retries: Infinity,
    maxRetryTime: patienceMs,
    factor: 1,
    minTimeout: 100,
    randomize: true,
    shouldRetry: ({ error }) => codeOf(error) === 'ELOCKED',
  });
  try {
    return await action();
  } finally {
    try {
      release();
    } catch {
      // Another has taken it over.
    }
  }
}
