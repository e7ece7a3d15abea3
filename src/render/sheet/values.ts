/** What a cell of a sheet can hold, and the types that numbers and dates get in a workbook. */

/** A number with its format in a workbook, and its text in a CSV file. */
interface Formatted {
  amount: number;
  format: string;
  text: string;
}

/** An `answer` may be cut shorter than other text, because `file` has all of it. */
export type SheetValue = string | number | boolean | null | Formatted | { answer: string; file: string };

export type Look = 'heading' | 'doubt' | 'corrected' | 'empty' | 'input' | 'link';

/** A CSV file has only the value. */
export interface SheetCell {
  value: SheetValue;
  /** What a workbook says in place of a value that is meant for programs. */
  words?: string;
  look?: Look;
  /** Shown when the pointer rests on the cell. */
  note?: string;
  link?: string;
  /**
   * A link to `place` in the workbook, for this and the next cells, `cells` in all. It is used once the sheet has no
   * room for more notes.
   */
  jump?: { place: string; cells: number };
}

/** Excel counts days from here, and is right from March 1900 on. */
const DAY_ZERO = Date.UTC(1899, 11, 30);
const FIRST_SAFE_DAY = 61;
const DAY_MS = 86_400_000;
const MOST_DIGITS = 15;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d)(:\d\d)?)?$/;
const AMOUNT =
  /^-?(?<before>\p{Sc}?)(?<whole>0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(?<decimals>\d+))?(?<after>%| ?\p{Sc}|)$/u;

/** With its digits grouped, unless it could be a year. No decimal is hidden, so saving as CSV loses none. */
export function grouped(amount: number): SheetValue {
  const text = String(amount);
  const [, decimals = ''] = text.split('.');
  const couldBeYear = Number.isInteger(amount) && amount >= 1800 && amount <= 2100;
  if (couldBeYear || Math.abs(amount) < 1000 || text.includes('e')) return amount;
  return { amount, format: `#,##0${decimalPlaces(decimals)}`, text };
}

export function inDollars(amount: number): SheetValue {
  return { amount, format: '"$"0.00##', text: String(amount) };
}

/** A date or a moment in ISO order. Any other text stays text. */
export function asDate(text: string): SheetValue {
  const [, day, time, seconds] = MOMENT.exec(text) ?? [];
  const moment = new Date(`${day ?? ''}T${time ?? '00:00'}${seconds ?? ''}Z`);
  const amount = (moment.getTime() - DAY_ZERO) / DAY_MS;
  // 30 February is taken for a day in March.
  if (!day || !(amount >= FIRST_SAFE_DAY) || !moment.toISOString().startsWith(day)) return text;
  return { amount, format: `yyyy-mm-dd${time ? ' hh:mm' : ''}${seconds ? ':ss' : ''}`, text };
}

/** A cell of the user's own, as a number or a date if a workbook can then show it just as it was written. */
export function asWritten(text: string): SheetValue {
  if (text === 'TRUE' || text === 'FALSE') return text === 'TRUE';
  const { before = '', whole, decimals = '', after = '' } = AMOUNT.exec(text)?.groups ?? {};
  if (whole === undefined) return asDate(text);
  const isGrouped = whole.includes(',');
  // Without a currency, 1,200 could also mean 1.2, so it stays text.
  if ((isGrouped && !before) || text.replace(/\D/g, '').length > MOST_DIGITS) return text;
  const amount = Number(`${text.replace(/[^\d.-]/g, '')}${after === '%' ? 'e-2' : ''}`);
  const quoted = (sign: string): string => (sign === '' || sign === '%' ? sign : `"${sign}"`);
  const digits = `${isGrouped ? '#,##0' : '0'}${decimalPlaces(decimals)}`;
  return { amount, format: quoted(before) + digits + quoted(after), text };
}

function decimalPlaces({ length }: string): string {
  return length === 0 ? '' : `.${'0'.repeat(length)}`;
}
