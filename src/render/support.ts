/** A result's claims and how they stood up to the check, for every format that shows them. */
import { type Claim, isDisputed, type Verdict } from '../core/job/claims.js';
import type { Cell } from '../core/job/columns.js';
import type { PendingCall, RunResult } from '../core/job/result.js';
import { tally } from '../core/mapping.js';
import { plural } from '../core/text.js';

export type VerdictCounts = Partial<Record<Verdict, number>>;

/** A repair or a correction changes cells and never the answer, so the counts of claims alone would not show it. */
export interface CellCounts {
  /** Repaired or corrected. */
  revised: number;
  disputed: number;
}

export function claimsIn(result: RunResult | null | undefined): Claim[] {
  return result && 'claims' in result ? result.claims : [];
}

export function cellsIn(result: RunResult | null | undefined): [column: string, Cell][] {
  return result?.status === 'completed' ? Object.entries(result.cells ?? {}) : [];
}

export function pendingIn(result: RunResult | null | undefined): PendingCall[] {
  return result?.status === 'needs_approval' ? result.pending : [];
}

export function uncitedOf(result: RunResult | null | undefined): string[] {
  return result && 'uncited' in result ? result.uncited : [];
}

/** The `supportLine` of one result. */
export function supportOf(result: RunResult | null | undefined): string | undefined {
  return supportLine(countVerdicts(claimsIn(result)), uncitedOf(result).length, cellCountsOf(result));
}

export function countVerdicts(claims: Claim[]): VerdictCounts {
  return Object.fromEntries(tally(claims.flatMap(({ verdict }) => verdict ?? [])));
}

/** Such as "41 of 44 claims supported, 3 uncited statements", or undefined if nothing was checked. */
export function supportLine(counts: VerdictCounts, uncited: number, cells: CellCounts): string | undefined {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  if (total === 0) return undefined;
  let line = `${counts.supported ?? 0} of ${plural(total, 'claim')} supported`;
  if (uncited > 0) line += `, ${plural(uncited, 'uncited statement')}`;
  if (cells.revised === 0 || !(counts.contradicted ?? counts.unsupported)) return line;
  const left = cells.disputed === 0 ? 'none' : cells.disputed;
  return `${line}; ${plural(cells.revised, 'cell')} repaired or corrected, ${left} still disputed`;
}

export function cellCountsOf(result: RunResult | null | undefined): CellCounts {
  const cells = cellsIn(result).map(([, cell]) => cell);
  return {
    revised: cells.filter(({ earlier, corrected }) => earlier ?? corrected).length,
    disputed: cells.filter((cell) => isDisputed(cell) || cell.doubt === 'conflict').length,
  };
}

/**
 * Whether a cell has been repaired or corrected. Such a row is judged by its cells, since its answer is out of date.
 */
export function isRevised(result: RunResult | null | undefined): boolean {
  return cellCountsOf(result).revised > 0;
}
