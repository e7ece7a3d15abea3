/** The result of an audit: how many cells are right, as judged by a person or by a table of known values. */
import type { CellValue } from './columns.js';

export interface ColumnAudit {
  column: string;
  judged: number;
  right: number;
  /**
   * With 95% confidence, at least this share of the column's filled cells is right. Null unless the judged cells
   * are a whole random sample.
   */
  lowerBound: number | null;
  /** Known values that the batch left empty. They are not among the judged. */
  notFound: number;
  /** How many more cells, all right, a sample would need for a bound of 90% and of 95%. Only with a bound. */
  moreNeeded?: { for90: number; for95: number };
}

export interface AuditResult {
  columns: ColumnAudit[];
  /** `expected` is null if the reader gave no correct value, and is their text if it is not plainly of the column's type. */
  wrong: { key: string; column: string; value: CellValue; expected: CellValue }[];
  /** Cells that count neither way, with what the sheet has for them. */
  undecided: { key: string; column: string; value: CellValue; given: string }[];
  /** How many of the wrong cells, and of the right ones, the table had marked with a verdict or a doubt. */
  marked: { wrong: number; right: number };
}

export interface AuditSample {
  /** The sheet that was written. */
  file: string;
  columns: { column: string; drawn: number; filled: number }[];
}

const RISK = 0.05;
const STEPS = 10_000;

/** The one-sided 95% Clopper-Pearson bound, rounded down to four places. */
export function lowerBound(right: number, judged: number): number {
  let [low, high] = [0, STEPS];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (isRuledOut(middle / STEPS, right, judged)) low = middle;
    else high = middle;
  }
  return low / STEPS;
}

/** How many more right cells would lift the bound to `share`. */
export function cellsNeeded(share: number, right: number, judged: number): number {
  const isEnough = (more: number): boolean => isRuledOut(share, right + more, judged + more);
  let [tooFew, enough] = [-1, 1];
  while (!isEnough(enough)) [tooFew, enough] = [enough, enough * 2];
  while (enough - tooFew > 1) {
    const middle = Math.floor((tooFew + enough) / 2);
    if (isEnough(middle)) enough = middle;
    else tooFew = middle;
  }
  return enough;
}

/** Whether so few errors would be unlikely if only `share` of the cells were right. */
function isRuledOut(share: number, right: number, judged: number): boolean {
  // In logarithms, because the first terms of a large sample are too small for a number.
  let logChance = judged * Math.log(share);
  let chance = Math.exp(logChance);
  for (let errors = 1; errors <= judged - right; errors++) {
    logChance += Math.log(((judged - errors + 1) / errors) * ((1 - share) / share));
    chance += Math.exp(logChance);
  }
  return chance <= RISK;
}
