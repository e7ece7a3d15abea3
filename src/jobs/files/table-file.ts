/** Reads the table of a CSV file or a workbook. */
import { extname } from 'node:path';
import { LonghaulError } from '../../core/errors.js';
import { unguarded } from '../../core/formula-guard.js';
import { excerpt } from '../../core/text.js';
import { MAX_BATCH_JOBS, tooManyJobs } from '../batch.js';
import { splitTable } from './csv.js';
import { holdsData, type Row, type Table, width } from './grid.js';
import { findHeader, type HeaderScore, ROWS_ABOVE_HEADER } from './header.js';
import { MAX_TEXT_MEGABYTES, readText } from './text-file.js';

export interface TableSearch {
  score: HeaderScore;
  /** No column title is known in advance, so any row can be the header. */
  hasNoKnownTitle?: boolean;
  /** What the header must have, for the message if there is none. */
  wanted: string;
  warn: (message: string) => void;
}

export async function readTableFile(path: string, search: TableSearch): Promise<Table> {
  assertNoOtherSpreadsheet(path);
  if (extname(path).toLowerCase() === '.xlsx') return withoutGuards(await tableOfWorkbook(path, search));
  return tableOfText(await readText(path, MAX_TEXT_MEGABYTES), path, search);
}

export function tableOfText(text: string, path: string, { score, wanted }: TableSearch): Table {
  const table = splitTable(text, path, score);
  if (!table) throw noHeader(text, path, wanted);
  return withoutGuards(table);
}

/** A workbook can have them too, if it was saved from one of our CSV files. */
function withoutGuards(table: Table): Table {
  for (const row of [table.header, ...table.rows]) row.cells = row.cells.map(unguarded);
  return table;
}

export function assertNoOtherSpreadsheet(path: string): void {
  if (/\.(xls[mb]?|ods|numbers)$/i.test(path))
    throw new LonghaulError(
      `${path} is a spreadsheet in an old or other format. Save it as .xlsx or "CSV UTF-8", and give that file.`,
    );
}

/** The first sheet that has rows under the best header. A cover sheet may mention one of the columns. */
async function tableOfWorkbook(
  path: string,
  { score, hasNoKnownTitle, wanted, warn }: TableSearch,
): Promise<Table> {
  const { readSheets } = await import('./workbook.js');
  const sheets = await readSheets(path);
  const tables = sheets.flatMap(({ name, rows }) => {
    const table = splitSheet(rows, score);
    return table ? [{ name, ...table }] : [];
  });
  const filled = tables.filter(({ rows }) => rows.length > 0);
  const table = filled.toSorted((a, b) => score(b.header.cells) - score(a.header.cells))[0] ?? tables[0];
  if (!table) {
    const firstRow = sheets.flatMap(({ rows }) => rows).find((row) => width(row) > 0);
    throw noHeader(firstRow?.cells.filter(Boolean).join(', ') ?? '', path, wanted);
  }
  const wider = filled.find(({ header }) => width(header) > 1);
  if (
    hasNoKnownTitle &&
    wider &&
    width(table.header) === 1 &&
    score(table.header.cells) === score(wider.header.cells)
  ) {
    throw new LonghaulError(
      `${path}: the list could be on the sheet "${table.name}" or "${wider.name}". Name its key column with --key.`,
    );
  }
  if (table.rows.length > MAX_BATCH_JOBS) throw tooManyJobs(path);
  if (filled.length > 1) warn(`${path}: only the sheet "${table.name}" is read.`);
  return table;
}

function splitSheet(rows: Row[], score: HeaderScore): Table | undefined {
  const first = new Map(rows.slice(0, ROWS_ABOVE_HEADER + 1).map((row) => [row.line, row]));
  const top = Array.from({ length: ROWS_ABOVE_HEADER + 1 }, (_, index) => ({
    ...(first.get(index + 1) ?? { line: index + 1, cells: [] }),
    lastLine: index + 1,
  }));
  const header = findHeader(top, score);
  if (!header) return undefined;
  const filled = new Set(rows.filter((row) => width(row) > 0).map(({ line }) => line));
  const below = rows.filter((row) => row.line > header.lastLine && holdsData(row, header));
  return { header, rows: below.map((row) => ({ ...row, followsGap: !filled.has(row.line - 1) })) };
}

function noHeader(text: string, path: string, wanted: string): LonghaulError {
  if (text.trim() === '') return new LonghaulError(`${path} is empty.`);
  return new LonghaulError(`${path} begins "${excerpt(text, 60)}", and has no header with ${wanted}.`);
}
