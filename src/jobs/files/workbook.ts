/** An `.xlsx` workbook, read as a table: the first sheet that holds one. */
import readExcelFile from 'read-excel-file/node';
import { LonghaulError, messageOf } from '../../core/errors.js';
import { excerpt } from '../../core/text.js';
import { looseName, MAX_BATCH_JOBS, tooManyJobs, variablesIn } from '../batch.js';
import type { Listing, Reading } from './listing.js';
import { splitSheet } from './rows.js';
import { headerTest, listTable, noHeader } from './table.js';
import { checkedArchive } from './workbook-archive.js';

/** The container of the old `.xls` format, in which Excel also wraps a workbook that has a password. */
const COMPOUND_FILE = Buffer.from('d0cf11e0a1b11ae1', 'hex');
const ENCRYPTED_PART = Buffer.from('EncryptedPackage', 'utf16le');
const EXCEL_DIGITS = 15;

export async function readWorkbook(bytes: Buffer, reading: Reading): Promise<Listing> {
  const { path, template = '', warn } = reading;
  const sheets = await sheetsOf(bytes, path);
  const tables = sheets.flatMap(({ name, grid }) => {
    const table = splitSheet(grid, headerTest(reading));
    return table ? [{ name, ...table }] : [];
  });
  const filled = tables.filter(({ rows }) => rows.length > 0);
  // A cover sheet may mention one of the columns.
  const complete = filled.find(({ header }) =>
    variablesIn(template).every((name) => header.cells.map(looseName).includes(looseName(name))),
  );
  const table = complete ?? filled[0] ?? tables[0];
  if (!table) {
    const firstRow = sheets.flatMap(({ grid }) => grid).find((cells) => cells.some(Boolean));
    throw noHeader(firstRow?.filter(Boolean).join(', ') ?? '', reading);
  }
  if (table.rows.length > MAX_BATCH_JOBS) throw tooManyJobs(path);
  if (filled.length > 1) warn(`${path}: only the sheet "${table.name}" is read.`);
  return listTable(table, reading);
}

async function sheetsOf(bytes: Buffer, path: string): Promise<{ name: string; grid: string[][] }[]> {
  if (bytes.subarray(0, COMPOUND_FILE.length).equals(COMPOUND_FILE)) {
    throw new LonghaulError(
      bytes.includes(ENCRYPTED_PART)
        ? `${path} is encrypted. Save a copy without its password.`
        : `${path} is in the old .xls format. Save it as "Excel Workbook (.xlsx)".`,
    );
  }
  try {
    const sheets = await readExcelFile(checkedArchive(bytes, path), { parseNumber: numberText });
    return sheets.map(({ sheet, data }) => ({ name: sheet, grid: data.map((row) => row.map(cellText)) }));
  } catch (cause) {
    if (cause instanceof LonghaulError) throw cause;
    throw new LonghaulError(
      `${path} is damaged, or is not an .xlsx workbook (${excerpt(messageOf(cause), 100)}). Open it and save it again.`,
      { cause },
    );
  }
}

/** A workbook stores 1.1 as 1.1000000000000001, and shows 15 digits. */
function numberText(stored: string): string {
  return /^-?\d+$/.test(stored) ? stored : String(Number(Number(stored).toPrecision(EXCEL_DIGITS)));
}

function cellText(value: string | boolean | Date | null): string {
  if (value instanceof Date) return dateText(value);
  if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
  return (value ?? '').replace(/\r\n?/g, '\n').trim();
}

function dateText(stored: Date): string {
  const moment = new Date(Math.round(stored.getTime() / 1000) * 1000).toISOString();
  const [day, time] = [moment.slice(0, 10), moment.slice(11, 19).replace(/:00$/, '')];
  // A time alone is stored as a moment of the calendar's day zero.
  if (day.startsWith('1899-12-3')) return time;
  return time === '00:00' ? day : `${day} ${time}`;
}
