/** Old beside new, as far as code can tell. */
import type { Difference, Statement } from '../../core/job/changes.js';
import type { Evidence } from '../../core/job/claims.js';
import { type Cell, cellCaveat, cellText, isUnknown } from '../../core/job/columns.js';
import { excerpt } from '../../core/text.js';
import type { Answer, CompareOutput } from './prompts.js';

const MOST_CLAIMS = 4;
const LONGEST = { statement: 1000, quote: 400, title: 100 };

export interface CellComparison {
  differences: Difference[];
  /** The columns whose value is not known on one side. */
  unknown: string[];
}

/** Undefined if the two have no column in common. */
export function compareCells(
  earlier: Record<string, Cell> = {},
  later: Record<string, Cell> = {},
): CellComparison | undefined {
  const before = new Map(Object.entries(earlier));
  const pairs = Object.entries(later).flatMap(([column, now]) => {
    const then = before.get(column);
    return then ? { column, then, now, isKnown: !isUnknown(then) && !isUnknown(now) } : [];
  });
  if (pairs.length === 0) return undefined;
  return {
    // A value where the baseline could not look may be news, and no later comparison would show it.
    differences: pairs
      .filter(({ then, now }) => !isUnknown(now) && then.value !== now.value)
      .map(({ column, then, now }) => ({ column, before: ofCell(then), after: ofCell(now) })),
    unknown: pairs.flatMap(({ column, isKnown }) => (isKnown ? [] : column)),
  };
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
