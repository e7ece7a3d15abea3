/**
 * The records of a run's log: the store's format. Users keep these for good, so a change here is either an
 * optional field or a new format version (CONTRIBUTING.md).
 */
import type { Note } from '../job/notes.js';
import type { Spending } from '../usage.js';
import type { ApprovalRecord, ConversationRecord } from './conversation-records.js';
import type { JobRecord, RunExecution } from './executions.js';
import type { LiveStatus, Outcome, Overview, Totals } from '../job/result.js';
import type { Charges, SideRecord, WantedTask } from './side-runs.js';

/** The decision on a deep run's plan, or on the calls of its branches. */
export interface PlanReviewRecord extends Omit<ApprovalRecord, 'type' | 'segment'> {
  type: 'plan_review';
  /** The side run that made the plan, if that is what was decided. */
  plan?: string;
}

/** What a job has come to, its side runs included. It holds none of the job's text. */
export interface Summary {
  /** Its line in `ls`. */
  overview: Overview;
  outcome: Outcome | (Totals & { status: LiveStatus });
  /** Set while an execution is open. The job may be `completed` all the same, if only a later task is under way. */
  live?: LiveStatus;
  /** When its research ended in an answer or a refusal. */
  answeredAt?: string;
  /** The tasks that need no more work. */
  tasksDone: WantedTask[];
  spending: Spending;
  /** The part of its cost that batches which reuse it have paid, by batch. */
  paidBy?: Charges;
  /** What went wrong while it was ending. */
  notes: Note[];
}

/** The end of an execution. Readers of a whole store or batch need this record alone. */
export interface ResultRecord extends Summary {
  type: 'result';
  outcome: Outcome;
}

/** What a result record of every format has. */
export type StoredEnding = Pick<ResultRecord, 'type' | 'overview' | 'outcome' | 'notes'>;

export type RunRecord =
  JobRecord | RunExecution | ConversationRecord | PlanReviewRecord | SideRecord | ResultRecord;
