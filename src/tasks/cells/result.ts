/** A run's cells with their evidence and verdicts, which are read from its claims, so a later check reaches them. */
import { type Cell, type CellDoubt, type CellValue, describeType } from '../../core/job/columns.js';
import type { CellNote } from '../../core/job/notes.js';
import type { RunState } from '../../core/log/run-state.js';
import { check } from '../check/task.js';
import { claimsOf } from '../../evidence/claims.js';
import { findingsOf } from '../task.js';
import { VERDICTS } from '../../evidence/verdicts.js';

export interface FilledCell {
  column: string;
  value: CellValue;
  /** Positions in the result's claims, from 0. */
  claims: number[];
  doubt?: CellDoubt;
  /** What the model gave in place of a value of the column's type. */
  said?: string;
}

export interface CellsFindings {
  cells: FilledCell[];
  /** Why some are not filled, to follow "the request for them". */
  ending?: string;
}

/** For a run that has its answer. Undefined if its job has no columns. */
export function cellsOf(run: RunState): Record<string, Cell> | undefined {
  if (!run.job.columns) return undefined;
  const claims = claimsOf(run, 'completed');
  const judgements = findingsOf(check, run)?.verdicts;
  const entries = storedCells(run).cells.map(
    ({ column, value, claims: positions, doubt }): [string, Cell] => {
      const cited = positions.flatMap((position) => claims[position]?.evidence ?? []);
      const evidence = [...new Map(cited.map((each) => [JSON.stringify(each), each])).values()];
      const worst = VERDICTS.find((verdict) => positions.some((at) => judgements?.[at]?.verdict === verdict));
      const verdict = judgements && value !== null ? (worst ?? 'unchecked') : null;
      return [column, { value, evidence, verdict, ...(doubt && { doubt }) }];
    },
  );
  return Object.fromEntries(entries);
}

export function* cellNotes(run: RunState): Generator<CellNote> {
  const { cells: filled, ending = 'was never made' } = storedCells(run);
  const columnsWith = (wanted: CellDoubt): string[] =>
    filled.flatMap(({ column, doubt }) => (doubt === wanted ? column : []));

  for (const { column, said } of filled.filter(({ doubt }) => doubt === 'wrong_type')) {
    const type = run.job.columns?.find(({ name }) => name === column)?.type ?? 'text';
    yield { kind: 'cell_wrong_type', column, said: String(said), type: describeType(type) };
  }
  const notes = [
    { kind: 'cells_not_filled', columns: columnsWith('not_filled'), why: ending },
    { kind: 'cells_could_not_look', columns: columnsWith('could_not_look') },
    { kind: 'cells_without_evidence', columns: columnsWith('no_evidence') },
  ] as const;
  yield* notes.filter(({ columns }) => columns.length > 0);
}

function storedCells(run: RunState): CellsFindings {
  return (
    (run.sideRuns.resultOf({ task: 'cells' })?.findings as CellsFindings | undefined) ?? {
      cells: (run.job.columns ?? []).map(({ name }) => ({
        column: name,
        value: null,
        claims: [],
        doubt: 'not_filled',
      })),
    }
  );
}
