/** Compares an answer with its baseline. "No change" is said only where both could be read and compared. */
import type { Comparison, Difference } from '../../core/job/changes.js';
import { isUnreadable } from '../../core/errors.js';
import type { RunState } from '../../core/log/run-state.js';
import { excerpt } from '../../core/text.js';
import { answerOf, hasGaps, mayAskAnew, shortQuestionOf, wasRefused } from '../cells/material.js';
import { cellsOf } from '../cells/result.js';
import { claimsOf } from '../../evidence/claims.js';
import {
  CHEAP_MODEL,
  type Conclusion,
  howItEnded,
  jsonJob,
  outputOf,
  type SideTask,
  type TaskContext,
} from '../task.js';
import { compareCells, passagesThatDiffer } from './differences.js';
import { type Answer, COMPARE_SCHEMA, COMPARE_SYSTEM, type CompareOutput, comparePrompt } from './prompts.js';

const LONGEST_SUMMARY = 600;

/** What is left for the model to judge. */
interface OpenQuestion {
  earlier: Answer;
  later: Answer;
  differences: Difference[];
  /** What stands if the model finds no change, where that would not be the whole truth. */
  otherwise?: Comparison;
}

export const compare: SideTask<null, Comparison> = {
  name: 'compare',
  wantedBy: (_, { baseline }) => baseline && { key: baseline.id, option: '--since' },

  async plan(context) {
    const { run, sides } = context;
    if (sides.some((side) => outputOf(side.run)) || !mayAskAnew(sides)) return [];
    const open = await withoutModel(context);
    if ('findings' in open) return [];
    const prompt = comparePrompt({ ...open, question: shortQuestionOf(run) });
    return [
      {
        name: 'compare',
        label: 'Compare with the earlier answer',
        about: null,
        job: jsonJob({ model: CHEAP_MODEL, system: COMPARE_SYSTEM, prompt, outputSchema: COMPARE_SCHEMA }),
      },
    ];
  },

  async conclude(context) {
    const open = await withoutModel(context);
    if ('findings' in open) return open;
    const last = context.sides.at(-1)?.run;
    const said = last && (outputOf(last) as CompareOutput | undefined);
    if (!said) {
      // The next night compares with this one, so what code can see has to be said now.
      const differing = open.differences.map(
        ({ column = '', before, after }) =>
          ` ${column} was ${excerpt(before.text, 80)}, and is ${excerpt(after.text, 80)}.`,
      );
      const findings = unknown(
        excerpt(
          `The comparison ${last ? howItEnded(last) : 'was never made'}.${differing.join('')}`,
          2 * LONGEST_SUMMARY,
        ),
      );
      return { findings, isWhole: wasRefused(context.sides) };
    }
    const summary = excerpt(said.summary, LONGEST_SUMMARY);
    if (!said.changed)
      return { findings: open.otherwise ?? { kind: 'unchanged', summary, differences: [] }, isWhole: true };
    const differences =
      open.differences.length > 0 ? open.differences : [passagesThatDiffer(open.earlier, open.later, said)];
    return { findings: { kind: 'changed', summary, differences }, isWhole: true };
  },
};

async function withoutModel(context: TaskContext<null>): Promise<Conclusion<Comparison> | OpenQuestion> {
  const { run } = context;
  if (run.job.columns && !run.sideRuns.resultOf({ task: 'cells' })?.isWhole)
    return { findings: unknown('Its cells were not all filled.'), isWhole: false };
  const baseline = await baselineOf(context);
  if (!baseline)
    return { findings: unknown('The earlier answer is gone or cannot be read.'), isWhole: false };

  const [earlier, later] = [answerIn(baseline), answerIn(run)];
  if (later.claims.length === 0 && (await hasGaps(context)))
    return { findings: unknown('Its lookups failed, and its answer cites nothing.'), isWhole: true };
  const { differences, unknown: columns } = compareCells(cellsOf(baseline), cellsOf(run)) ?? {};
  const otherwise = columns?.length
    ? unknown(
        `One of the two answers could not give ${excerpt(columns.join(', '), 200)}. Nothing else has changed.`,
      )
    : undefined;
  if (differences?.length !== 0) return { earlier, later, differences: differences ?? [], otherwise };
  return {
    findings: otherwise ?? { kind: 'unchanged', summary: 'Every cell is the same.', differences },
    isWhole: true,
  };
}

async function baselineOf({
  run: { id },
  terms: { baseline },
  load,
}: TaskContext<null>): Promise<RunState | undefined> {
  if (!baseline || baseline.id === id) return undefined;
  const run = await load(baseline.id).catch((error: unknown) => {
    if (!isUnreadable(error)) throw error;
  });
  return run && run.header?.fingerprint === baseline.fingerprint ? run : undefined;
}

function answerIn(run: RunState): Answer {
  return { text: answerOf(run), claims: claimsOf(run, 'completed') };
}

function unknown(summary: string): Comparison {
  return { kind: 'unknown', summary, differences: [] };
}
