/** A batch as the table that a person has been looking at: its rows, their cells, and the titles of its sheet. */
import { LonghaulError } from '../core/errors.js';
import { type Cell, type CellValue, type Column, columnsOf, isSameText } from '../core/job/columns.js';
import { correctionsFor, laidOver } from '../core/job/corrections.js';
import { labelOf } from '../core/text.js';
import { type RowName, rowNameOf } from '../jobs/row-identity.js';
import { namingCellOf } from '../jobs/row-prompt.js';
import { looseName } from '../jobs/template.js';
import { readJobs } from '../queries/batch-jobs.js';
import { cellsOfJob } from '../queries/batch-summary.js';
import { load, type Reader } from '../queries/reader.js';
import { ownCellsOf } from '../render/report-job.js';
import { SheetLayout } from '../render/sheet/layout.js';
import { rowMarkOf, spelling } from '../render/sheet/stamp.js';
import type { Edits, StoredEdit } from '../store/corrections.js';
import type { BatchLog } from '../store/store.js';
import { notFilled } from '../tasks/cells/result.js';

export interface TableRow {
  key: string;
  /** What it is about, for a key that is only a position. */
  label: string;
  name: RowName;
  /** What its stamp begins with. */
  mark: string;
  /** Its cells in the user's own file, by their titles. */
  own: Map<string, string>;
  columns: Column[];
  /** Without corrections. Undefined if it has no answer. */
  researched: Record<string, Cell> | undefined;
}

export interface BatchTable {
  id: string;
  rows: TableRow[];
  /** The title of each researched column in a results sheet, by its name. */
  titles: Map<string, string>;
  ownTitles: string[];
  /** The titles by which a results sheet without stamps is recognised. */
  statusTitles: string[];
  /** The user's column that holds the keys, if they gave keys. */
  keyTitle: string | undefined;
  /** The user's columns that the questions were made from. */
  subjectTitles: string[];
}

export interface TableCell {
  researched: Cell | undefined;
  /** The edit in force, even if research has confirmed it. */
  correction: StoredEdit | undefined;
  shown: Cell | undefined;
  value: CellValue;
}

export async function readBatchTable(reader: Reader, log: BatchLog): Promise<BatchTable> {
  const { id } = (await load(log)).state;
  const layout = new SheetLayout(false);
  const rows: TableRow[] = [];
  const subjects = new Set(['prompt']);
  for await (const view of readJobs(reader, log, { whole: true })) {
    const { entry } = view;
    const { key, vars, job } = entry;
    const [name, title] = [rowNameOf(entry), job.prompt ?? ''];
    layout.add(entry);
    for (const variable of Object.keys(vars ?? {})) subjects.add(looseName(variable));
    rows.push({
      key,
      label: labelOf({ namingCell: namingCellOf(entry), vars, title }),
      name,
      mark: rowMarkOf(name),
      own: new Map(ownCellsOf({ ...entry, title })),
      columns: columnsOf(job.columns),
      researched: cellsOfJob({ ...view, entry: { ...entry, corrections: undefined } }),
    });
  }
  const { columns, ownTitles, statusTitles } = layout;
  if (columns.size === 0) throw new LonghaulError(`${id} has no cells, because it was run without columns.`);
  const holdsKeys = (title: string): boolean =>
    rows.every(
      ({ name, own }) => name.key !== undefined && spelling(own.get(title) ?? '') === spelling(name.key),
    );
  return {
    id,
    rows,
    titles: new Map([...columns].map(([title, { name }]) => [name, title])),
    ownTitles,
    statusTitles,
    keyTitle: ownTitles.find(holdsKeys),
    subjectTitles: ownTitles.filter((title) => subjects.has(looseName(title))),
  };
}

export function cellOf(row: TableRow, column: Column, edits: Edits): TableCell {
  const researched = row.researched?.[column.name];
  const position = row.columns.findIndex(({ name }) => name === column.name);
  const correction = correctionsFor(row.columns, edits.inForce(row.name))[position];
  const shown = correction ? laidOver(researched ?? notFilled(correction.asOf), correction) : researched;
  return { researched, correction, shown, value: shown?.value ?? null };
}

export function columnNamed({ columns }: TableRow, name: string): Column | undefined {
  return (
    columns.find((column) => isSameText(column.name, name)) ??
    columns.find((column) => name !== '' && looseName(column.name) === looseName(name))
  );
}
