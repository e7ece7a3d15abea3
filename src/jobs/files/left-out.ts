/** Finds the rows of a table that must not become jobs: hidden rows, headings, units, totals and footnotes. */
import { excerpt, plural } from '../../core/text.js';
import { looseName } from '../template.js';
import { type Row, type Table, width } from './grid.js';
import { lineWord } from './text-file.js';

type Reason = 'hidden' | 'heading' | 'units' | 'total' | 'footnote' | 'blank';

const REASONS: Record<Reason, string> = {
  hidden: 'hidden in the sheet',
  heading: 'a heading merged across columns',
  units: 'the units of the columns',
  total: 'a total',
  footnote: 'a note under the table',
  blank: 'formulas that show nothing',
};

const NOTE_LABEL =
  /^(?:(?:(?:data )?sources?|(?:foot)?notes?|n\.?b\.?|remarks?|key|legend|(?:last )?updated|as of|quellen?|hinweis|anmerkung|stand|fuente|fonte|notas?|来源|资料来源|注|出典)\s*\d?\s*[:：]|[*†‡©¹²³]|[([]\d[)\]]\s)/iu;
const TOTAL_LABEL =
  /^(?:(?:grand |sub-?)?totals?|sum|average|mean|summe|gesamt|totale?|totaal|合计|总计|合計)\s*:?$/iu;
const NO_UNIT = /^[([]?[-–—][)\]]?$/;
const SENTENCE_WORDS = 5;
const MAX_ROWS_AT_END = 30;
const MAX_LISTED = 5;

/** The rows that become jobs. All others are named in a warning. */
export function listedRows(table: Table, path: string, warn: (message: string) => void): Row[] {
  const reasons = new Map<Row, Reason>();
  for (const row of table.rows) {
    if (row.isHidden) reasons.set(row, 'hidden');
    else if (row.isBanner && width(table.header) > 1) reasons.set(row, 'heading');
    else if (width(row) === 0 && !row.details?.some((cell) => cell?.formula === 'unsaved'))
      reasons.set(row, 'blank');
  }
  const [first, second] = table.rows;
  if (first && second && holdsUnits(first, second, table.header)) reasons.set(first, 'units');
  // A total may count the hidden rows, or leave them out.
  const shown = table.rows.filter((row) => !reasons.has(row));
  for (const rows of [shown, table.rows])
    for (const [row, reason] of endOfTable({ header: table.header, rows }))
      if (!reasons.has(row)) reasons.set(row, reason);

  for (const [reason, words] of Object.entries(REASONS)) {
    const rows = table.rows.filter((row) => reasons.get(row) === reason);
    if (rows.length > 0)
      warn(`${path}: left out ${plural(rows.length, 'row')} (${words}): ${listOf(rows, path)}.`);
  }
  return table.rows.filter((row) => !reasons.has(row));
}

/** Whether a row has no name, and has units such as "EUR m" in the columns where the next row has numbers. */
function holdsUnits(row: Row, next: Row, header: Row): boolean {
  const nameAt = header.cells.findIndex(Boolean);
  const isAboveNumber = (cell: string, column: number): boolean =>
    column > nameAt && !/\d/.test(cell) && /^\P{L}*\d\P{L}*$/u.test((next.cells[column] ?? '').slice(0, 50));
  const isUnit = (cell: string, column: number): boolean => NO_UNIT.test(cell) || isAboveNumber(cell, column);
  return (
    width(row) > 0 && width(header) > 1 && row.cells.every((cell, column) => !cell || isUnit(cell, column))
  );
}

/** The totals and notes that follow the last row of the list, from the bottom up. */
function* endOfTable({ header, rows }: Table): Generator<[Row, Reason]> {
  const promptAt = header.cells.findIndex((title) => looseName(title) === 'prompt');
  const firstCandidate = Math.max(1, rows.length - MAX_ROWS_AT_END);
  for (let index = rows.length - 1; index >= firstCandidate; index--) {
    const row = rows[index];
    // A row with a prompt is always a job, although a prompt can look like a note.
    if (!row || (row.cells[promptAt] && (promptAt > 0 || width(header) === 1))) return;
    const gap = rows.findLastIndex(({ followsGap }, at) => followsGap && at > 0 && at <= index);
    const block = gap < firstCandidate ? [] : rows.slice(gap, index + 1);
    const standsApart = block.length > 0 && block.every((each) => isLabelled(each) || width(each) === 1);
    const reason = reasonAtEnd(row, rows.slice(0, standsApart ? gap : index), standsApart, promptAt >= 0);
    if (!reason) return;
    yield [row, reason];
  }
}

/**
 * Why a row at the end is left out, if it is. "Total" is also a company, so that word alone decides only below an
 * empty row.
 */
function reasonAtEnd(row: Row, above: Row[], standsApart: boolean, isPrompt: boolean): Reason | undefined {
  const text = row.cells.find(Boolean) ?? '';
  if (TOTAL_LABEL.test(text)) return standsApart || addsUp(row, above) ? 'total' : undefined;
  const isLone = width(row) === 1 && above.every((each) => width(each) > 1 || isLabelled(each));
  if (NOTE_LABEL.test(text)) return isLone || (standsApart && !isPrompt) ? 'footnote' : undefined;
  const column = row.cells.indexOf(text);
  const isProse =
    wordsIn(text) >= SENTENCE_WORDS &&
    above.every(({ cells }) => wordsIn(cells[column] ?? '') < wordsIn(text));
  return standsApart && isLone && isProse && !isPrompt ? 'footnote' : undefined;
}

function isLabelled({ cells }: Row): boolean {
  const text = cells.find(Boolean) ?? '';
  return NOTE_LABEL.test(text) || TOTAL_LABEL.test(text);
}

/** Whether the row has a cell that is the sum of its column, or a formula with no saved value. */
function addsUp(total: Row, above: Row[]): boolean {
  const numberAt = ({ cells, details }: Row, column: number): number =>
    details?.[column]?.number ?? Number(cells[column]?.replace(/[^\d.-]/g, ''));
  return total.cells.some((_, column) => {
    if (total.details?.[column]?.formula === 'unsaved') return true;
    const sum = above.reduce((soFar, row) => soFar + (numberAt(row, column) || 0), 0);
    return above.length > 1 && sum !== 0 && Math.abs(numberAt(total, column) / sum - 1) < 1e-9;
  });
}

function wordsIn(text: string): number {
  return text.split(/\s+/).length;
}

function listOf(rows: Row[], path: string): string {
  const listed = rows.slice(0, MAX_LISTED).map(({ line, cells }) => {
    const text = cells.find(Boolean);
    return `${lineWord(path)} ${line}${text === undefined ? '' : ` "${excerpt(text, 40)}"`}`;
  });
  return listed.join(', ') + (rows.length > listed.length ? ' and more' : '');
}
