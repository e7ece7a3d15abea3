/** The sources and claims of an answer, and the verdicts of its check. */

export interface Source {
  url: string;
  title: string;
}

export interface ResultSource extends Source {
  /** False for a page that was only consulted: no claim of the result cites it. */
  cited: boolean;
}

/** A passage that a claim cites. */
export interface Evidence {
  /** Null when the quote could not be traced to one source. */
  url: string | null;
  title: string;
  /** The source's own words. */
  quote: string;
  /** The page of a PDF on which the quote begins, from 1. */
  page?: number;
}

export type Verdict = 'supported' | 'contradicted' | 'unsupported' | 'unchecked';

/** A cited stretch of an answer. */
export interface Claim {
  text: string;
  evidence: Evidence[];
  /** Null until the claim is checked. */
  verdict: Verdict | null;
  /** Why it is `unchecked`, or what else the check found. */
  note?: string;
  /** The passage of the source that the verdict rests on. */
  passage?: string;
}

/** The text between two uses of tools, and its claims. */
export interface CitedText {
  text: string;
  claims: PlacedClaim[];
}

export interface PlacedClaim extends Claim {
  /** Where the claim ends in the text. */
  end: number;
}

/** Whether the check found that the source contradicts a claim or a cell, or does not state it. */
export function isDisputed({ verdict }: Pick<Claim, 'verdict'>): boolean {
  return verdict === 'contradicted' || verdict === 'unsupported';
}
