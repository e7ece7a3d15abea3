/** Draws the cells of an audit, and writes them as a sheet to fill in. */
import { randomInt } from 'node:crypto';
import { basename, dirname, extname, resolve } from 'node:path';
import { LonghaulError } from '../core/errors.js';
import type { AuditSample } from '../core/job/audit.js';
import { type Cell, cellCaveat, type Column } from '../core/job/columns.js';
import { MAX_BATCH_JOBS } from '../jobs/batch.js';
import type { Context } from '../lifecycle/context.js';
import { sheetValueOf, sourceCellOf } from '../render/sheet/cells.js';
import type { SheetCell } from '../render/sheet/values.js';
import { writeSheet } from '../render/sheet/workbook.js';
import type { SheetColumn } from '../render/sheet/worksheet.js';
import { UserFolder } from '../render/folder/user-folder.js';
import { auditsOf } from '../store/audits.js';
import { correctionsOf } from '../store/corrections.js';
import type { BatchLog } from '../store/store.js';
import { cellOf, readBatchTable, type TableRow } from './batch-table.js';

export interface SampleOptions {
  /** How many filled cells to draw from each column. */
  sample: number;
  /** The `.xlsx` or `.csv` file to write. */
  out: string;
}

interface Drawn {
  row: TableRow;
  column: Column;
  cell: Cell;
}

/** The verdict is left out, so that it does not sway the reader. */
const COLUMNS: (SheetColumn & { cellOf: (drawn: Drawn) => SheetCell })[] = [
  { title: 'key', cellOf: ({ row }) => ({ value: row.key }) },
  { title: 'row', cellOf: ({ row }) => ({ value: row.label }) },
  { title: 'column', cellOf: ({ column }) => ({ value: column.name, note: column.description }) },
  { title: 'value', cellOf: ({ cell, column }) => ({ value: sheetValueOf(cell, column) }) },
  { title: 'quote', width: 60, cellOf: ({ cell }) => ({ value: cell.evidence[0]?.quote ?? null }) },
  {
    title: 'link',
    width: 32,
    cellOf: ({
      cell: {
        evidence: [first],
      },
    }) => (first ? sourceCellOf(first) : { value: null }),
  },
  { title: 'right', choices: ['yes', 'no'], cellOf: () => ({ value: null, look: 'input' }) },
  { title: 'correct value', width: 24, cellOf: () => ({ value: null, look: 'input' }) },
];

export async function drawSample(
  context: Context,
  batch: BatchLog,
  { sample, out }: SampleOptions,
): Promise<AuditSample> {
  const extension = extname(out).toLowerCase();
  if (!Number.isInteger(sample) || sample < 1)
    throw new LonghaulError('The sample must be a whole number above 0.');
  if (!['.xlsx', '.csv'].includes(extension)) throw new LonghaulError(`${out} must end in .xlsx or .csv.`);

  const table = await readBatchTable(context, batch);
  const { state: edits } = await correctionsOf(context.store, batch.state);
  const filled = new Map([...table.titles.keys()].map((name): [string, Drawn[]] => [name, []]));
  for (const row of table.rows) {
    for (const column of row.columns) {
      const { shown: cell } = cellOf(row, column, edits);
      if (cell && cell.value !== null) filled.get(column.name)?.push({ row, column, cell });
    }
  }
  const drawn = [...filled.values()].flatMap((cells) => drawFrom(cells, sample));
  if (drawn.length === 0) throw new LonghaulError(`${table.id} has no filled cell to audit.`);
  if (drawn.length > MAX_BATCH_JOBS)
    throw new LonghaulError(`A sample holds up to ${MAX_BATCH_JOBS.toLocaleString('en')} cells.`);

  const cells = drawn.map(({ row, column, cell }) => ({
    key: row.key,
    column: column.name,
    value: cell.value,
    wasMarked: cellCaveat(cell) !== undefined,
  }));
  await (await auditsOf(context.store, batch)).append(() => ({ type: 'sample', cells }));
  const file = resolve(out);
  await UserFolder.use(dirname(file), async (folder) => {
    await writeSample(folder, basename(file), drawn);
    context.sayNotes(folder.notes);
  });
  const columns = [...filled].map(([column, { length }]) => ({
    column,
    drawn: Math.min(sample, length),
    filled: length,
  }));
  return { file, columns };
}

/** Draws a uniform random sample in one pass, so that it keeps the table's order. */
function drawFrom(cells: Drawn[], count: number): Drawn[] {
  const drawn: Drawn[] = [];
  for (const [index, cell] of cells.entries())
    if (randomInt(cells.length - index) < count - drawn.length) drawn.push(cell);
  return drawn;
}

function writeSample(folder: UserFolder, name: string, drawn: Drawn[]): Promise<void> {
  // A key that is only a position tells the reader nothing.
  const hasOwnKeys = drawn.every(({ row }) => row.name.key !== undefined);
  const columns = COLUMNS.filter(({ title }) => title !== 'row' || !hasOwnKeys);
  const rows = drawn.map((each) => columns.map((column) => column.cellOf(each)));
  return writeSheet(folder, name, { name: 'Sample', columns }, rows);
}
