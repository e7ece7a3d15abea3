/** The tables of an `.xlsx` workbook. */
import { unzipSync } from 'fflate';
import { cellRef, readXlsx, streamXlsxRows, type Workbook } from 'hucre/xlsx';
import { LonghaulError, messageOf } from '../../core/errors.js';
import { excerpt } from '../../core/text.js';
import type { Row } from './grid.js';
import { readBytes } from './text-file.js';
import { rowsOfSheet } from './workbook-cells.js';

interface SheetRows {
  name: string;
  /** The rows that hold anything. */
  rows: Row[];
}

const MAX_MEGABYTES = 50;
const MAX_UNPACKED_MEGABYTES = 150;
/** The library keeps every cell above and to the left of a sheet's last one in memory, even the empty ones. */
const MAX_CELLS = 20_000_000;
/** Rows to read past the last value. The search for that value cannot see formulas that have no saved result. */
const SPARE_ROWS = 1000;

/** The container of the old `.xls` format, in which Excel also wraps a workbook that has a password. */
const COMPOUND_FILE = Buffer.from('d0cf11e0a1b11ae1', 'hex');
const ENCRYPTED_PART = Buffer.from('EncryptedPackage', 'utf16le');

/** The sheets that a person sees, in their order. */
export async function readSheets(path: string): Promise<SheetRows[]> {
  const bytes = await readBytes(path, MAX_MEGABYTES);
  if (bytes.subarray(0, COMPOUND_FILE.length).equals(COMPOUND_FILE)) {
    throw new LonghaulError(
      bytes.includes(ENCRYPTED_PART)
        ? `${path} is encrypted. Save a copy without its password.`
        : `${path} is in the old .xls format. Save it as "Excel Workbook (.xlsx)".`,
    );
  }
  try {
    assertUnpacksSafely(bytes, path);
    const workbook = await readFilledPart(bytes, path);
    return workbook.sheets.map((sheet) => ({ name: sheet.name, rows: rowsOfSheet(sheet, workbook) }));
  } catch (cause) {
    if (cause instanceof LonghaulError) throw cause;
    throw new LonghaulError(
      `${path} is damaged, or is not an .xlsx workbook (${excerpt(messageOf(cause), 100)}). Open it and save it again.`,
      { cause },
    );
  }
}

/**
 * A small archive can unpack to any size. The library stops at the size that a part declares, so those sizes are added
 * up.
 */
function assertUnpacksSafely(bytes: Buffer, path: string): void {
  let total = 0;
  unzipSync(bytes, {
    filter: ({ size, originalSize }) => {
      // Deflate expands about a thousand times at most.
      total += originalSize || size * 1000;
      return false;
    },
  });
  if (total > MAX_UNPACKED_MEGABYTES * 1e6) {
    throw new LonghaulError(
      `${path} unpacks to more than ${MAX_UNPACKED_MEGABYTES} MB. Copy the table to a new workbook, or save it as "CSV UTF-8".`,
    );
  }
}

/** A format that was given to whole columns leaves a million empty rows, which must not be held in memory. */
async function readFilledPart(bytes: Buffer, path: string): Promise<Workbook> {
  const sheets: number[] = [];
  const last = { row: 0, column: 0 };
  let cells = 0;
  for (const index of await visibleSheets(bytes)) {
    const end = await lastFilledCell(bytes, index);
    if (!end) continue;
    cells += (end.row + 1) * (end.column + 1);
    if (cells > MAX_CELLS) {
      throw new LonghaulError(
        `${path} spans more than ${MAX_CELLS.toLocaleString('en')} cells. Delete any stray cell far from the table, or copy the table to a new workbook.`,
      );
    }
    sheets.push(index);
    last.row = Math.max(last.row, end.row + SPARE_ROWS);
    last.column = Math.max(last.column, end.column);
  }
  return readXlsx(bytes, {
    sheets: ({ index }) => sheets.includes(index),
    range: `A1:${cellRef(last.row, last.column)}`,
    maxRows: last.row + 1,
    readStyles: true,
  });
}

async function visibleSheets(bytes: Buffer): Promise<number[]> {
  const visible: number[] = [];
  await readXlsx(bytes, {
    sheets: ({ index, hidden, veryHidden }) => {
      if (!hidden && !veryHidden) visible.push(index);
      return false;
    },
  });
  return visible;
}

/** Undefined for a sheet that is only a chart. */
async function lastFilledCell(
  bytes: Buffer,
  sheet: number,
): Promise<{ row: number; column: number } | undefined> {
  const last = { row: 0, column: 0 };
  try {
    for await (const { index, values } of streamXlsxRows(bytes, { sheet })) {
      const column = values.findLastIndex((value) => value !== null && value !== '');
      if (column < 0) continue;
      last.row = Math.max(last.row, index);
      last.column = Math.max(last.column, column);
    }
  } catch (error) {
    if (messageOf(error).includes('missing worksheet file')) return undefined;
    throw error;
  }
  return last;
}
