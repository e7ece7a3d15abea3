/** Compares a row with what was last known of it. "No change" is said only where the research looked and could be compared. */
import { isDeepStrictEqual } from 'node:util';
import type { Comparison, Difference } from '../../core/job/changes.js';
import { type Column, positionsIn } from '../../core/job/columns.js';
import type { RunTerms } from '../../core/log/executions.js';
import type { RunState } from '../../core/log/run-state.js';
import type { TaskRecord } from '../../core/log/side-runs.js';
import { excerpt } from '../../core/text.js';
import { lookupsOf } from '../../evidence/lookups.js';
import { mayAskAgain, shortQuestionOf, wantedColumns, wasRefused } from '../cells/helpers.js';
import { rowOf } from '../cells/result.js';
import { columnsToFill } from '../cells/task.js';
import { extend } from '../repair/task.js';
import { howItEnded, jsonJob, outputOf, type Side, type SideTask, type TaskContext } from '../task.js';
import { type CellComparison, compareCells, passagesThatDiffer } from './differences.js';
import { answerIn, earlierRun, type Knowledge, knowledgeAsOf, knowledgeIn, toCarry } from './last-known.js';
import { type Answer, COMPARE_SCHEMA, COMPARE_SYSTEM, type CompareOutput, comparePrompt } from './prompts.js';

const LONGEST_SUMMARY = 600;

/** The changes of cells that a request asks about, whatever their columns are called. 0.2.0 did not say. */
type About = string[] | null;

interface CompareFindings extends Comparison {
  /** Those that were compared. Batches that share the run can have different ones. @default the job's own */
  columns?: Column[];
  /** How many of their cells had been repaired. */
  repaired?: number;
  carried?: Knowledge;
}

interface Settled {
  comparison: Comparison;
  isWhole: boolean;
}

/** What is left for the model to judge. */
interface OpenQuestion {
  earlier: Answer;
  later: Answer;
  differences: Difference[];
  about: string[];
  /** The result to use if the model finds no change, in cases where "unchanged" would claim too much. */
  otherwise?: Comparison;
}

export const compare: SideTask<About, CompareFindings> = {
  name: 'compare',
  wantedBy: (_, { baseline, repair }) => (baseline && !repair ? { key: baseline.id } : undefined),

  isDone(run, terms) {
    const record = recordFor(run, terms);
    const { repaired = 0 } = (record?.findings ?? {}) as Partial<CompareFindings>;
    return record?.isWhole === true && (!terms.repair || repaired === repairsIn(run, terms));
  },

  async plan(context) {
    const { question } = await withoutModel(context);
    if ('comparison' in question) return [];
    const sides = sidesFor(question, context);
    if (sides.some((side) => outputOf(side.run)) || !mayAskAgain(sides)) return [];
    const prompt = comparePrompt({ ...question, question: shortQuestionOf(context.run) });
    return [
      {
        name: 'compare',
        label: 'Compare with the earlier answer',
        about: question.about,
        job: jsonJob({ system: COMPARE_SYSTEM, prompt, outputSchema: COMPARE_SCHEMA }),
      },
    ];
  },

  async conclude(context) {
    const { run, terms } = context;
    const { question, carried } = await withoutModel(context);
    const { comparison, isWhole } =
      'comparison' in question ? question : judged(question, sidesFor(question, context));
    const columns = wantedColumns(run, terms);
    return { findings: { ...comparison, columns, repaired: repairsIn(run, terms), carried }, isWhole };
  },
};

/** A repair needs the check's verdicts, and what it finds is news, so with a repair the comparison comes last. */
export const compareAfterRepair: SideTask<About, CompareFindings> = {
  ...compare,
  wantedBy: (_, { baseline, repair }) => baseline && repair && { key: baseline.id },
};

/** The comparison of these columns with this baseline, under the names that they have now. */
export function comparisonOf(
  run: RunState,
  terms: Pick<RunTerms, 'baseline' | 'columns'>,
): Comparison | undefined {
  const findings = recordFor(run, terms)?.findings as CompareFindings | undefined;
  if (!findings) return undefined;
  const { kind, summary, differences, columns = run.job.columns ?? [] } = findings;
  const wanted = wantedColumns(run, terms);
  const positions = positionsIn(columns, wanted);
  const nameNow = (name: string): string =>
    wanted[positions.indexOf(columns.findIndex((column) => column.name === name))]?.name ?? name;
  return {
    kind,
    summary,
    differences: differences.map((each) =>
      each.column === undefined ? each : { ...each, column: nameNow(each.column) },
    ),
  };
}

function recordFor(run: RunState, terms: Pick<RunTerms, 'baseline' | 'columns'>): TaskRecord | undefined {
  const wanted = wantedColumns(run, terms);
  return run.sideRuns.resultsOf('compare').findLast(({ key, findings }) => {
    const { columns = run.job.columns ?? [] } = findings as CompareFindings;
    const isSameSet = columns.length === wanted.length && !positionsIn(columns, wanted).includes(undefined);
    return key === terms.baseline?.id && isSameSet;
  });
}

function repairsIn(run: RunState, terms: RunTerms): number {
  return rowOf(run, { columns: wantedColumns(run, terms) }).filter(({ cell }) => cell.earlier).length;
}

function sidesFor({ about }: OpenQuestion, { sides, terms }: TaskContext<About>): Side<About>[] {
  return sides.filter((side) =>
    side.about ? isDeepStrictEqual(side.about, about) : !terms.columns && !terms.repair,
  );
}

async function withoutModel(
  context: TaskContext<About>,
): Promise<{ question: Settled | OpenQuestion; carried?: Knowledge }> {
  const { run, terms, load } = context;
  const baseline = terms.baseline?.id === run.id ? undefined : await earlierRun(terms.baseline, load);
  if (!baseline)
    return {
      question: { comparison: unknown('The earlier answer is gone or cannot be read.'), isWhole: false },
    };
  const known = await knowledgeAsOf(baseline, wantedColumns(run, terms), load);
  return {
    question: await questionFor(context, baseline, known),
    carried: toCarry(await knowledgeIn(run, load), known),
  };
}

async function questionFor(
  { run, terms, load }: TaskContext<About>,
  baseline: RunState,
  known: Knowledge,
): Promise<Settled | OpenQuestion> {
  if (columnsToFill(run, terms).length > 0 || extend.cellsLeft(run, terms).length > 0)
    return { comparison: unknown('Its cells were not all filled.'), isWhole: false };
  const row = rowOf(run, { ...terms, columns: wantedColumns(run, terms) });
  const [earlier, later] = [known.answer ?? answerIn(baseline), answerIn(run)];
  const { hasLooked, hasGaps } = await lookupsOf(run, load);
  // A cell can have its evidence from research of its own.
  const cited = row.filter(({ cell }) => cell.evidence.length > 0).length;
  if (hasGaps && later.claims.length === 0 && cited === 0)
    return { comparison: unknown('Its lookups failed, and its answer cites nothing.'), isWhole: true };

  const hasRead = hasLooked || (row.length > 0 && row.every(({ cell }) => cell.earlier));
  const blind = hasRead ? undefined : unknown('Its research looked nothing up.');
  if (row.length === 0 || known.cells.length === 0)
    return { earlier, later, differences: [], about: [], otherwise: blind };
  const cells = compareCells(known, row);
  if (cells.added.length + cells.redefined.length === row.length)
    return {
      comparison: { kind: 'new', summary: 'None of its columns has an earlier value.', differences: [] },
      isWhole: true,
    };
  const otherwise = blind ?? doubtAbout(cells);
  if (cells.differences.length > 0)
    return { earlier, later, differences: cells.differences, about: cells.changes, otherwise };
  const summary =
    cells.added.length > 0
      ? `${listOf(cells.added)}: new. Every other cell is the same.`
      : 'Every cell is the same.';
  return { comparison: otherwise ?? { kind: 'unchanged', summary, differences: [] }, isWhole: true };
}

function doubtAbout({ unknown: columns, redefined }: CellComparison): Comparison | undefined {
  if (columns.length > 0)
    return unknown(`One of the two answers could not give ${listOf(columns)}. Nothing else has changed.`);
  if (redefined.length === 0) return undefined;
  return unknown(
    `There is no earlier value of ${listOf(redefined)} as it is defined now. Nothing else has changed.`,
  );
}

function judged(question: OpenQuestion, sides: Side<About>[]): Settled {
  const { earlier, later, differences, otherwise } = question;
  const last = sides.at(-1)?.run;
  const said = last && (outputOf(last) as CompareOutput | undefined);
  if (!said) {
    // The summary lists the differing cells, because the next night compares with this one and would not show them.
    const differing = differences.map(
      ({ column = '', before, after }) =>
        ` ${column} was ${excerpt(before.text, 80)}, and is ${excerpt(after.text, 80)}.`,
    );
    const summary = `The comparison ${last ? howItEnded(last) : 'was never made'}.${differing.join('')}`;
    return { comparison: unknown(excerpt(summary, 2 * LONGEST_SUMMARY)), isWhole: wasRefused(sides) };
  }
  const summary = excerpt(said.summary, LONGEST_SUMMARY);
  if (!said.changed)
    return { comparison: otherwise ?? { kind: 'unchanged', summary, differences: [] }, isWhole: true };
  const shown = differences.length > 0 ? differences : [passagesThatDiffer(earlier, later, said)];
  return { comparison: { kind: 'changed', summary, differences: shown }, isWhole: true };
}

function listOf(columns: string[]): string {
  return excerpt(columns.join(', '), 200);
}

function unknown(summary: string): Comparison {
  return { kind: 'unknown', summary, differences: [] };
}
