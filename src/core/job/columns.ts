/** The columns that a job asks for, and the cells that it gets. */
import { groupBy } from '../mapping.js';
import type { Evidence, Verdict } from './claims.js';

/** A list is a choice of one of its words. A date is YYYY-MM-DD. */
export type ColumnType = 'text' | 'number' | 'boolean' | 'date' | string[];

/** A question, a list of choices, or both a type and a question. */
export type ColumnSettings =
  | string
  | string[]
  | {
      type?: ColumnType;
      description?: string;
      /** @internal */
      isByName?: true;
    };

export interface Column {
  name: string;
  type: ColumnType;
  description: string;
  /** @internal Another column of its table has had the same description and type, so it is known by its name too. */
  isByName?: true;
}

export interface RepairSettings {
  /** The names of the only columns to repair. @default all */
  columns?: string[];
}

export type CellValue = string | number | boolean | null;

/** `no_evidence` marks a value, and `conflict` a correction. The others mark a null that does not mean "not found". */
export type CellDoubt =
  'no_evidence' | 'could_not_look' | 'did_not_look' | 'wrong_type' | 'not_filled' | 'conflict';

export interface Cell {
  /** Null for "not found", unless there is a `doubt`. */
  value: CellValue;
  /** The evidence of the claims that the value rests on. */
  evidence: Evidence[];
  /** The worst verdict of those claims, and of whether the value follows from them. Null until they are checked. */
  verdict: Verdict | null;
  /** For a contradicted cell: the passage of its source that contradicts it. */
  passage?: string;
  doubt?: CellDoubt;
  /** When its research ended, as an ISO time. */
  asOf: string;
  /** What it held before a repair replaced it. */
  earlier?: { value: CellValue; verdict: Verdict | null };
  /** A person set the value, at this ISO time, in place of `was`. */
  corrected?: { was: CellValue; at: string };
  /** With `conflict`: what later research found, which is neither the person's value nor the one that it replaced. */
  found?: CellValue;
  /** With `conflict`: what `found` rests on. */
  foundBy?: Pick<Cell, 'evidence' | 'verdict' | 'passage'>;
}

const DOUBT_WORDS: Record<Exclude<CellDoubt, 'conflict'>, string> = {
  no_evidence: 'no evidence',
  could_not_look: 'could not look',
  did_not_look: 'did not look',
  wrong_type: 'wrong type',
  not_filled: 'not filled',
};

const [NOT_FOUND, EMPTIED] = ['not found', 'no value'];

/** What `cellText` can give for a null. */
export const WORDS_FOR_NO_VALUE = [NOT_FOUND, EMPTIED, ...Object.values(DOUBT_WORDS)];

export function columnsOf(settings: Record<string, ColumnSettings> = {}): Column[] {
  return Object.entries(settings).map(([name, each]) => {
    if (typeof each === 'string') return { name, type: 'text', description: each };
    if (Array.isArray(each)) return { name, type: each, description: '' };
    const { type = 'text', description = '', isByName } = each;
    return { name, type, description, ...(isByName && { isByName }) };
  });
}

/** A column is known by its description and type, or by its name and type if it has no description. */
export function isSameColumn(a: Column, b: Column): boolean {
  const typeOf = ({ type }: Column): string => JSON.stringify(Array.isArray(type) ? type.toSorted() : type);
  const needsName = a.isByName ?? b.isByName ?? plain(a.description) === '';
  return (
    isSameText(a.description, b.description) &&
    (!needsName || isSameText(a.name, b.name)) &&
    typeOf(a) === typeOf(b)
  );
}

/** Those that differ from another in nothing but their names. */
export function sharingDescriptions(columns: Column[]): Column[] {
  return [...groupBy(columns, ({ description }) => plain(description)).values()].flatMap((alike) =>
    alike.filter((column) => alike.some((other) => other !== column && isSameColumn(column, other))),
  );
}

/**
 * Where each of the `wanted` columns is among those `stored`, if it is. Columns that share a description, such as
 * `ceo: Their name` and `cfo: Their name`, differ in nothing but their names, so they are known by those too.
 */
export function positionsIn(stored: Column[], wanted: Column[]): (number | undefined)[] {
  const storedBy = groupBy(stored, ({ description }) => plain(description));
  const wantedBy = groupBy(wanted, ({ description }) => plain(description));
  return wanted.map((column) => {
    const sameIn = (groups: Map<string, Column[]>): Column[] =>
      (groups.get(plain(column.description)) ?? []).filter((other) => isSameColumn(column, other));
    const candidates = sameIn(storedBy);
    const isAlone = candidates.length === 1 && sameIn(wantedBy).length === 1;
    const found = isAlone ? candidates[0] : candidates.find(({ name }) => isSameText(name, column.name));
    return found && stored.indexOf(found);
  });
}

/** For each of the columns, the one of `items` that is about it, if there is one. */
export function forColumns<Item extends { column: Column }>(
  columns: Column[],
  items: Item[],
): (Item | undefined)[] {
  const stored = items.map(({ column }) => column);
  return positionsIn(stored, columns).map((position) =>
    position === undefined ? undefined : items[position],
  );
}

/** Whether two texts are equal, apart from case and spacing. */
export function isSameText(a: string, b: string): boolean {
  return plain(a) === plain(b);
}

/** The text as `isSameText` compares it. */
export function plain(text: string): string {
  return text.normalize().toLowerCase().replace(/\s+/g, ' ').trim();
}

export function describeType(type: ColumnType): string {
  return Array.isArray(type) ? `one of ${JSON.stringify(type)}` : type;
}

/** The cell is empty, but that does not mean "not found": there may be a value. */
export function isUnknown({ value, doubt }: Cell): boolean {
  return value === null && doubt !== undefined;
}

/** The value as a reader sees it, or why there is none. */
export function cellText({ value, doubt, corrected }: Pick<Cell, 'value' | 'doubt' | 'corrected'>): string {
  if (value === null && corrected) return EMPTIED;
  if (value === null) return doubt && doubt !== 'conflict' ? DOUBT_WORDS[doubt] : NOT_FOUND;
  return typeof value === 'boolean' ? (value ? 'yes' : 'no') : String(value);
}

/** What a reader should know before trusting a value. */
export function cellCaveat({ value, verdict, doubt }: Cell): string | undefined {
  if (doubt === 'conflict') return doubt;
  if (value === null) return undefined;
  if (doubt) return DOUBT_WORDS[doubt];
  return verdict && verdict !== 'supported' ? verdict : undefined;
}
