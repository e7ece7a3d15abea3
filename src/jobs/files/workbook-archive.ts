/** A small workbook can unpack to any size, and the reader would hold all of it in memory. */
import { Unzip, UnzipInflate, zipSync } from 'fflate';
import { LonghaulError } from '../../core/errors.js';

const MAX_UNPACKED_MEGABYTES = 100;
/** The reader fills in every cell above and to the left of a sheet's last one. */
const MAX_CELLS = 20_000_000;
const EXCEL_ROWS = 1_048_576;
/** Deflate expands at most about a thousand times, so one step unpacks 16 MB at most. */
const STEP_BYTES = 16_384;
const ERROR_CELL = /(<(?:\w+:)?c\s(?:[^<>]{0,200}?\s)?)t=["']e["']/g;
const ROW_OR_CELL = /<(?:\w+:)?(?:row|c)\s(?:[^<>]{0,200}?\s)?r=["']([A-Z]*)(\d+)["']([^<>]{0,500})>/g;

/** The workbook's XML as a plain archive, so that the reader gets exactly what was measured here. */
export function checkedArchive(bytes: Buffer, path: string): Buffer {
  const parts = xmlParts(bytes, path);
  if (parts.length === 0) throw new Error('it holds no sheets');
  const cells = parts.reduce((sum, { xml }) => sum + cellsSpanned(xml), 0);
  if (cells > MAX_CELLS) {
    throw new LonghaulError(
      `${path} spans more than ${MAX_CELLS.toLocaleString('en')} cells. Delete any stray cell far from the table, or copy the table to a new workbook.`,
    );
  }
  // The reader takes an error such as #N/A for an empty cell. As text, it is treated as it is in a CSV file.
  const files = parts.map(
    ({ name, xml }) => [name, Buffer.from(xml.replace(ERROR_CELL, '$1t="str"'), 'latin1')] as const,
  );
  return Buffer.from(zipSync(Object.fromEntries(files), { level: 0 }));
}

/** Counts what really comes out, because the sizes that an archive declares may be wrong. */
function xmlParts(bytes: Buffer, path: string): { name: string; xml: string }[] {
  const parts: { name: string; chunks: Uint8Array[] }[] = [];
  let size = 0;
  const archive = new Unzip((file) => {
    if (!/\.(xml|rels)$/.test(file.name)) return;
    const chunks: Uint8Array[] = [];
    parts.push({ name: file.name, chunks });
    file.ondata = (error, chunk) => {
      if (error) throw error;
      size += chunk.length;
      chunks.push(chunk);
    };
    file.start();
  });
  archive.register(UnzipInflate);
  for (let at = 0; at < bytes.length; at += STEP_BYTES) {
    archive.push(bytes.subarray(at, at + STEP_BYTES), at + STEP_BYTES >= bytes.length);
    if (size > MAX_UNPACKED_MEGABYTES * 1e6) {
      throw new LonghaulError(
        `${path} unpacks to more than ${MAX_UNPACKED_MEGABYTES} MB. Copy the table to a new workbook, or save it as "CSV UTF-8".`,
      );
    }
  }
  return parts.map(({ name, chunks }) => ({ name, xml: Buffer.concat(chunks).toString('latin1') }));
}

function cellsSpanned(xml: string): number {
  let [rows, columns] = [0, 0];
  for (const [, letters = '', row, rest = ''] of xml.matchAll(ROW_OR_CELL)) {
    if (Number(row) > EXCEL_ROWS) throw new Error('a row is past the end of its sheet');
    const isFilledCell = letters !== '' && !rest.endsWith('/');
    if (!isFilledCell) continue;
    rows = Math.max(rows, Number(row));
    columns = Math.max(
      columns,
      Buffer.from(letters).reduce((number, code) => number * 26 + code - 64, 0),
    );
  }
  return rows * columns;
}
