/** The two reasons to research some cells of a row that has its answer. */
import { isDisputed } from '../../core/job/claims.js';
import { isSameText } from '../../core/job/columns.js';
import type { RunTerms } from '../../core/log/executions.js';
import type { RunState } from '../../core/log/run-state.js';
import { storedFilling, storedSupplements, supplementFor, wasAdded } from '../cells/filling.js';
import type { RowCell } from '../cells/result.js';
import { supplementingTask } from './supplement.js';

/** For the columns that were added after the research, where its answer gives no value with evidence. */
export const extend = supplementingTask({
  name: 'extend',
  wantedBy: (_, { columns }) => (columns?.length ? {} : undefined),
  needs: (cell, run) =>
    cell.position !== undefined &&
    wasAdded(run, cell.position) &&
    wasRead(cell, run) &&
    cell.cell.evidence.length === 0,
});

/** For the cells that are empty, in doubt or disputed. Each gets one try. */
export const repair = supplementingTask({
  name: 'repair',
  wantedBy: (job, terms) => (terms.repair && (terms.columns ?? job.columns) ? {} : undefined),
  needs(rowCell, run, terms) {
    const { column, cell, position } = rowCell;
    const isNamed = terms.repair?.columns?.some((name) => isSameText(name, column.name)) ?? true;
    if (!isNamed || position === undefined || !wasRead(rowCell, run)) return false;
    // Its first research is still to come, or was refused.
    if (wasAdded(run, position) && cell.doubt === 'not_filled') return false;
    if (
      wasAdded(run, position) &&
      cell.evidence.length === 0 &&
      !supplementFor(run, 'extend', position)?.isFinal
    )
      return false;
    return cell.value === null || cell.doubt !== undefined || isDisputed(cell);
  },
});

/** Makes a check cover the values of earlier repairs, by adding a repair of no column, which then only checks. */
export function withRepairsToCheck(run: RunState, terms: RunTerms): RunTerms {
  const hasUnchecked = storedSupplements(run, 'repair').some(({ isChecked }) => !isChecked);
  return terms.check && !terms.repair && hasUnchecked ? { ...terms, repair: { columns: [] } } : terms;
}

/** Whether the cell has been read from the answer. Until then, it is not known whether more research is needed. */
function wasRead({ position }: RowCell, run: RunState): boolean {
  const filled = position === undefined ? undefined : storedFilling(run).cells[position];
  return filled !== undefined && filled.cause !== 'unfinished' && filled.cause !== 'refused';
}
