export interface Fairness {
  fairnessKey: string;
}

/**
 * Temporal shares a task queue's workers evenly among fairness keys. Activities and children inherit the key.
 * Temporal refuses a key over 64 bytes, which would block a workflow before its job's tag has been checked.
 */
export function fairnessOf(tag: unknown): Fairness | undefined {
  return typeof tag === 'string' && /^[!-~]{1,64}$/.test(tag) ? { fairnessKey: tag } : undefined;
}
