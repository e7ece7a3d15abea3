/** What a result says about its checked claims. */
import type { Claim, Verdict } from '../core/job/claims.js';
import { type Cell, isDisputedCell } from '../core/job/columns.js';
import type { EvidenceNote } from '../core/job/notes.js';
import { plural } from '../core/text.js';

/** What a check found for one claim. */
export interface Judgement extends Pick<Claim, 'note' | 'passage'> {
  verdict: Verdict;
}

export type VerdictCounts = Partial<Record<Verdict, number>>;

/** The worst first. */
export const VERDICTS: Verdict[] = ['contradicted', 'unsupported', 'unchecked', 'supported'];

export function countVerdicts(claims: Claim[], counts: VerdictCounts = {}): VerdictCounts {
  for (const { verdict } of claims) if (verdict) counts[verdict] = (counts[verdict] ?? 0) + 1;
  return counts;
}

/** No answer is rewritten, so these say what became of the cells that its disputed claims had filled. */
export interface CellCounts {
  /** Repaired or corrected. */
  revised: number;
  disputed: number;
}

export function countCells(cells: Cell[]): CellCounts {
  return {
    revised: cells.filter(({ earlier, corrected }) => earlier ?? corrected).length,
    disputed: cells.filter((cell) => isDisputedCell(cell) || cell.doubt === 'conflict').length,
  };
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

/** The check found the source against the claim, or silent on it. */
export function isDisputed({ verdict }: Claim): boolean {
  return verdict === 'contradicted' || verdict === 'unsupported';
}

/** One for each disputed claim, and one for each reason why claims went unchecked. */
export function* verdictNotes(claims: Claim[]): Generator<EvidenceNote> {
  const unchecked = new Map<string, number>();
  for (const [index, { verdict, text, passage, note = '' }] of claims.entries()) {
    if (verdict === 'contradicted' || verdict === 'unsupported')
      yield {
        kind: 'claim_disputed',
        claim: index + 1,
        verdict,
        text,
        ...(verdict === 'contradicted' && { passage }),
      };
    if (verdict === 'unchecked') unchecked.set(note, (unchecked.get(note) ?? 0) + 1);
  }
  for (const [why, count] of unchecked) yield { kind: 'claims_unchecked', count, why };
}
