/** What a batch keeps and what it buys, as it says before it spends. */

export type ReasonToBuy =
  /** The series has no answer for the row. */
  | 'new'
  /** The row has an answer, but to another question or from other settings. */
  | 'edited'
  /** The row's last run ended without an answer, so a new run starts. */
  | 'unfinished'
  /** Its run has begun, and goes on from where it stopped. */
  | 'begun'
  | 'too_old'
  /** Its last research could not look, which no max age makes an answer. */
  | 'could_not_look'
  /** `--since` without `--max-age` researches every row. */
  | 'to_compare'
  | 'again';

/** For one column: how many cells are kept, and how many are bought in each way. */
export interface ColumnBuying {
  name: string;
  kept: number;
  /** The whole row is researched. */
  withRow: number;
  /** Read from the row's stored answer, and researched only if that gives no value with evidence. */
  fromAnswer: number;
  repaired: number;
  /** Corrections that do not apply, because they were made under another description or type. */
  correctionsSetAside?: number;
}

export interface Buying {
  /** The jobs that may run: all, or the first few. */
  jobs: number;
  maxAgeMs: number;
  /** Finished in an earlier execution of this batch. */
  done: number;
  /** Finished in earlier batches, which `from` names. */
  reused: number;
  from: string[];
  toBuy: Partial<Record<ReasonToBuy, number>>;
  columns: ColumnBuying[];
}

/** Another path from which the rows of a batch were last run. */
export interface FormerFile {
  file: string;
  /** Its newest batch. */
  batch: string;
  /** How many corrections it has for the new file's rows. */
  corrections: number;
  /** Nothing is at its path any more. */
  isGone: boolean;
}
