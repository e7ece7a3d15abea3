/**
 * How a run's log stores its cells. A column is identified by its position among all columns that the run was ever
 * asked for.
 */
import type { Cell, CellDoubt, CellValue, Column } from '../../core/job/columns.js';
import type { RunState } from '../../core/log/run-state.js';
import type { Judgement } from '../../evidence/verdicts.js';

/** What a reader is told of a cell that has no value. */
interface Gap {
  /** What the model gave in place of a value of the column's type. */
  said?: string;
  /** How the request for the cell ended, if it gave no value. It completes the sentence "the request for them …". */
  ending?: string;
}

export interface FilledCell extends Gap {
  value: CellValue;
  /** Positions in the answer's claims, from 0. */
  claims: number[];
  doubt?: CellDoubt;
  /** Why it is not filled. */
  cause?: 'left_out' | 'refused' | 'unfinished';
}

/** The cells that were read from one answer. */
export interface Filling {
  /** The job's own, and then those that later batches have added. It only grows. */
  columns: Column[];
  /** One for each column. */
  cells: FilledCell[];
}

export interface StoredCell extends Gap {
  cell: Cell;
  /** What the check said of "column: value", where that is worse than what it said of the cell's claims. */
  ofValue?: Judgement;
}

/** One more piece of research for some columns of a row, and what came of it. */
export interface Supplement {
  /** Positions in the row's `Filling`. */
  positions: number[];
  /** One for each position. */
  cells: StoredCell[];
  /** Its research and the reading of its cells have ended, and will not be tried again. */
  isFinal: boolean;
  /** No further check is needed. */
  isChecked: boolean;
}

/** `extend` researches added columns that the answer says nothing of, and `repair` the cells that are in doubt. */
export type SupplementTask = 'extend' | 'repair';

export const NEVER_ASKED: FilledCell = { value: null, claims: [], doubt: 'not_filled', cause: 'unfinished' };

export function storedFilling(run: RunState): Filling {
  const record = run.sideRuns.resultOf({ task: 'cells' });
  if (record) return record.findings as Filling;
  const columns = run.job.columns ?? [];
  return { columns, cells: columns.map(() => NEVER_ASKED) };
}

export function storedSupplements(run: RunState, task: SupplementTask): Supplement[] {
  return (run.sideRuns.resultOf({ task })?.findings as Supplement[] | undefined) ?? [];
}

/** The newest supplement of a task for one column. */
export function supplementFor(run: RunState, task: SupplementTask, position: number): Supplement | undefined {
  return storedSupplements(run, task).findLast(({ positions }) => positions.includes(position));
}

/**
 * Whether a later batch added this column. The research did not look for it, so a missing value does not mean "not
 * found".
 */
export function wasAdded({ job }: RunState, position: number): boolean {
  return position >= (job.columns?.length ?? 0);
}

/** Whether the run has its answer, but was stopped before its own columns were read from that. */
export function lacksCells(run: RunState): boolean {
  const own = storedFilling(run).cells.slice(0, run.job.columns?.length ?? 0);
  return own.some(({ cause }) => cause === 'unfinished');
}
