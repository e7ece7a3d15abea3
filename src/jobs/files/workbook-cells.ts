/** What a person sees in the cells of a sheet: formats, links, merged cells and hidden rows. */
import { dateToSerial } from 'hucre';
import { type Cell, type CellValue, parseCellRef, type Sheet, type Workbook } from 'hucre/xlsx';
import { format as applyFormat, isDateFormat } from 'numfmt';
import { type CellDetails, type Row, width } from './grid.js';

const EXCEL_DIGITS = 15;
/** What a format makes of a number when it only rounds it, groups its digits or gives it an exponent. */
const BARE_NUMBER = /^[-−(]?\s*(?!0\d)[\d.,'’\s]+(E[+-]?\d+)?[-)]?$/i;
const ELAPSED_TIME = /\[(h+|m+|s+)\]/i;
/** A cell of the type "d" holds its date or time as ISO text. */
const ISO_MOMENT = /^(\d{4}-\d\d-\d\d)?T?(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?Z?$/;
const LINK_FORMULA = /^HYPERLINK\(\s*(?:"([^"]+)"|\$?([A-Z]{1,3})\$?(\d+))\s*[,)]/i;

export function rowsOfSheet(sheet: Sheet, { dateSystem }: Workbook): Row[] {
  const rows = new Map<number, Row>();
  for (const [index, values] of sheet.rows.entries()) {
    const cells = values.map((_, column) => sheet.cells?.get(`${index},${column}`));
    if (values.every((value, column) => value === null && cells[column]?.formula === undefined)) continue;
    rows.set(index, {
      line: index + 1,
      cells: values.map((value, column) =>
        shownText(value, cells[column]?.style?.numFmt, dateSystem === '1904'),
      ),
      details: values.map((value, column) => detailsOf(value, cells[column], sheet, column)),
      isHidden: sheet.rowDefs?.get(index)?.hidden,
    });
  }
  fillMergedCells(rows, sheet);
  return [...rows.values()];
}

function detailsOf(
  value: CellValue,
  cell: Cell | undefined,
  sheet: Sheet,
  column: number,
): CellDetails | undefined {
  const details: CellDetails = {};
  if (typeof value === 'number') details.number = Number(numberText(value));
  if (cell?.formula !== undefined && (value === null || value === ''))
    details.formula = value === null ? 'unsaved' : 'blank';
  const link = cell && linkOf(cell, sheet);
  // A link to a file would show the model a path on the user's disk.
  if (link && /^(https?|mailto):/i.test(link)) details.link = link;
  if (sheet.columns?.[column]?.hidden) details.isInHiddenColumn = true;
  return Object.keys(details).length > 0 ? details : undefined;
}

function linkOf({ hyperlink, formula = '' }: Cell, sheet: Sheet): string | undefined {
  if (hyperlink) return hyperlink.target;
  const [, address, letters, digits] = LINK_FORMULA.exec(formula) ?? [];
  if (letters === undefined) return address;
  const { row, col } = parseCellRef(`${letters}${digits ?? ''}`);
  const target = sheet.rows[row]?.[col];
  return typeof target === 'string' ? target : undefined;
}

/** Copies a merged cell into each row and column that it covers. A row with no other cell stays empty. */
function fillMergedCells(rows: Map<number, Row>, sheet: Sheet): void {
  const widths = new Map([...rows].map(([index, row]) => [index, width(row)]));
  for (const { startRow, startCol, endRow, endCol } of sheet.merges ?? []) {
    const first = rows.get(startRow);
    const text = first?.cells[startCol];
    if (!first || !text) continue;
    if (endCol > startCol && widths.get(startRow) === 1) {
      first.isBanner = true;
      continue;
    }
    for (let index = startRow; index <= Math.min(endRow, sheet.rows.length); index++) {
      const row = rows.get(index);
      row?.cells.fill(text, startCol, endCol + 1);
      row?.details?.fill(first.details?.[startCol], startCol, endCol + 1);
    }
  }
}

function shownText(value: CellValue, format: string | undefined, is1904: boolean): string {
  if (value instanceof Date) return momentText(value, format, is1904);
  if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
  if (typeof value === 'number') return formattedNumber(value, format);
  const text = (value ?? '').replace(/\r\n?/g, '\n').trim();
  const [, day, time] = (format !== undefined && isDateFormat(format) && ISO_MOMENT.exec(text)) || [];
  if (day === undefined && time === undefined) return text;
  const moment = new Date(`${day ?? '1899-12-31'}T${time ?? '00:00'}Z`);
  return Number.isNaN(moment.getTime()) ? text : momentText(moment, format, false);
}

/**
 * The number as its format shows it, if the format adds meaning: leading zeros, a percent sign, a currency or a unit.
 */
function formattedNumber(value: number, format: string | undefined): string {
  const shown = format === undefined ? '' : formatted(format, value);
  return /\d/.test(shown) && !BARE_NUMBER.test(shown) ? shown : numberText(value);
}

/** A workbook stores 1.1 as 1.1000000000000001, and shows 15 digits. */
function numberText(value: number): string {
  return String(Number.isSafeInteger(value) ? value : Number(value.toPrecision(EXCEL_DIGITS)));
}

/** Dates are written in ISO order whatever their format, because 03/04 means two different days. */
function momentText(stored: Date, format: string | undefined, is1904: boolean): string {
  const serial = dateToSerial(stored, is1904);
  if (format !== undefined && ELAPSED_TIME.test(format)) return formatted(format, serial);
  const moment = new Date(Math.round(stored.getTime() / 1000) * 1000);
  // A spreadsheet shows ##### for a number that is too large for a date.
  if (!(Math.abs(moment.getUTCFullYear()) <= 9999))
    return Number.isNaN(serial) ? '#####' : numberText(serial);
  const iso = moment.toISOString();
  const [day, time] = [iso.slice(0, 10), iso.slice(11, 19).replace(/:00$/, '')];
  // A time alone is stored as a moment of the calendar's day zero.
  if (serial > -2 && serial < 1) return time;
  return time === '00:00' ? day : `${day} ${time}`;
}

function formatted(format: string, value: number): string {
  return applyFormat(format, value, { throws: false, invalid: '', nbsp: false }).replace(/\s+/g, ' ').trim();
}
