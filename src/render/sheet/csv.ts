import { stringify } from 'csv-stringify/sync';
import { fitted, LONGEST_CELL } from './text.js';
import type { SheetCell } from './values.js';

/** Without it, Excel does not read the file as UTF-8. */
const BYTE_ORDER_MARK = '\ufeff';

const FORMULA = /^(\s*[=+\-@＝＋－＠]|\t)/;
const NUMBER = /^-\d+([.,]\d+)?(e[-+]\d+)?$/;

export function csvHeader(titles: readonly string[]): string {
  return BYTE_ORDER_MARK + csvLine(titles.map((value) => ({ value })));
}

export function csvLine(cells: SheetCell[]): string {
  const texts = cells.map(({ value }) => {
    if (typeof value === 'string') return asText(value);
    if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
    if (value === null || typeof value === 'number') return value;
    return 'answer' in value ? asText(value.answer, value.file) : asText(value.text);
  });
  // Where the list separator is a semicolon, Excel would begin a new cell, and so a formula, after one.
  return stringify([texts], { record_delimiter: 'windows', quoted_match: /[\n\t;]/ });
}

/** A spreadsheet would run text that begins like a formula. */
function asText(text: string, wholeIn = 'results.jsonl'): string {
  const cell = fitted(text, wholeIn, LONGEST_CELL - 1);
  return FORMULA.test(cell) && !NUMBER.test(cell) ? `'${cell}` : cell;
}
