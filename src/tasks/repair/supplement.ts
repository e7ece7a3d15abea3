/**
 * The steps shared by `extend` and `repair`: one run that researches some columns of a row, then its cells, then its
 * check if the job has one. The last two reuse the cells task and the check on the new run's answer.
 */
import type { Column } from '../../core/job/columns.js';
import { leftOf } from '../../core/job/totals.js';
import type { RunTerms } from '../../core/log/executions.js';
import type { RunState } from '../../core/log/run-state.js';
import { plural } from '../../core/text.js';
import { type Asked, fillingOf, planFilling } from '../cells/fill.js';
import { storedSupplements, type Supplement, type SupplementTask } from '../cells/filling.js';
import { wantedColumns } from '../cells/helpers.js';
import { cellsFrom, notFilled, type RowCell, rowOf } from '../cells/result.js';
import type { CheckAbout } from '../check/claim-state.js';
import { concludeCheck, planCheck } from '../check/task.js';
import { canGoOn, type Draft, howItEnded, type Side, type SideTask, type TaskContext } from '../task.js';
import { researchJob } from './job.js';

/** The research leaves the rest of the row's money for its cells and its check. */
const RESEARCH_SHARE = 0.9;

interface Research {
  step: 'research';
  columns: Column[];
  /** Theirs in the row's `Filling`. */
  positions: number[];
}

interface LaterStep {
  step: 'cells' | 'check';
  /** The side run that did the research. */
  research: string;
  about: unknown;
}

type About = Research | LaterStep;

interface SupplementRules extends Pick<SideTask<About, Supplement[]>, 'wantedBy'> {
  name: SupplementTask;
  /** Whether a cell calls for research, unless it has had that. */
  needs: (cell: RowCell, run: RunState, terms: RunTerms) => boolean;
}

export interface SupplementingTask extends SideTask<About, Supplement[]> {
  /** The wanted cells that call for research, and have not had all of it. */
  cellsLeft(run: RunState, terms: RunTerms, supplements?: Supplement[]): RowCell[];
}

export function supplementingTask({ name, wantedBy, needs }: SupplementRules): SupplementingTask {
  function cellsLeft(run: RunState, terms: RunTerms, supplements = storedSupplements(run, name)): RowCell[] {
    return wantedRow(run, terms).filter(
      (cell) =>
        !cell.cell.corrected &&
        !supplements.findLast((each) => isFor(each, cell))?.isFinal &&
        needs(cell, run, terms),
    );
  }

  function isDone(run: RunState, terms: RunTerms, supplements = storedSupplements(run, name)): boolean {
    const awaitsCheck = (supplement: Supplement): boolean =>
      !supplement.isChecked && wantedRow(run, terms).some((cell) => isFor(supplement, cell));
    return (
      cellsLeft(run, terms, supplements).length === 0 &&
      !(checkOf(name, run, terms) && supplements.some(awaitsCheck))
    );
  }

  function withCheck(context: TaskContext<About>): TaskContext<About> {
    return { ...context, terms: { ...context.terms, check: checkOf(name, context.run, context.terms) } };
  }

  return {
    name,
    wantedBy,
    isDone,
    cellsLeft,

    // A side run for a cell that is no longer wanted is not resumed.
    isOpen({ about, run }, context) {
      if (!canGoOn(run)) return false;
      return about.step === 'research'
        ? cellsLeft(context.run, context.terms).some((cell) => isFor(about, cell))
        : wantedResearch(context).some(({ id }) => id === about.research);
    },

    budgetMicros(context) {
      const isResearching = wantedResearch(context).some((side) => !side.wasTried && canGoOn(side.run));
      const { micros, tokens } = leftOf(context.run, context.terms.limits);
      return tokens > 0 ? Math.ceil(micros * (isResearching ? RESEARCH_SHARE : 1)) : 0;
    },

    async plan(given) {
      const context = withCheck(given);
      const { run, terms } = context;
      const standing = wantedResearch(context).filter((side) => side.wasTried || !wasRejected(side.run));
      const fresh = cellsLeft(run, terms).filter((cell) => !standing.some(({ about }) => isFor(about, cell)));
      if (fresh.length > 0) return [researchDraft(name, context, fresh)];
      const drafts: Draft<About>[] = [];
      for (const research of standing.filter(hasCompleted))
        drafts.push(...(await nextSteps(context, research)));
      return drafts;
    },

    async conclude(given) {
      const context = withCheck(given);
      const findings: Supplement[] = [];
      for (const research of context.sides.filter(isResearch))
        findings.push(await supplementOf(context, research));
      return { findings, isWhole: isDone(context.run, context.terms, findings) };
    },
  };
}

/** A value that a check has disputed is never replaced by one that no check has seen. */
function checkOf(name: SupplementTask, run: RunState, terms: RunTerms): RunTerms['check'] {
  return (
    terms.check ?? (name === 'repair' ? run.executions.findLast(({ check }) => check)?.check : undefined)
  );
}

function researchDraft(
  name: SupplementTask,
  { run, date }: TaskContext<About>,
  cells: RowCell[],
): Draft<About> {
  const columns = cells.map(({ column }) => column);
  return {
    name,
    label: `Research ${plural(columns.length, 'cell')}`,
    about: { step: 'research', columns, positions: cells.flatMap(({ position }) => position ?? []) },
    job: researchJob(run.job, columns, date),
  };
}

async function nextSteps(context: TaskContext<About>, research: Side<Research>): Promise<Draft<About>[]> {
  const asStep = (step: LaterStep['step'], drafts: Draft<unknown>[]): Draft<About>[] =>
    drafts.map((draft) => ({ ...draft, about: { step, research: research.id, about: draft.about } }));
  const forCells = contextOfStep<Asked>(context, research, 'cells');
  const requests = planFilling(forCells);
  if (requests.length > 0 || !context.terms.check) return asStep('cells', requests);
  const filling = await fillingOf(forCells);
  // Nobody reads this answer, so it is checked only if a cell rests on one of its claims.
  if (!filling.cells.some(({ claims }) => claims.length > 0)) return [];
  return asStep('check', await planCheck(contextOfStep<CheckAbout>(context, research, 'check'), filling));
}

async function supplementOf(context: TaskContext<About>, research: Side<Research>): Promise<Supplement> {
  const { run, about } = research;
  const { positions } = about;
  if (!hasCompleted(research)) {
    const cell = notFilled(new Date(run.lastRecordAt).toISOString());
    const cells = positions.map(() => ({ cell, ending: howItEnded(run) }));
    return { positions, cells, isFinal: !canGoOn(run) && !wasRejected(run), isChecked: true };
  }
  const filling = await fillingOf(contextOfStep<Asked>(context, research, 'cells'));
  const forCheck = contextOfStep<CheckAbout>(context, research, 'check');
  const hasClaims = filling.cells.some(({ claims }) => claims.length > 0);
  const hasCheck = context.terms.check !== undefined || forCheck.sides.length > 0;
  const check = hasClaims && hasCheck ? await concludeCheck(forCheck, filling) : undefined;
  return {
    positions,
    cells: cellsFrom(run, filling, check?.findings),
    isFinal: filling.cells.every(({ cause }) => cause !== 'unfinished'),
    isChecked: check?.isWhole ?? !hasClaims,
  };
}

/** The context that a task would have if the research were a job of its own. */
function contextOfStep<Inner>(
  context: TaskContext<About>,
  research: Side<Research>,
  step: LaterStep['step'],
): TaskContext<Inner> {
  const sides = context.sides.flatMap((side) =>
    side.about.step === step && side.about.research === research.id
      ? { ...side, about: side.about.about as Inner }
      : [],
  );
  return {
    ...context,
    run: research.run,
    terms: { ...context.terms, columns: research.about.columns },
    sides,
  };
}

function wantedRow(run: RunState, terms: RunTerms): RowCell[] {
  return rowOf(run, { ...terms, columns: wantedColumns(run, terms) });
}

function wantedResearch({ run, terms, sides }: TaskContext<About>): Side<Research>[] {
  const row = wantedRow(run, terms);
  return sides.filter(isResearch).filter(({ about }) => row.some((cell) => isFor(about, cell)));
}

function isFor({ positions }: { positions: number[] }, { position }: RowCell): boolean {
  return position !== undefined && positions.includes(position);
}

function isResearch(side: Side<About>): side is Side<Research> {
  return side.about.step === 'research';
}

function hasCompleted({ run }: Side<Research>): boolean {
  return run.result?.outcome.status === 'completed';
}

/** The API refused its first request, so nothing was bought, and a later execution may ask anew. */
function wasRejected(run: RunState): boolean {
  return run.result?.outcome.status === 'failed' && run.conversation.segments.length === 0 && !canGoOn(run);
}
