/**
 * The records of a run's log: the store's format. Users keep these for good, so a change here is either an
 * optional field or a new format version (docs/upgrading.md).
 */
import type { ApprovalRecord, ConversationRecord } from './conversation-records.js';
import type { JobRecord, RunExecution } from './executions.js';
import type { Outcome, Overview } from '../job/result.js';
import type { SideRecord } from './side-runs.js';

/** The decision on a deep run's plan, or on the calls of its branches. */
export interface PlanReviewRecord extends Omit<ApprovalRecord, 'type' | 'segment'> {
  type: 'plan_review';
  /** The side run that made the plan, if that is what was decided. */
  plan?: string;
}

/** The end of an execution. Its text is not repeated here, but read from the segments. */
export interface ResultRecord {
  type: 'result';
  outcome: Outcome;
  /** Lets `ls` read this one record instead of the whole log. */
  overview: Overview;
  warnings: string[];
  /** The part of its cost that batches which reuse it have paid, in dollars by batch. */
  paidBy?: Record<string, number>;
}

export type RunRecord =
  JobRecord | RunExecution | ConversationRecord | PlanReviewRecord | SideRecord | ResultRecord;
