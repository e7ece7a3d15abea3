/** A problem that the user can fix. Its message says how, and is shown without a stack trace. */
export class LonghaulError extends Error {
  override readonly name: string = 'LonghaulError';
}

/** The store has no run or batch with that id. */
export class NotFoundError extends LonghaulError {}

/** The store could not be read or written. */
export class StoreError extends LonghaulError {
  override readonly name = 'StoreError';
}

/** A later release wrote the record. Temporal retries this, since an upgraded worker can read it. */
export class NewerFormatError extends StoreError {}

/** A record is missing or garbled. Unlike a `StoreError`, waiting cannot help. */
export class DamageError extends LonghaulError {
  override readonly name = 'DamageError';
}

/** Whether the trouble is with one log, and not with the whole store. */
export function isUnreadable(error: unknown): error is DamageError | NewerFormatError {
  return error instanceof DamageError || error instanceof NewerFormatError;
}

/** For a `catch` that can do without one log. Any other error is thrown on. */
export function ignoreUnreadable(error: unknown): undefined {
  if (!isUnreadable(error)) throw error;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The innermost cause. `fetch` hides the useful part there, such as ECONNREFUSED. */
export function rootOf(error: unknown): unknown {
  return error instanceof Error && error.cause instanceof Error ? rootOf(error.cause) : error;
}

/** The `code` of a Node.js system error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined;
}

/** Whether an error, or a cause of it, is that of a call to Temporal. */
export function isRpcError(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return ('details' in error && typeof codeOf(error) === 'number') || isRpcError(error.cause);
}
