/** Reads the names in the first column of a file. A header or a title among them does no harm, so none is looked for. */
import { extname } from 'node:path';
import { splitTable } from './csv.js';
import type { Row } from './grid.js';
import { assertNoOtherSpreadsheet } from './table-file.js';
import { MAX_TEXT_MEGABYTES, readText } from './text-file.js';

export async function readFirstColumn(path: string): Promise<string[]> {
  assertNoOtherSpreadsheet(path);
  if (extname(path).toLowerCase() === '.xlsx') {
    const { readSheets } = await import('./workbook.js');
    return (await readSheets(path)).flatMap(({ rows }) => namesIn(rows));
  }
  const text = await readText(path, MAX_TEXT_MEGABYTES);
  const lines = text.split('\n').map((line) => ({ cells: [line.trim()] }));
  if (extname(path).toLowerCase() === '.txt' && !text.includes('\t')) return firstColumnOf(lines);
  const table = splitTable(text, path, (titles) => Number(titles.some(Boolean)));
  if (!table) return [];
  // In a file of one column, a comma in the first line is mistaken for a delimiter. Such a file is read by lines.
  const rows = [table.header, ...table.rows];
  const isOneColumn = rows.filter(({ cells }) => cells.length === 1).length > rows.length / 2;
  const above = lines.slice(0, table.header.line - 1);
  return [...firstColumnOf(isOneColumn && table.header.cells.length > 1 ? lines : above), ...namesIn(rows)];
}

/** The first column, and also a column titled "name", in case someone has moved it in a list that `find` wrote. */
function namesIn(rows: Row[]): string[] {
  const moved = rows[0]?.cells.findIndex((title) => title.toLowerCase() === 'name') ?? -1;
  return [...firstColumnOf(rows), ...(moved > 0 ? rows.flatMap(({ cells }) => cells[moved] || []) : [])];
}

/** The first column that holds anything. A sheet can begin with empty columns. */
function firstColumnOf(rows: Pick<Row, 'cells'>[]): string[] {
  const starts = rows.map(({ cells }) => cells.findIndex(Boolean)).filter((start) => start >= 0);
  const first = starts.reduce((least, start) => Math.min(least, start), Infinity);
  return rows.flatMap(({ cells }) => cells[first] || []);
}
