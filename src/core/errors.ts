/** A problem that the user can fix. Its message says how, and is shown without a stack trace. */
export class LonghaulError extends Error {
  override readonly name: string = 'LonghaulError';
}

/** The store could not be read or written. */
export class StoreError extends LonghaulError {
  override readonly name = 'StoreError';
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
