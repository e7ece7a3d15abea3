/**
 * The last column of a results sheet: short hashes of a row's identity and of each value as it was written. They tell a
 * cell that a person has changed from one that is merely older than the batch's.
 */
import { createHash } from 'node:crypto';
import type { CellValue } from '../../core/job/columns.js';
import type { RowName } from '../../jobs/row-identity.js';
import { printable } from '../printable.js';

/** A batch file ignores a column whose title begins with #. */
export const STAMP_TITLE = '#stamp';

/** Only this much of a text is compared, because a sheet cuts longer ones. */
const COMPARED_CHARACTERS = 30_000;

export interface Stamp {
  row: string;
  /** Whether the row was written with this value in this column. */
  had(column: string, value: CellValue): boolean;
}

/** The same in every batch of a series. It begins with a letter, so that no spreadsheet takes it for a number. */
export function rowMarkOf({ key, subject }: RowName): string {
  return `r${hashOf([key ?? subject], 10)}`;
}

export function stampText(name: RowName, values: (readonly [column: string, value: CellValue])[]): string {
  const row = rowMarkOf(name);
  return [row, ...values.map(([column, value]) => cellMark(row, column, value))].join('.');
}

export function readStamp(text = ''): Stamp | undefined {
  const [row = '', ...cells] = text.split('.');
  if (cells.length === 0) return undefined;
  return { row, had: (column, value) => cells.includes(cellMark(row, column, value)) };
}

/** A value as text, without the differences that saving it in a sheet can make. */
export function spelling(value: CellValue): string {
  const text = typeof value === 'number' ? String(Number(value.toPrecision(15))) : String(value ?? '');
  const kept = printable(text.toWellFormed()).replace(/[\ufffe\uffff]/g, '');
  return kept.trim().slice(0, COMPARED_CHARACTERS).normalize().replace(/\s+/g, ' ');
}

function cellMark(row: string, column: string, value: CellValue): string {
  return hashOf([row, column, spelling(value)], 7);
}

function hashOf(parts: string[], length: number): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, length);
}
