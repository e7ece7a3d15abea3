import { CsvError, type Options, parse } from 'csv-parse/sync';
import { MAX_BATCH_JOBS, tooManyJobs } from '../batch.js';
import { COMMENT, errorAt } from './text-file.js';

export interface Row {
  line: number;
  cells: string[];
}

export interface Table {
  header: Row;
  rows: Row[];
}

const DELIMITERS = [',', ';', '\t', '|'];
/** No text holds this, so a table of one column keeps its commas. */
const NO_DELIMITER = '\0';
const LINES_ABOVE_HEADER = 50;
const MAX_HEADER_CHARACTERS = 100_000;
const OPEN_QUOTE = 'a cell begins with a quote that is never closed. Inside a quoted cell, write " as ""';

/**
 * Splits a table into its header and the rows below it. The header is the widest of the first lines that
 * `isHeader` accepts, which also settles the delimiter and skips any title or `sep=` line.
 */
export function splitTable(
  text: string,
  path: string,
  isHeader: (cells: string[]) => boolean,
): Table | undefined {
  const declared = /^"?sep=(.)/i.exec(text)?.[1];
  const top = text.split('\n', LINES_ABOVE_HEADER + 1);
  const [found] = (declared ? [declared] : DELIMITERS)
    .flatMap((delimiter) =>
      top.map((content, index) => ({
        delimiter,
        line: index + 1,
        cells: cellsOf(content.slice(0, MAX_HEADER_CHARACTERS), delimiter),
      })),
    )
    .filter(({ cells }) => isHeader(cells))
    .sort((a, b) => width(b.cells) - width(a.cells) || b.cells.length - a.cells.length || a.line - b.line);
  if (!found) return undefined;

  const body = text.slice(top.slice(0, found.line).join('\n').length + 1);
  const delimiter = found.cells.length === 1 ? NO_DELIMITER : found.delimiter;
  return { header: found, rows: rowsOf(body, { path, delimiter, header: found }) };
}

/** The same for a sheet, whose cells are already apart. */
export function splitSheet(grid: string[][], isHeader: (cells: string[]) => boolean): Table | undefined {
  const all = grid.map((cells, index) => ({ line: index + 1, cells }));
  const [header] = all
    .slice(0, LINES_ABOVE_HEADER + 1)
    .filter(({ cells }) => isHeader(cells))
    .sort((a, b) => width(b.cells) - width(a.cells));
  return header && { header, rows: all.slice(header.line).filter(({ cells }) => holdsJob(cells, header)) };
}

function holdsJob(cells: string[], header: Row): boolean {
  const isComment = width(cells) === 1 && COMMENT.test(cells[0] ?? '');
  const repeatsHeader = header.cells.every((name, index) => name === cells[index]);
  return width(cells) > 0 && !isComment && !repeatsHeader;
}

function rowsOf(body: string, table: { path: string; delimiter: string; header: Row }): Row[] {
  const { path, delimiter, header } = table;
  const rows: Row[] = [];
  let line = header.line + 1;
  let checkedUpTo = 0;
  const collect = (record: string[], { lines }: { lines: number }): null => {
    // Lenient quoting keeps the opening quote of a cell that ran on into other rows. Such a cell was not
    // written the way that it would be quoted.
    for (const cell of record.filter((text) => text.startsWith('"') && text.includes('\n'))) {
      checkedUpTo = body.indexOf(quoted(cell), checkedUpTo);
      if (checkedUpTo < 0) throw errorAt(path, line, OPEN_QUOTE);
    }
    const cells = record.map((cell) => cell.trim());
    if (holdsJob(cells, header)) rows.push({ line, cells });
    if (rows.length > MAX_BATCH_JOBS) throw tooManyJobs(path);
    line = header.line + lines + 1;
    return null;
  };
  try {
    parse(body, { ...dialect(delimiter), on_record: collect });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if (error.code === 'CSV_QUOTE_NOT_CLOSED') throw errorAt(path, line, OPEN_QUOTE);
    throw errorAt(path, line, `this is not valid CSV (${error.code})`);
  }
  return rows;
}

function cellsOf(line: string, delimiter: string): string[] {
  const [cells = []] = parse(line, { ...dialect(delimiter), skip_records_with_error: true });
  return cells.map((cell) => cell.trim());
}

function dialect(delimiter: string): Options {
  return { delimiter, record_delimiter: '\n', ltrim: true, relax_quotes: true, relax_column_count: true };
}

function quoted(cell: string): string {
  return `"${cell.replaceAll('"', '""')}"`;
}

function width(cells: string[]): number {
  return cells.filter((cell) => cell !== '').length;
}
