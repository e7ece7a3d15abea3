/**
 * The last known values of a row, however many nights back. Each comparison stores the values that its own night
 * lacks. So the next needs only its baseline, and older nights can be pruned.
 */
import { ignoreUnreadable } from '../../core/errors.js';
import { type Cell, type Column, forColumns, isUnknown } from '../../core/job/columns.js';
import { hasAnswer } from '../../core/job/research-rules.js';
import type { RunState } from '../../core/log/run-state.js';
import { claimsOf } from '../../evidence/claims.js';
import { lookupsOf } from '../../evidence/lookups.js';
import { storedFilling } from '../cells/filling.js';
import { answerTextOf } from '../cells/helpers.js';
import { rowOf } from '../cells/result.js';
import type { TaskContext } from '../task.js';
import type { Answer } from './prompts.js';

type Load = TaskContext<unknown>['load'];

interface KnownCell {
  column: Column;
  cell: Cell;
  /** It is a value or a "not found" that rests on a lookup. */
  isKnown: boolean;
}

export interface Knowledge {
  /** One for each definition of a column, the newest first. */
  cells: KnownCell[];
  /** The newest answer whose research read something. */
  answer?: Answer;
}

/** At most this many column definitions are carried forward. The oldest are dropped. */
const MOST_COLUMNS = 300;
/** How far to follow nights that stored no knowledge: those of 0.2.0, and those that compared nothing. */
const MOST_NIGHTS = 100;

/** What one run knows by itself. */
export async function knowledgeIn(run: RunState, load: Load): Promise<Knowledge> {
  const { hasLooked, hasGaps } = await lookupsOf(run, load);
  const answer = answerIn(run);
  const { columns } = storedFilling(run);
  const cells = rowOf(run).map(({ column, cell }, position) => ({
    column: columns[position] ?? column,
    cell,
    isKnown: !isUnknown(cell) && (hasLooked || cell.evidence.length > 0),
  }));
  const hasRead = hasLooked && (answer.claims.length > 0 || !hasGaps);
  return { cells, answer: hasRead ? answer : undefined };
}

/** All that was known as of a baseline. It looks further back only while something of `columns` is unknown. */
export async function knowledgeAsOf(baseline: RunState, columns: Column[], load: Load): Promise<Knowledge> {
  let knowledge: Knowledge = { cells: [] };
  let run: RunState | undefined = baseline;
  for (let nights = 0; run && nights < MOST_NIGHTS; nights++) {
    // A trial on another model says nothing of what this one would have found.
    if (run.job.params.model === baseline.job.params.model && hasAnswer(run)) {
      knowledge = merge(knowledge, await knowledgeIn(run, load));
      const carried = carriedBy(run);
      if (carried) return merge(knowledge, carried);
      if (
        columns.length > 0
          ? forColumns(columns, knowledge.cells).every((cell) => cell?.isKnown)
          : knowledge.answer
      )
        break;
    }
    run = await earlierRun(referenceBefore(run), load);
  }
  return knowledge;
}

/** The earlier values that tonight's comparison must store, because tonight's run does not know them. */
export function toCarry(tonight: Knowledge, earlier: Knowledge): Knowledge {
  const known = tonight.cells.filter(({ isKnown }) => isKnown).map(({ column }) => column);
  const replaced = forColumns(known, earlier.cells);
  return {
    cells: earlier.cells.filter((cell) => cell.isKnown && !replaced.includes(cell)).slice(0, MOST_COLUMNS),
    answer: tonight.answer || tonight.cells.length > 0 ? undefined : earlier.answer,
  };
}

/** Undefined if it has been pruned or damaged, or its id is now another job's. */
export async function earlierRun(
  reference: { id: string; fingerprint: string } | undefined,
  load: Load,
): Promise<RunState | undefined> {
  if (!reference) return undefined;
  const run = await load(reference.id).catch(ignoreUnreadable);
  return run?.header?.fingerprint === reference.fingerprint ? run : undefined;
}

export function answerIn(run: RunState): Answer {
  return { text: answerTextOf(run), claims: claimsOf(run, 'completed') };
}

function referenceBefore({ executions }: RunState): { id: string; fingerprint: string } | undefined {
  return executions.find(({ baseline }) => baseline)?.baseline ?? executions[0]?.previous;
}

function carriedBy({ sideRuns }: RunState): Knowledge | undefined {
  return sideRuns
    .resultsOf('compare')
    .map(({ findings }) => (findings as { carried?: Knowledge }).carried)
    .findLast(Boolean);
}

/** An older cell fills in for a newer one that is not known, and takes the newer one's name. */
function merge(newer: Knowledge, older: Knowledge): Knowledge {
  const columns = newer.cells.map(({ column }) => column);
  const matches = forColumns(columns, older.cells);
  const cells = newer.cells.map((own, index) => {
    const match = matches[index];
    return !own.isKnown && match?.isKnown ? { ...match, column: own.column } : own;
  });
  return {
    cells: [...cells, ...older.cells.filter((cell) => !matches.includes(cell))],
    answer: newer.answer ?? older.answer,
  };
}
