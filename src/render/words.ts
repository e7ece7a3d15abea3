/** Small helpers for wording, shared by the report, the sheets, the webhook and the CLI. */

/** A status or another code as words: `not_started` is "not started". */
export function inWords(code: string): string {
  return code.replaceAll('_', ' ');
}

export function capitalised(text: string): string {
  return text.replace(/^./, (first) => first.toUpperCase());
}

/** The day of an ISO time, in UTC. */
export function isoDay(time: string): string {
  return time.slice(0, 10);
}

/** An ISO time to the minute, in UTC, such as `2026-03-04 09:30`. */
export function isoMinute(time: string): string {
  return time.slice(0, 16).replace('T', ' ');
}
