/** What a reader should know of a row's cells. */
import { type CellDoubt, cellText, describeType } from '../../core/job/columns.js';
import type { Note } from '../../core/job/notes.js';
import type { RunState } from '../../core/log/run-state.js';
import { groupBy } from '../../core/mapping.js';
import type { RowView } from '../task.js';
import { supplementFor } from './filling.js';
import { researchedCell, type RowCell, rowOf } from './result.js';

const NOTE_KINDS = [
  ['could_not_look', 'cells_could_not_look'],
  ['did_not_look', 'cells_did_not_look'],
  ['no_evidence', 'cells_without_evidence'],
] as const;

export function cellNotes(run: RunState, view: RowView): Note[] {
  const row = rowOf(run, view);
  const inDoubt = (doubt: CellDoubt): RowCell[] => row.filter(({ cell }) => cell.doubt === doubt);
  const notes: Note[] = [];
  for (const { column, said = '' } of inDoubt('wrong_type'))
    notes.push({ kind: 'cell_wrong_type', column: column.name, said, type: describeType(column.type) });
  for (const { column, cell } of inDoubt('conflict')) {
    const found = cellText({ value: cell.found ?? null });
    notes.push({ kind: 'cell_conflict', column: column.name, value: cellText(cell), found });
  }
  for (const [why, cells] of groupBy(inDoubt('not_filled'), ({ ending }) => ending ?? 'was never made'))
    notes.push({ kind: 'cells_not_filled', columns: namesOf(cells), why });
  for (const [doubt, kind] of NOTE_KINDS) {
    const columns = namesOf(inDoubt(doubt));
    if (columns.length > 0) notes.push({ kind, columns });
  }
  for (const { column, cell, ofValue } of row) {
    if (!ofValue || ofValue.verdict === 'supported') continue;
    const { verdict, note: why = '' } = ofValue;
    notes.push({ kind: 'cell_not_confirmed', column: column.name, value: cellText(cell), verdict, why });
  }
  for (const [why, cells] of groupBy(row, (cell) => failedRepairOf(run, cell))) {
    if (why === '') notes.push({ kind: 'repair_found_nothing', columns: namesOf(cells) });
    else if (why !== undefined) notes.push({ kind: 'repair_unfinished', columns: namesOf(cells), why });
  }
  return notes;
}

/** How the repair of a cell ended without a better value. It is empty if the research simply found none. */
function failedRepairOf(run: RunState, { position, cell }: RowCell): string | undefined {
  if (position === undefined || cell.earlier || cell.corrected || !supplementFor(run, 'repair', position))
    return undefined;
  return researchedCell(run, 'repair', position)?.ending ?? '';
}

function namesOf(cells: RowCell[]): string[] {
  return cells.map(({ column }) => column.name);
}
