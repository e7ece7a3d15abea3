import parse from 'parse-duration';
import { LonghaulError } from '../core/errors.js';

/** One amount with its unit, and whatever joins it to the next, as in `1 hour, 30 minutes`. */
const PART = /(?:\d+(?:[,_]\d{3})*(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?\s*(\p{L}+)(?:[\s,+:]|and\b)*/giuy;
const LONGEST_TEXT = 100;
const LONGEST_MS = 10 * 365 * 86_400_000;

export const DURATION_HINT = 'must be a duration with its unit, such as 90s, 20m or 1h, and at most 10 years';

/** Milliseconds, or undefined if any part of the text is not understood. */
export function parseDuration(written: string): number | undefined {
  const text = written.trim().replace(/^PT/i, '');
  if (text.length > LONGEST_TEXT) return undefined;
  // The library skips what it does not know, so every part is checked first.
  const parts = [...text.matchAll(PART)].filter(([, unit = '']) => parse(`1${unit}`));
  const ms = parts.map(([part]) => part).join('') === text ? parse(text) : null;
  return ms !== null && ms <= LONGEST_MS ? Math.ceil(ms) : undefined;
}

export function isDuration(text: string): boolean {
  return parseDuration(text) !== undefined;
}

/** Milliseconds. `name` is what the user calls the setting. */
export function durationMs(text: string, name: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new LonghaulError(`${name} ${DURATION_HINT}; got ${JSON.stringify(text)}.`);
  return ms;
}
