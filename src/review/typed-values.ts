/** Reads what a person typed into a cell as a value of its column. `correct` and `audit` share this rule. */
import { unguarded } from '../core/formula-guard.js';
import { type CellValue, type Column, isSameText, WORDS_FOR_NO_VALUE } from '../core/job/columns.js';
import { numbersIn } from '../evidence/numbers/read.js';
import { spelling } from '../render/sheet/stamp.js';
import { type DayOrder, daysIn } from './typed-dates.js';

export interface Typed {
  text: string;
  /** The number that a workbook holds, whatever it shows. */
  number?: number;
  isUnsavedFormula?: boolean;
  /** It comes from a CSV file, in which a spreadsheet rewrites all that looks like a number or a date. */
  isUntyped?: boolean;
  /** The file has semicolons between its cells, as it does where 1,200 is a little more than one. */
  hasDecimalComma?: boolean;
}

const YES = /^(y|yes|true|right|correct|ok|1|[✓✔☑]|ja|wahr|oui|vrai|s[ií]|verdadero|vero|是)[.!]?$/iu;
const NO = /^(n|no|false|wrong|incorrect|0|[✗✘❌]|nein|nee|nej|falsch|non|faux|falso|否)[.!]?$/iu;
const NOTHING = /^([-–—]|n\/?a|n\.a\.|none|null|unknown)$/i;
const FORMULA_ERROR = /^#(N\/A|(REF|VALUE|NUM|NULL|DIV\/0|SPILL|CALC)!|NAME\?|#+)$/;
const EXPONENT = /^[-+]?\d+(?:[.,](\d+))?e([-+]?\d+)$/i;
/** What may stand around a number: a sign or a currency before it, and one word after it. */
const AROUND_NUMBER = /^\(?[-−+]?\s*([A-Z]{0,3}\p{Sc}|[A-Z]{3})?\s*[-−]?#\s*(%|\p{Sc}|\p{L}+\.?)?\)?$/u;

/** What the cell can mean: one value, several if it is ambiguous, and none if it does not fit the column. */
export function readingsOf(
  typed: Typed,
  column: Pick<Column, 'type' | 'description'>,
  order?: DayOrder,
): CellValue[] {
  const { type, description } = column;
  const text = unguarded(typed.text).trim();
  if (typed.isUnsavedFormula) return [];
  const choices = Array.isArray(type) ? type : [];
  const choice = choices.find((each) => each === text) ?? choices.find((each) => isSameText(each, text));
  if (choice !== undefined) return [choice];
  if (text === '' || WORDS_FOR_NO_VALUE.some((words) => isSameText(words, text))) return [null];
  if (FORMULA_ERROR.test(text)) return [];
  if (type === 'text') return [text];
  if (NOTHING.test(text)) return [null];
  if (type === 'number') return numbersOf({ ...typed, text }, description);
  if (type === 'date') return daysIn(text, order);
  if (type === 'boolean') return YES.test(text) ? [true] : NO.test(text) ? [false] : [];
  return choices.filter((each) => isRewritten(each, text));
}

/** Whether the cell still shows this value, perhaps in a spreadsheet's spelling. */
export function shows(typed: Typed, column: Column, value: CellValue, order?: DayOrder): boolean {
  if (value === null) return readingsOf(typed, column).includes(null);
  if (typeof value === 'number' && isRoundedFrom(value, typed)) return true;
  if (column.type !== 'text') return readingsOf(typed, column, order).includes(value);
  const [written, text] = [unguarded(String(value)), unguarded(typed.text)];
  return spelling(written) === spelling(text) || (typed.isUntyped === true && isRewritten(written, text));
}

function numbersOf({ text, number, hasDecimalComma }: Typed, description: string): number[] {
  const isPercent = text.includes('%');
  if (number !== undefined && !isPercent) return [number];
  const amounts =
    number === undefined ? amountsIn(text.normalize('NFKC'), hasDecimalComma) : [scaled(number, 2)];
  if (!isPercent || /%|per ?cent/i.test(description)) return amounts;
  return [...new Set(amounts.flatMap((amount) => [amount, scaled(amount, -2)]))];
}

function amountsIn(text: string, hasDecimalComma = false): number[] {
  if (EXPONENT.test(text)) return [Number(text.replace(',', '.'))].filter(Number.isFinite);
  const plain = text.replace(/’/g, "'").replace(/\s+/g, ' ');
  const [figure, ...others] = numbersIn(plain);
  if (!figure || others.length > 0 || figure.isRough) return [];
  if (!AROUND_NUMBER.test(plain.replace(figure.text, '#'))) return [];

  const { values } = figure;
  // Elsewhere 1,200 and 1.234 are read in English. Nobody writes the last zero of 1.200, unless it is a thousand.
  const hasTwoSeparators = hasDecimalComma || /\.\d\d0(?!\d)/.test(figure.text);
  const mayBeUnit = figure.hasDoubtfulScale && / \p{L}/u.test(figure.text);
  const isAmbiguous = mayBeUnit || (hasTwoSeparators && /^\d{1,3}[.,]\d{3}(?![\d.,])/.test(figure.text));
  const amounts = isAmbiguous ? values : values.slice(0, 1);
  if (plain.startsWith('(')) return amounts.flatMap((amount) => [-amount, amount]);
  return /^\D*[-−]\D*\d/.test(plain) ? amounts.map((amount) => -amount || 0) : amounts;
}

/** A spreadsheet keeps 15 digits. Into a CSV file it writes about ten, and six with an exponent. */
function isRoundedFrom(value: number, { text, number, isUntyped }: Typed): boolean {
  if (number !== undefined) return spelling(number) === spelling(value);
  const digits = /^-?(\d+)[.,](\d+)(e[-+]\d+)?$/i.exec(text);
  if (!isUntyped || !digits) return spelling(value) === text;
  const [, whole = '', decimals = '', exponent] = digits;
  const precision = (whole + decimals).replace(/^0+/, '').length;
  const isAsSaved =
    precision > 0 && precision <= 17 && (exponent !== undefined || whole.length + decimals.length >= 9);
  return isAsSaved
    ? Number(value.toPrecision(precision)) === Number(text.replace(',', '.'))
    : spelling(value) === text;
}

/** Whether a spreadsheet could have made `text` of `written`, by taking it for a number, a date or a truth value. */
function isRewritten(written: string, text: string): boolean {
  if (/^(true|false)$/i.test(written)) return (/^t/i.test(written) ? YES : NO).test(text);
  if (daysIn(written).some((day) => daysIn(text).includes(day))) return true;
  const amountOf = (each: string): number =>
    /^[-+]?\p{Sc}?[\d,]*\.?\d+(e[-+]?\d+)?%?$/iu.test(each) ? Number(each.replace(/[\p{Sc},%]/gu, '')) : NaN;
  const marksOf = (each: string): string => each.replace(/[^\p{Sc}%]/gu, '');
  const amount = amountOf(written.trim());
  // A spreadsheet drops leading zeros, and never adds them.
  if (Number.isNaN(amount) || marksOf(written) !== marksOf(text) || /^0\d/.test(text)) return false;
  return amount === amountOf(text) || isRoundedFrom(amount, { text, isUntyped: true });
}

function scaled(amount: number, power: number): number {
  return Number((amount * 10 ** power).toPrecision(15));
}
