/** What has changed since a job's baseline: the earlier answer that its new one is compared with. */
import type { Evidence } from './claims.js';

export interface Baseline {
  /** The run. */
  id: string;
  fingerprint: string;
  /** The batch that bought the run. */
  batch: string;
  /** The batch that showed the run as the job's answer. It differs from `batch` if the run was reused. */
  since: string;
}

/** A row's newest completed answer from before its batch. */
export interface PreviousAnswer extends Baseline {
  /** When its research ended. */
  asOf: string;
  /** It answers another wording of the question, or came from other settings. */
  isUnlike?: true;
}

/**
 * `new`: it has no baseline. `kept`: its answer was young enough, so nobody looked again. `unknown`: the job or the
 * comparison did not finish, or could not tell.
 */
export type ChangeKind = 'changed' | 'unchanged' | 'new' | 'kept' | 'unknown';

/** What one of the two answers says. */
export interface Statement {
  text: string;
  evidence: Evidence[];
}

export interface Difference {
  /** Absent if `before` and `after` are passages of the answers, and not cells. */
  column?: string;
  before: Statement;
  after: Statement;
}

/** It copies what it shows from the baseline, so it can still be read after the baseline is pruned. */
export interface Comparison {
  kind: ChangeKind;
  summary: string;
  differences: Difference[];
}

export interface Change extends Comparison {
  /** The batch of the baseline. */
  since: string | null;
}

/** A job of the earlier batch that is no longer in the file. */
export interface LeftJob {
  key: string;
  label: string;
}
