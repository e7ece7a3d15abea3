/** CSV and TSV text, split into a header and rows. */
import { CsvError, type Options, parse } from 'csv-parse/sync';
import { MAX_BATCH_JOBS, tooManyJobs } from '../batch.js';
import { type Header, holdsData, type Row, type Table, width } from './grid.js';
import { findHeader, type HeaderScore, ROWS_ABOVE_HEADER, type TopRow } from './header.js';
import { errorAt } from './text-file.js';

const DELIMITERS = [',', ';', '\t', '|'];
/** The delimiter for a table of one column. No text holds this character, so cells keep their commas. */
const NO_DELIMITER = '\0';
const MAX_HEADER_CHARACTERS = 100_000;
const OPEN_QUOTE = 'a cell begins with a quote that is never closed. Inside a quoted cell, write " as ""';

/** The delimiter is the one that gives the best header, and the most rows of its length, unless a `sep=` line declares it. */
export function splitTable(text: string, path: string, score: HeaderScore): Table | undefined {
  const declared = /^"?sep=(.)/i.exec(text)?.[1];
  const [found] = (declared ? [declared] : DELIMITERS)
    .flatMap((delimiter) => {
      const top = topRows(text, delimiter).slice(declared ? 1 : 0);
      const header = findHeader(top, score);
      if (!header) return [];
      const fitting = top.filter(({ cells }) => width(header) > 1 && cells.length === header.cells.length);
      return [
        {
          delimiter,
          header,
          rank: [score(header.cells), fitting.length, width(header), header.cells.length, -header.line],
        },
      ];
    })
    .sort((a, b) => b.rank.map((value, at) => value - (a.rank[at] ?? 0)).find(Boolean) ?? 0);
  if (!found) return undefined;

  const { header } = found;
  const body = text.slice(text.split('\n', header.lastLine).join('\n').length + 1);
  const delimiter = header.cells.length === 1 ? NO_DELIMITER : found.delimiter;
  return { header, delimiter, rows: rowsOf(body, { path, delimiter, header }) };
}

/** Each row is parsed by itself, so that a stray quote in a title does not swallow the header. */
function topRows(text: string, delimiter: string): TopRow[] {
  const rows: TopRow[] = [];
  for (let at = 0, line = 1; at < text.length && rows.length <= ROWS_ABOVE_HEADER;) {
    const rest = text.slice(at, at + MAX_HEADER_CHARACTERS);
    const whole = firstRecord(rest, delimiter);
    const isWellQuoted =
      whole !== undefined && !whole.some((cell) => mayHaveOpenQuote(cell) && !rest.includes(quoted(cell)));
    const record = isWellQuoted ? whole : (firstRecord(rest.split('\n', 1).join(), delimiter) ?? []);
    const lastLine = line + record.join('').split('\n').length - 1;
    rows.push({ line, lastLine, cells: record.map((cell) => cell.trim()) });
    for (; line <= lastLine; line++) at = text.indexOf('\n', at) + 1 || text.length;
  }
  return rows;
}

function firstRecord(text: string, delimiter: string): string[] | undefined {
  return parse(text, { ...dialect(delimiter), to: 1, skip_records_with_error: true })[0];
}

/** With lenient quoting, a cell whose quote is never closed keeps that quote and takes in the following lines. */
function mayHaveOpenQuote(cell: string): boolean {
  return cell.startsWith('"') && cell.includes('\n');
}

function rowsOf(body: string, table: { path: string; delimiter: string; header: Header }): Row[] {
  const { path, delimiter, header } = table;
  const rows: Row[] = [];
  let line = header.lastLine + 1;
  let followsGap = false;
  let checkedUpTo = 0;
  const collect = (record: string[], { lines }: { lines: number }): null => {
    // Such a cell is valid only if the file has it with correct quoting.
    for (const cell of record.filter(mayHaveOpenQuote)) {
      checkedUpTo = body.indexOf(quoted(cell), checkedUpTo);
      if (checkedUpTo < 0) throw errorAt(path, line, OPEN_QUOTE);
    }
    const row = { line, cells: record.map((cell) => cell.trim()), followsGap };
    if (holdsData(row, header)) rows.push(row);
    followsGap = width(row) === 0;
    if (rows.length > MAX_BATCH_JOBS) throw tooManyJobs(path);
    line = header.lastLine + lines + 1;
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

function dialect(delimiter: string): Options {
  return { delimiter, record_delimiter: '\n', ltrim: true, relax_quotes: true, relax_column_count: true };
}

function quoted(cell: string): string {
  return `"${cell.replaceAll('"', '""')}"`;
}
