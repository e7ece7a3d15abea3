/** A row's cells as every reader gets them: from its answer, from research for added columns, from repairs and from corrections. */
import { isDisputed } from '../../core/job/claims.js';
import { type Cell, type Column, positionsIn } from '../../core/job/columns.js';
import { type Correction, correctionsFor, laidOver } from '../../core/job/corrections.js';
import { answeredAt } from '../../core/job/research-rules.js';
import type { RunState } from '../../core/log/run-state.js';
import { distinct } from '../../core/mapping.js';
import { numbered } from '../../core/text.js';
import { claimsOf } from '../../evidence/claims.js';
import { type Judgement, VERDICTS } from '../../evidence/verdicts.js';
import type { CheckFindings } from '../check/task.js';
import type { RowView } from '../task.js';
import { valueClaimsOf } from './copy.js';
import {
  type Filling,
  storedFilling,
  type StoredCell,
  supplementFor,
  type SupplementTask,
  wasAdded,
} from './filling.js';

export interface RowCell extends StoredCell {
  column: Column;
  /** In the run's `Filling`. Undefined if the run was never asked for the column. */
  position: number | undefined;
  /** The correction in force. `cell` has its value, unless research has since found the same. */
  correction?: Correction;
}

/** For a run that has its answer. Undefined if there are no columns. */
export function cellsOf(run: RunState, view: RowView = {}): Record<string, Cell> | undefined {
  const row = rowOf(run, view);
  return row.length > 0 ? Object.fromEntries(row.map(({ column, cell }) => [column.name, cell])) : undefined;
}

/** The cells in the order of the columns, with all that is known of each. */
export function rowOf(run: RunState, view: RowView = {}): RowCell[] {
  const filling = storedFilling(run);
  const columns = view.columns ?? withDistinctNames(filling.columns);
  if (columns.length === 0) return [];
  const positions = view.columns ? positionsIn(filling.columns, columns) : [...columns.keys()];
  const checked = run.sideRuns.resultOf({ task: 'check' })?.findings as CheckFindings | undefined;
  const fromAnswer = cellsFrom(run, filling, checked);
  const row = columns.map((column, index): RowCell => {
    const position = positions[index];
    const first = position === undefined ? undefined : fromAnswer[position];
    if (position === undefined || !first) return { column, position, cell: notFilled(answeredAt(run) ?? '') };
    const researched = extended(run, position, first);
    return { column, position, ...(view.beforeRepair ? researched : repaired(run, position, researched)) };
  });
  const corrections = correctionsFor(columns, view.corrections ?? []);
  const earlier = view.last ? rowOf(view.last, { columns }) : [];
  return row.map((researched, index) => {
    const standIn = researched.cell.doubt === 'not_filled' ? earlier[index]?.cell : undefined;
    return corrected({ ...researched, cell: standIn ?? researched.cell }, corrections[index]);
  });
}

/** A row that has no answer still has the cells that a person set. */
export function correctedCellsOf({
  columns = [],
  corrections = [],
}: RowView): Record<string, Cell> | undefined {
  const found = correctionsFor(columns, corrections);
  const cells = columns.flatMap(({ name }, index) => {
    const correction = found[index];
    return correction && !correction.confirmedAt
      ? [[name, laidOver(notFilled(correction.asOf), correction)] as const]
      : [];
  });
  return cells.length > 0 ? Object.fromEntries(cells) : undefined;
}

/** The cells of one answer. Their evidence and verdicts are those of its claims, so a later check reaches them. */
export function cellsFrom(run: RunState, filling: Filling, checked: CheckFindings | undefined): StoredCell[] {
  const claims = claimsOf(run, 'completed');
  const valueClaims = checked && valueClaimsOf(filling, claims);
  const asOf = answeredAt(run) ?? '';
  return filling.cells.map(({ value, claims: numbers, doubt, said, ending }, position) => {
    const evidence = distinct(numbers.flatMap((number) => claims[number]?.evidence ?? []));
    const cell: Cell = { value, evidence, verdict: null, ...(doubt && { doubt }), asOf };
    if (!checked || value === null) return { cell, said, ending };
    const ofClaims = worstOf(numbers.map((number) => checked.verdicts[number]));
    const ofValue = checked.values?.[position];
    const { verdict, passage } = valueClaims?.has(position) ? worstOf([ofClaims, ofValue]) : ofClaims;
    return {
      cell: { ...cell, verdict, ...(verdict === 'contradicted' && passage !== undefined && { passage }) },
      ...(verdict !== ofClaims.verdict && { ofValue }),
    };
  });
}

/** For an added column that the answer gives no evidence for, the cell comes from the research for that column. */
function extended(run: RunState, position: number, fromAnswer: StoredCell): StoredCell {
  const { cell } = fromAnswer;
  if (!wasAdded(run, position) || cell.evidence.length > 0) return fromAnswer;
  const researched = researchedCell(run, 'extend', position);
  if (researched && researched.cell.doubt !== 'not_filled') return researched;
  if (cell.value !== null) return fromAnswer;
  const isUnread = storedFilling(run).cells[position]?.cause !== 'left_out' && cell.doubt === 'not_filled';
  return { cell: notFilled(cell.asOf), ending: isUnread ? fromAnswer.ending : researched?.ending };
}

/** A new value replaces the old one only if it has evidence that the check does not dispute. */
function repaired(run: RunState, position: number, before: StoredCell): StoredCell {
  const researched = researchedCell(run, 'repair', position);
  if (!researched || researched.cell.evidence.length === 0 || isDisputed(researched.cell)) return before;
  const { value, verdict } = before.cell;
  return { ...researched, cell: { ...researched.cell, earlier: { value, verdict } } };
}

/** Applies a correction. The problems of the researched value are dropped, since they do not apply to the person's. */
function corrected(researched: RowCell, correction: Correction | undefined): RowCell {
  const { column, position } = researched;
  const cell = laidOver(researched.cell, correction);
  return cell.corrected ? { column, position, cell, correction } : { ...researched, correction };
}

export function researchedCell(
  run: RunState,
  task: SupplementTask,
  position: number,
): StoredCell | undefined {
  const supplement = supplementFor(run, task, position);
  return supplement?.cells[supplement.positions.indexOf(position)];
}

export function notFilled(asOf: string): Cell {
  return { value: null, evidence: [], verdict: null, doubt: 'not_filled', asOf };
}

function worstOf(judgements: (Judgement | undefined)[]): Judgement {
  const unchecked: Judgement = { verdict: 'unchecked' };
  const all = judgements.map((judgement) => judgement ?? unchecked);
  return all.sort((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict))[0] ?? unchecked;
}

/** Numbers repeated names. A column whose definition was changed is stored twice under one name. */
function withDistinctNames(columns: Column[]): Column[] {
  const names = numbered(columns.map(({ name }) => name));
  return columns.map((column, index) => ({ ...column, name: names[index] ?? column.name }));
}
