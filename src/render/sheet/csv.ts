import { stringify } from 'csv-stringify/sync';
import type { SheetValue } from './layout.js';
import { fitted, LONGEST_CELL } from './text.js';

/** Without it, Excel does not read the file as UTF-8. */
export const BYTE_ORDER_MARK = '\ufeff';

const FORMULA = /^(\s*[=+\-@＝＋－＠]|\t)/;
const NUMBER = /^-\d+([.,]\d+)?$/;

export function csvLine(values: SheetValue[], answerFile = ''): string {
  const texts = values.map((value) => {
    if (typeof value === 'string') return asText(value, 'results.jsonl');
    if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
    if (value === null || typeof value === 'number') return value;
    return 'answer' in value ? asText(value.answer, answerFile) : 'day' in value ? value.day : value.usd;
  });
  // Where the list separator is a semicolon, Excel would begin a new cell, and so a formula, after one.
  return stringify([texts], { record_delimiter: 'windows', quoted_match: /[\n\t;]/ });
}

/** A spreadsheet would run text that begins like a formula. */
function asText(text: string, wholeIn: string): string {
  const cell = fitted(text, wholeIn, LONGEST_CELL - 1);
  return FORMULA.test(cell) && !NUMBER.test(cell) ? `'${cell}` : cell;
}
