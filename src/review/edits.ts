/** What a person has changed in a results sheet, or has typed under `correct value` in an audit's. */
import { LonghaulError } from '../core/errors.js';
import { type CellValue, type Column, describeType, sharingDescriptions } from '../core/job/columns.js';
import { correctionsFor } from '../core/job/corrections.js';
import type { CellEdit } from '../core/log/review.js';
import { excerpt } from '../core/text.js';
import type { Row } from '../jobs/files/grid.js';
import type { Edits } from '../store/corrections.js';
import { cellOf, columnNamed, type TableCell } from './batch-table.js';
import type { MatchedRow, ReturnedSheet } from './returned-sheet.js';
import { type DayOrder, daysIn } from './typed-dates.js';
import { readingsOf, shows, type Typed } from './typed-values.js';

interface FoundEdit {
  key: string;
  /** What the table showed. */
  before: CellValue;
  edit: CellEdit;
}

export interface FoundEdits {
  edits: FoundEdit[];
  /** Cells that nobody touched, and that the batch has changed since the sheet was written. */
  outdated: number;
  /** Corrected cells in which the sheet has an earlier value, and may just be older than the correction. */
  keptCorrections: number;
}

/** A cell of the sheet, beside the one of the batch that it stands for. */
interface Pair extends MatchedRow {
  column: Column;
  typed: Typed;
  cell: TableCell;
}

const MOST_PROBLEMS = 20;

/** Throws, and names every cell, if a changed value does not fit its column. */
export function editsIn(sheet: ReturnedSheet, stored: Edits): FoundEdits {
  const pairs = [...pairsOf(sheet, stored)];
  const orders = dayOrdersIn(pairs);
  const edits = new Map<string, FoundEdit & { line: Row }>();
  const problems: string[] = [];
  let outdated = 0;
  let keptCorrections = 0;

  for (const pair of pairs) {
    const { line, rows, column, typed, cell } = pair;
    const order = orders.get(column.name);
    if (rows.some((row) => shows(typed, column, cellOf(row, column, stored).value, order))) continue;
    const readings = readingsOf(typed, column, order);
    if (isUntouched(pair, readings, sheet) || wasTakenBefore(pair, readings, sheet, stored)) {
      if (cell.shown?.corrected) keptCorrections += 1;
      else outdated += 1;
      continue;
    }
    const [{ key, name, mark, columns }] = rows;
    const place = `${sheet.placeOf(line)} (${excerpt(key, 60)}), column "${column.name}"`;
    const [value] = readings;
    const id = JSON.stringify([mark, column.name]);
    const twin = edits.get(id);
    if (value === undefined || readings.length > 1)
      problems.push(`${place}: ${misfit(typed, column, readings)}.`);
    else if (twin && twin.edit.value !== value)
      problems.push(`${place}: ${sheet.placeOf(twin.line)} gives this cell another value.`);
    else {
      const { value: was = null, asOf = new Date().toISOString() } = cell.researched ?? {};
      // A manifest of format 2 does not mark such columns.
      const marked: Column = sharingDescriptions(columns).includes(column)
        ? { ...column, isByName: true }
        : column;
      const edit = { row: name, column: marked, value, was, asOf, replaces: cell.correction?.number };
      edits.set(id, { key, before: cell.value, edit, line });
    }
  }

  if (problems.length === 0) return { edits: [...edits.values()], outdated, keptCorrections };
  const more = problems.length > MOST_PROBLEMS ? [`And ${problems.length - MOST_PROBLEMS} more.`] : [];
  throw new LonghaulError(
    [...problems.slice(0, MOST_PROBLEMS), ...more, 'Nothing was corrected.'].join('\n'),
  );
}

function* pairsOf(sheet: ReturnedSheet, stored: Edits): Generator<Pair> {
  const { isAudit, isResults } = sheet;
  const [nameAt, valueAt] = [sheet.positionOf('column'), sheet.positionOf('correct value')];
  const positions = sheet.columnPositions();
  for (const matched of sheet.matched) {
    const {
      line,
      rows: [row],
    } = matched;
    const audited = isAudit ? columnNamed(row, sheet.typedAt(line, nameAt).text) : undefined;
    for (const column of isAudit ? [audited ?? []].flat() : row.columns) {
      const position = isAudit ? valueAt : positions.get(column.name);
      const typed = sheet.typedAt(line, position);
      // A CSV row that ends early has lost its cells, and nobody has emptied them.
      const isEmptied = isResults && position !== undefined && position < line.cells.length;
      if (typed.text !== '' || isEmptied)
        yield { ...matched, column, typed, cell: cellOf(row, column, stored) };
    }
  }
}

/**
 * Whether the cell holds what it was written with. A results sheet without stamps, such as one of 0.2.0, may have been
 * written with any value that the research has had.
 */
function isUntouched(
  { stamp, column, typed, cell }: Pair,
  readings: CellValue[],
  sheet: ReturnedSheet,
): boolean {
  if (stamp) return readings.some((value) => stamp.had(column.name, value));
  const { researched, correction } = cell;
  const values = [researched?.value, researched?.earlier?.value, correction?.was];
  return sheet.isResults && values.some((value) => value !== undefined && shows(typed, column, value));
}

/** Whether the cell holds an older correction, in a sheet that was written before the newer one replaced it. */
function wasTakenBefore(
  { rows: [row], stamp, column, cell }: Pair,
  readings: CellValue[],
  sheet: ReturnedSheet,
  stored: Edits,
): boolean {
  if (!(sheet.isResults || sheet.isAudit) || stamp?.had(column.name, cell.value)) return false;
  const position = row.columns.findIndex(({ name }) => name === column.name);
  return stored
    .ofRow(row.name)
    .some((edit) => readings.includes(edit.value) && correctionsFor(row.columns, [edit])[position]);
}

/**
 * Finds whether the day or the month comes first. A spreadsheet writes all dates of a CSV file alike, so the unchanged
 * cells show it.
 */
function dayOrdersIn(pairs: Pair[]): Map<string, DayOrder> {
  const seen = new Map<string, Set<DayOrder>>();
  for (const { column, typed, cell } of pairs) {
    if (column.type !== 'date' || !/^\d\d?[/-]\d\d?[/-]/.test(typed.text)) continue;
    const [day, ...others] = daysIn(typed.text);
    if (day !== cell.value || others.length > 0) continue;
    const [first = 0, second = 0] = typed.text.split(/\D/).map(Number);
    if (first !== second)
      seen.set(column.name, (seen.get(column.name) ?? new Set<DayOrder>()).add(first > 12 ? 'day' : 'month'));
  }
  return new Map(
    [...seen].flatMap(([name, orders]) =>
      [...orders].flatMap((order) => (orders.size === 1 ? [[name, order] as const] : [])),
    ),
  );
}

function misfit({ text, isUnsavedFormula }: Typed, { type }: Column, readings: CellValue[]): string {
  if (isUnsavedFormula) return 'its formula has no saved value';
  const typed = `"${excerpt(text, 60)}"`;
  if (readings.length > 1) return `${typed} could be ${readings.join(' or ')}. Write it in one of those ways`;
  const wanted = {
    text: 'a value',
    number: 'a number',
    boolean: 'yes or no',
    date: 'a date, such as 2026-03-04',
  };
  return `${typed} is not ${Array.isArray(type) ? describeType(type) : wanted[type]}`;
}
