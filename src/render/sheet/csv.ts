import { stringify } from 'csv-stringify/sync';
import { guarded } from '../../core/formula-guard.js';
import { fitted, LONGEST_CELL } from './text.js';
import type { SheetCell } from './values.js';

/** Without it, Excel does not read the file as UTF-8. */
const BYTE_ORDER_MARK = '\ufeff';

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

function asText(text: string, wholeIn = 'results.jsonl'): string {
  return guarded(fitted(text, wholeIn, LONGEST_CELL - 1));
}
