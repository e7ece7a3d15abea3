/** Reads cells from an answer. The model names claims, and never writes a quote or a URL itself. */
import {
  type CellValue,
  type Column,
  type ColumnType,
  isSameText,
  positionsIn,
} from '../../core/job/columns.js';
import type { RunState } from '../../core/log/run-state.js';
import { excerpt, isBlank, plural } from '../../core/text.js';
import { claimsOf } from '../../evidence/claims.js';
import { type Lookups, lookupsOf } from '../../evidence/lookups.js';
import {
  claimPositions,
  type Draft,
  howItEnded,
  jsonJob,
  outputOf,
  type Side,
  type TaskContext,
} from '../task.js';
import { type FilledCell, type Filling, NEVER_ASKED, wasAdded } from './filling.js';
import { answerTextOf, mayAskAgain, shortQuestionOf, wantedColumns, wasRefused } from './helpers.js';
import { CELLS_SCHEMA, CELLS_SYSTEM, cellsPrompt, type SaidCell } from './prompts.js';

/** The columns that a request asks for, each with its position in the `Filling`. Null is the job's own. */
export type Asked = { position: number; column: Column }[] | null;

/** One request for all the wanted columns that have no cell yet. */
export function planFilling(context: TaskContext<Asked>): Draft<Asked>[] {
  const { run, terms } = context;
  const known = columnsAsked(context);
  const wanted = wantedColumns(run, terms);
  const positions = positionsIn(known, wanted);
  let next = known.length;
  const about = wanted
    .map((column, index) => ({ position: positions[index] ?? next++, column }))
    .filter(({ position }) => {
      const { sides, said } = repliesFor(context, position);
      // If the model leaves out an added column, the answer does not give it, so it is not asked for again.
      const isSilence = wasAdded(run, position) && sides.some((side) => outputOf(side.run));
      return !said && !isSilence && mayAskAgain(sides);
    });
  if (about.length === 0) return [];
  const prompt = cellsPrompt({
    question: shortQuestionOf(run),
    answer: answerTextOf(run),
    claims: claimsOf(run, 'completed'),
    columns: about.map(({ column }) => column),
  });
  return [
    {
      name: 'cells',
      label: `Fill ${plural(about.length, 'cell')}`,
      about,
      job: jsonJob({ system: CELLS_SYSTEM, prompt, outputSchema: CELLS_SCHEMA }),
    },
  ];
}

export async function fillingOf(context: TaskContext<Asked>): Promise<Filling> {
  const { run, load } = context;
  const research = { ...(await lookupsOf(run, load)), claims: claimsOf(run, 'completed').length };
  const columns = columnsAsked(context);
  const cells = columns.map((column, position) => {
    const { sides, said } = repliesFor(context, position);
    return said ? fill(column, said, research) : notFilled(sides);
  });
  return { columns, cells };
}

function columnsAsked({ run, sides }: TaskContext<Asked>): Column[] {
  const columns = [...(run.job.columns ?? [])];
  for (const side of sides)
    for (const { position, column } of askedBy(side, run)) columns[position] ??= column;
  return columns;
}

function askedBy({ about }: Side<Asked>, { job }: RunState): NonNullable<Asked> {
  return about ?? (job.columns ?? []).map((column, position) => ({ position, column }));
}

/** The requests for one column, and the first cell that one of them gave. */
function repliesFor(
  context: TaskContext<Asked>,
  position: number,
): { sides: Side<Asked>[]; said: SaidCell | undefined } {
  const sides: Side<Asked>[] = [];
  let said: SaidCell | undefined;
  for (const side of context.sides) {
    const asked = askedBy(side, context.run).find((each) => each.position === position);
    if (!asked) continue;
    sides.push(side);
    const output = outputOf(side.run) as { cells: SaidCell[] } | undefined;
    said ??= output?.cells.find(({ column }) => isSameText(column, asked.column.name));
  }
  return { sides, said };
}

function notFilled(sides: Side<Asked>[]): FilledCell {
  const last = sides.at(-1)?.run;
  if (!last) return NEVER_ASKED;
  if (outputOf(last)) return { ...NEVER_ASKED, cause: 'left_out', ending: 'left them out' };
  return { ...NEVER_ASKED, cause: wasRefused(sides) ? 'refused' : 'unfinished', ending: howItEnded(last) };
}

function fill({ type }: Column, said: SaidCell, research: Lookups & { claims: number }): FilledCell {
  const empty = { value: null, claims: [] };
  const value = valueAs(type, said.value);
  if (value === undefined)
    return { ...empty, doubt: 'wrong_type', said: excerpt(JSON.stringify(said.value), 100) };
  if (value === null) {
    if (!research.hasLooked) return { ...empty, doubt: research.hasGaps ? 'could_not_look' : 'did_not_look' };
    // After a failed lookup, "not found" needs the model's word and an answer that did read something.
    const couldLook = research.hasGaps ? said.couldLook && research.claims > 0 : said.couldLook !== false;
    return couldLook ? empty : { ...empty, doubt: 'could_not_look' };
  }
  const claims = claimPositions(said.claims, research.claims);
  return { value, claims, ...(claims.length === 0 && { doubt: 'no_evidence' }) };
}

/** The model's value as a value of the column's type, or undefined if it does not fit. */
function valueAs(type: ColumnType, said: unknown): CellValue | undefined {
  if (said === null || (typeof said === 'string' && isBlank(said))) return null;
  if (typeof said !== 'string' && typeof said !== 'number' && typeof said !== 'boolean') return undefined;
  const text = String(said).trim();
  if (Array.isArray(type))
    return type.includes(text) ? text : type.find((choice) => isSameText(choice, text));
  switch (type) {
    case 'text':
      return text;
    case 'number':
      return typeof said === 'number' && Number.isFinite(said) ? said : undefined;
    case 'boolean':
      return typeof said === 'boolean' ? said : undefined;
    case 'date':
      return isDay(text) ? text : undefined;
  }
}

/** `Date` takes 30 February for a day in March. */
function isDay(text: string): boolean {
  return (
    /^\d{4}-\d\d-\d\d$/.test(text) &&
    !Number.isNaN(Date.parse(text)) &&
    new Date(text).toISOString().startsWith(text)
  );
}
