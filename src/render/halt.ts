import type { HaltNote } from '../core/halt.js';

export function describeHalt({ failures, reason, error }: HaltNote): string {
  return `No more jobs were started after ${failures} ${reason} failures in a row: ${error}`;
}
