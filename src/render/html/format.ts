import type { JobStatus } from '../../core/job/batch-result.js';
import type { ChangeKind } from '../../core/job/changes.js';
import type { Verdict } from '../../core/job/claims.js';

/** A class in the style sheet. */
export type Tone = 'good' | 'warn' | 'bad' | 'live' | 'idle';

export const TONES: Record<JobStatus, Tone> = {
  completed: 'good',
  running: 'live',
  aborted: 'warn',
  truncated: 'warn',
  needs_approval: 'warn',
  cancelled: 'warn',
  waiting: 'warn',
  interrupted: 'warn',
  refused: 'bad',
  failed: 'bad',
  not_started: 'idle',
};

export const VERDICT_TONES: Record<Verdict, Tone> = {
  supported: 'good',
  contradicted: 'bad',
  unsupported: 'warn',
  unchecked: 'idle',
};

export const CHANGE_TONES: Record<ChangeKind, Tone> = {
  changed: 'live',
  unknown: 'warn',
  new: 'idle',
  unchanged: 'idle',
  kept: 'idle',
};

const WHOLE = new Intl.NumberFormat('en');
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export function count(value: number): string {
  return WHOLE.format(value);
}

export function compact(value: number): string {
  return COMPACT.format(value);
}

/** In this machine's time zone, which the text names. */
export function moment(iso: string): string {
  return new Date(iso).toLocaleString('en-GB', {
    day: 'numeric',
    month: 'short',
    year: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
    timeZoneName: 'short',
  });
}

const DAY = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium' });

export function day(iso: string): string {
  const time = Date.parse(iso);
  return Number.isNaN(time) ? 'an unknown day' : DAY.format(time);
}

/** An SVG length. Percentages let a chart fit any screen while its text keeps its size. */
export function share(part: number, whole: number): string {
  return `${whole > 0 ? Number((Math.min(Math.max(part / whole, 0), 1) * 100).toFixed(2)) : 0}%`;
}

/** A short excerpt of Markdown, without the commonest of its signs. */
export function withoutMarkup(excerpt: string): string {
  return excerpt.replace(/^ *[-*>] |\*\*|`|\[([^[\]]*)\]\([^()]*\)/gm, '$1');
}

/** A label that begins with its job's key does not say it again. */
export function labelBesideKey({ key, label }: { key: string; label: string }): string {
  return `${label} · `.startsWith(`${key} · `) ? label.slice(key.length + 3) : label;
}
