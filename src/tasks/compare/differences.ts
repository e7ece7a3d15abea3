/** Finds the differences between a row's earlier and new values, without a model. */
import type { Difference, Statement } from '../../core/job/changes.js';
import type { Evidence } from '../../core/job/claims.js';
import {
  type Cell,
  cellCaveat,
  cellText,
  forColumns,
  isSameText,
  isUnknown,
} from '../../core/job/columns.js';
import { excerpt } from '../../core/text.js';
import type { RowCell } from '../cells/result.js';
import type { Knowledge } from './last-known.js';
import type { Answer, CompareOutput } from './prompts.js';

const MOST_CLAIMS = 4;
const LONGEST = { statement: 1000, quote: 400, title: 100 };

/** `unknown`, `added` and `redefined` hold the names of columns. */
export interface CellComparison {
  differences: Difference[];
  /** The differences in a form that does not depend on the names or the order of the columns. */
  changes: string[];
  /** The value is not known tonight, or never was before. */
  unknown: string[];
  /** No earlier night had the column. */
  added: string[];
  /** Earlier nights had a column of this name, but only with another description or type. */
  redefined: string[];
}

export function compareCells(known: Knowledge, row: RowCell[]): CellComparison {
  const found: CellComparison = { differences: [], changes: [], unknown: [], added: [], redefined: [] };
  const columns = row.map(({ column }) => column);
  const earlier = forColumns(columns, known.cells);
  for (const [index, { column, cell, correction }] of row.entries()) {
    const { name, description } = column;
    const last = earlier[index]?.cell;
    if (!last) {
      const hasNamesake = known.cells.some((each) => isSameText(each.column.name, name));
      (hasNamesake ? found.redefined : found.added).push(name);
      continue;
    }
    const isCorrected = correction !== undefined && (cell.corrected !== undefined || !correction.confirmedAt);
    // A corrected cell keeps the person's value. It counts as changed only when research first finds a third value.
    if (isCorrected && (cell.found === undefined || cell.found === last.value)) continue;
    const [then, now] = isCorrected
      ? [
          { ...cell, doubt: undefined },
          { ...cell, value: cell.found ?? null, evidence: cell.foundBy?.evidence ?? [] },
        ]
      : [last, cell];
    if (isUnknown(then) || isUnknown(now)) found.unknown.push(name);
    // A first value after nights that could not look is reported too, because no later comparison would show it.
    if (isUnknown(now) || then.value === now.value) continue;
    found.differences.push({ column: name, before: ofCell(then), after: ofCell(now) });
    found.changes.push(JSON.stringify([description || name, then.value, now.value]));
  }
  found.changes.sort();
  return found;
}

/** The claims that the model named, or else those that only one answer has, or else the start of each. */
export function passagesThatDiffer(earlier: Answer, later: Answer, said: CompareOutput): Difference {
  const statementOf = (own: Answer, other: Answer, numbers: number[] = []): Statement => {
    const named = own.claims.filter((_, index) => numbers.includes(index + 1));
    const unshared = own.claims.filter(({ text }) => !other.text.includes(text));
    const claims =
      [named, unshared, own.claims].find(({ length }) => length > 0)?.slice(0, MOST_CLAIMS) ?? [];
    const text = [...new Set(claims.map(({ context }) => context))].join(' ') || own.text;
    return statement(
      text,
      claims.flatMap(({ evidence }) => evidence.slice(0, 1)),
    );
  };
  return {
    before: statementOf(earlier, later, said.earlierClaims),
    after: statementOf(later, earlier, said.laterClaims),
  };
}

function ofCell(cell: Cell): Statement {
  // The new answer is checked only after it is compared, so "unchecked" would be true of both.
  const caveat = cell.verdict === 'unchecked' && !cell.doubt ? undefined : cellCaveat(cell);
  return statement(cellText(cell) + (caveat ? ` (${caveat})` : ''), cell.evidence);
}

function statement(text: string, evidence: Evidence[]): Statement {
  return {
    text: excerpt(text, LONGEST.statement),
    evidence: evidence.slice(0, MOST_CLAIMS).map((each) => ({
      ...each,
      title: excerpt(each.title, LONGEST.title),
      quote: excerpt(each.quote, LONGEST.quote),
    })),
  };
}
