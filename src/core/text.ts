import { isMapping } from './mapping.js';

/** The first `length` characters on one line, never ending in half a surrogate pair. */
export function excerpt(text: string, length: number): string {
  const line = text
    .trimStart()
    .slice(0, length * 4)
    .replace(/\s+/g, ' ')
    .trim();
  return line.length <= length ? line : `${line.slice(0, length - 1).replace(/\p{Surrogate}$/u, '')}…`;
}

export function isBlank(text: string): boolean {
  return !/\S/.test(text);
}

/** The value of a model's JSON answer. Where no output format holds it, a model may put a code fence around it. */
export function parseJsonAnswer(text: string): unknown {
  return JSON.parse(/^\s*```(?:json)?([^]*)```\s*$/i.exec(text)?.[1] ?? text);
}

interface Labelled {
  namingCell?: string;
  vars?: Record<string, string>;
  title: string;
}

/** A short label for a job of a batch: the cell that names it, or the values of its variables, or else its title. */
export function labelOf({ namingCell, vars = {}, title }: Labelled): string {
  if (namingCell !== undefined) return excerpt(namingCell, 120);
  const values = Object.values(vars).filter((value) => !isBlank(value));
  return excerpt(values.map((value) => excerpt(value, 80)).join(' · '), 120) || title;
}

/** A deep copy without lone surrogates, which the API refuses as invalid JSON. */
export function wellFormed<T>(value: T): T {
  const fix = (_: string, item: unknown): unknown => (typeof item === 'string' ? item.toWellFormed() : item);
  return JSON.parse(JSON.stringify(value, fix)) as T;
}

/** JSON in which every character can be seen: control and format characters are written as escapes. */
export function visibleJson(value: unknown, indent?: number): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, indent).replace(/[^\P{Cc}\n]|\p{Cf}/gu, (character) =>
    character.split('').map(escape).join(''),
  );
}

/** Text that stays text where Markdown is rendered: no link, image, emphasis, maths or HTML survives. */
export function escapeMarkdown(text: string): string {
  return text.replace(/[\\`*_[\]<>!&~|$]/g, '\\$&');
}

/** One line that both people and log tools can read, such as `id=a-1 stop_reason=end_turn`. */
export function logfmt(fields: Record<string, unknown>): string {
  const pair = ([name, value]: [string, unknown]): string => {
    const key = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    return `${key}=${typeof value === 'string' && /^[\w.:-]+$/.test(value) ? value : JSON.stringify(value)}`;
  };
  return Object.entries(fields).map(pair).join(' ');
}

/** Gives each name that is taken a number, as in `name (2)`. Names are the same if their keys are. */
export function numbered(names: string[], keyOf = (name: string): string => name): string[] {
  const taken = new Set<string>();
  // Numbering continues from the last copy, so that thousands of equal names take linear time.
  const copies = new Map<string, number>();
  return names.map((written) => {
    let name = written;
    let copy = copies.get(written) ?? 1;
    while (taken.has(keyOf(name))) name = `${written} (${++copy})`;
    copies.set(written, copy);
    taken.add(keyOf(name));
    return name;
  });
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

/** Cents, or four decimals for the small amounts that cents would hide. */
export function dollars(usd: number): string {
  const size = Math.abs(usd);
  return `${usd < 0 ? '-' : ''}$${size.toFixed(size > 0 && size < 0.1 ? 4 : 2)}`;
}

/** The two largest units, such as `1h 5m`. */
export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  const hours = Math.floor(seconds / 3600);
  if (hours < 48) return `${hours}h ${Math.floor(seconds / 60) % 60}m`;
  return `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** Equal for equal values, whatever the order of their keys. */
export function canonicalJson(value: object): string {
  return JSON.stringify(value, sortKeys);
}

function sortKeys(_: string, value: unknown): unknown {
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
