import parse from 'parse-duration';
import { LonghaulError } from '../core/errors.js';

// The parser skips what it does not know, so the whole text is checked first.
const DURATION =
  /^(\d+(\.\d+)?\s*(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)\s*)+$/i;
const LONGEST_MS = 10 * 365 * 86_400_000;

export const DURATION_HINT = 'must be a duration with its unit, such as 90s, 20m or 1h';

export function isDuration(text: string): boolean {
  return DURATION.test(text.trim()) && (parse(text) ?? Infinity) <= LONGEST_MS;
}

/** Milliseconds. `name` is what the user calls the setting. */
export function durationMs(text: string, name: string): number {
  if (!isDuration(text)) throw new LonghaulError(`${name} ${DURATION_HINT}; got ${JSON.stringify(text)}.`);
  return Math.ceil(parse(text) ?? 0);
}
