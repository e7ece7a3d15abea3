/** Fills a job's columns from its answer. The model names claims, and never writes a quote or a URL itself. */
import { type Column, isSameText } from '../../core/job/columns.js';
import { hasAnswer } from '../../core/job/research-rules.js';
import { excerpt, plural } from '../../core/text.js';
import { claimsOf } from '../../evidence/claims.js';
import { CHEAP_MODEL, howItEnded, jsonJob, outputOf, type Side, type SideTask } from '../task.js';
import { answerOf, hasGaps, mayAskAnew, shortQuestionOf, wasRefused } from './material.js';
import { CELLS_SCHEMA, CELLS_SYSTEM, cellsPrompt, type SaidCell } from './prompts.js';
import { type CellsFindings, cellsOf, cellNotes, type FilledCell } from './result.js';
import { valueAs } from './values.js';

export const cells: SideTask<null, CellsFindings> = {
  name: 'cells',
  wantedBy: ({ columns }) => columns && { option: 'columns' },
  additions: (run) =>
    run.job.columns && hasAnswer(run) ? { cells: cellsOf(run), notes: [...cellNotes(run)] } : {},

  plan({ run, sides }) {
    const said = saidIn(sides);
    const columns = (run.job.columns ?? []).filter((column) => !saidOf(column, said));
    if (columns.length === 0 || !mayAskAnew(sides)) return [];
    const prompt = cellsPrompt({
      question: shortQuestionOf(run),
      answer: answerOf(run),
      claims: claimsOf(run, 'completed'),
      columns,
    });
    return [
      {
        name: 'cells',
        label: `Fill ${plural(columns.length, 'cell')}`,
        about: null,
        job: jsonJob({ model: CHEAP_MODEL, system: CELLS_SYSTEM, prompt, outputSchema: CELLS_SCHEMA }),
      },
    ];
  },

  async conclude(context) {
    const { run, sides } = context;
    const said = saidIn(sides);
    const research = { claims: claimsOf(run, 'completed').length, hasGaps: await hasGaps(context) };
    const filled = (run.job.columns ?? []).map((column) => fill(column, saidOf(column, said), research));
    if (filled.every(({ doubt }) => doubt !== 'not_filled'))
      return { findings: { cells: filled }, isWhole: true };
    const last = sides.at(-1)?.run;
    const ending = !last ? 'was never made' : outputOf(last) ? 'left them out' : howItEnded(last);
    return { findings: { cells: filled, ending }, isWhole: wasRefused(sides) };
  },
};

function saidIn(sides: Side<null>[]): SaidCell[] {
  return sides.flatMap(({ run }) => (outputOf(run) as { cells: SaidCell[] } | undefined)?.cells ?? []);
}

function saidOf({ name }: Column, said: SaidCell[]): SaidCell | undefined {
  return said.find(({ column }) => isSameText(column, name));
}

function fill(
  { name: column, type }: Column,
  said: SaidCell | undefined,
  research: { claims: number; hasGaps: boolean },
): FilledCell {
  const empty = { column, value: null, claims: [] };
  if (!said) return { ...empty, doubt: 'not_filled' };
  const value = valueAs(type, said.value);
  if (value === undefined)
    return { ...empty, doubt: 'wrong_type', said: excerpt(JSON.stringify(said.value), 100) };
  if (value === null) {
    // After a failed lookup, "not found" needs the model's word and an answer that did read something.
    const couldLook = research.hasGaps ? said.couldLook && research.claims > 0 : said.couldLook !== false;
    return couldLook ? empty : { ...empty, doubt: 'could_not_look' };
  }
  const claims = [...new Set(said.claims)].flatMap((number) =>
    number >= 1 && number <= research.claims ? number - 1 : [],
  );
  return { column, value, claims, ...(claims.length === 0 && { doubt: 'no_evidence' }) };
}
