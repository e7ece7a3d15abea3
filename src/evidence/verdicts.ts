/** The verdicts of a check, and the notes that they lead to. */
import type { Claim, Verdict } from '../core/job/claims.js';
import type { EvidenceNote } from '../core/job/notes.js';

/** What a check found for one claim. */
export interface Judgement extends Pick<Claim, 'note' | 'passage'> {
  verdict: Verdict;
}

/** The worst first. */
export const VERDICTS: Verdict[] = ['contradicted', 'unsupported', 'unchecked', 'supported'];

/** One note for each disputed claim, and one for each reason why claims went unchecked. */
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
