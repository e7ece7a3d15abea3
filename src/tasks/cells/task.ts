/** Fills the wanted columns from a run's answer: the job's own columns, and those added by a batch that reuses it. */
import { type Column, positionsIn } from '../../core/job/columns.js';
import { hasAnswer } from '../../core/job/research-rules.js';
import type { RunTerms } from '../../core/log/executions.js';
import type { RunState } from '../../core/log/run-state.js';
import type { SideTask } from '../task.js';
import { type Asked, fillingOf, planFilling } from './fill.js';
import { type Filling, storedFilling, supplementFor, wasAdded } from './filling.js';
import { wantedColumns } from './helpers.js';
import { cellNotes } from './notes.js';
import { cellsOf } from './result.js';

export const cells: SideTask<Asked, Filling> = {
  name: 'cells',
  wantedBy: (job, { columns }) => ((columns ? columns.length > 0 : job.columns) ? {} : undefined),
  isDone: (run, terms) => columnsToFill(run, terms).length === 0,

  additions(run, view) {
    const row = hasAnswer(run) ? cellsOf(run, view) : undefined;
    // The notes leave out `last`, so that an unfilled cell is warned of even if an earlier value is shown in its
    // place.
    return row ? { cells: row, notes: cellNotes(run, { ...view, last: undefined }) } : {};
  },

  plan: planFilling,

  async conclude(context) {
    const findings = await fillingOf(context);
    return { findings, isWhole: columnsToFill(context.run, context.terms, findings).length === 0 };
  },
};

/** The wanted columns that are still to be read from the run's answer. */
export function columnsToFill(run: RunState, terms: RunTerms, filling = storedFilling(run)): Column[] {
  const wanted = wantedColumns(run, terms);
  const positions = positionsIn(filling.columns, wanted);
  return wanted.filter((_, index) => {
    const position = positions[index];
    if (position === undefined) return true;
    const { cause } = filling.cells[position] ?? {};
    if (cause === 'left_out')
      return !wasAdded(run, position) && !supplementFor(run, 'repair', position)?.isFinal;
    return cause === 'unfinished';
  });
}
