/** What passes between a workflow that starts runs and its activities. The rules of `protocol.ts` apply. */
import type { Note, PoolNote } from '../job/notes.js';
import type { Branch, Ending } from '../job/result.js';
import type { HaltRules, HaltState } from './halt.js';
import type { ShareLedger, ShareRules } from './shares.js';
import type { DeliverySteps, Ref } from '../protocol.js';

/** A pool's money, and what has become of its jobs in this execution. */
export interface PoolLedger extends HaltState {
  /** The place of the next job to consider, in the order of starting. */
  next: number;
  done: number;
  spentMicros: number;
  /** The jobs that have run, for the average cost of one. */
  jobsRun: number;
  shares?: ShareLedger<PlannedJob>;
  notes?: PoolNote[];
  /** The tags whose jobs the monthly cap has stopped. An empty one stands for the jobs that have none. */
  cappedTags?: string[];
}

/** A pool's thresholds. They come from an activity, so that changing them never breaks replay. */
export interface PoolRules {
  halt: HaltRules;
  maxNotes: number;
  /** After a crash, Temporal takes a moment to end the children of the execution before. */
  triesAtTakenId: number;
  takenIdWaitMs: number;
}

export interface PoolSettings {
  budgetMicros: number | null;
  concurrency: number;
  spentMicros: number;
  jobsRun: number;
  /** The budget is shared among this many jobs. Without it, each reserves its whole limit. */
  sharing?: { jobs: number; rules: ShareRules };
  searchable: boolean;
  rules: PoolRules;
}

export interface BatchInput {
  execution?: string;
  /** The stored template of a schedule, from which this night's batch is made. */
  schedule?: string;
  /** Carried through continue-as-new. */
  ledger?: PoolLedger;
}

export interface OpenedBatch extends PoolSettings, DeliverySteps {
  /** How many jobs, from the top, this execution may run. */
  jobs: number;
  /** How many of them to plan at a time. */
  pageSize: number;
  /** The workflow continues as new when it has considered this many jobs, or its history has this many events or bytes. */
  fullAt: { jobs?: number; events?: number; bytes?: number };
}

/** A job that has work left. */
export interface PlannedJob {
  index: number;
  /** Its place in the order in which a batch's jobs start. @default `index` */
  turn?: number;
  id: string;
  /** The summary of its page in the Temporal UI, and the details there. Both are Markdown. */
  label: string;
  details?: string;
  /** Without one, it has its parent's. */
  tag?: string;
  limitMicros: number;
  /** By earlier executions. */
  spentMicros: number;
  /** It is a side run, or a job that has its answer. That costs little, so any remainder of the budget is worth having. */
  isOnlyTasks?: boolean;
  /** The job has failed before, perhaps for a reason of its own. Failing again does not count towards a halt. */
  hasOwnTrouble?: boolean;
  /** It gets at most this fraction of what the budget has left when it starts. */
  share?: number;
  /** The job plans its work by its limit, so it gets no smaller share: that would silently give a thinner answer. */
  needsWholeLimit?: boolean;
  /** It does not start with less than this to spend. */
  leastMicros?: number;
  /** It may have ordered a Message Batch, which is collected whatever the cap says. */
  wasInterrupted?: boolean;
  /** It has used up its share, and goes on in the same execution. */
  isSecondTurn?: true;
}

/** How an execution ends. A run has its result by then. Without a `status`, a batch's jobs decide. */
export interface ExecutionEnd extends Ref {
  status?: 'cancelled' | 'failed';
  notes?: Note[];
}

export const PROGRESS_QUERY = 'progress';

export interface BatchProgress {
  jobs: number;
  done: number;
  /** The ids of the runs in flight. */
  running: string[];
  spentUsd: number;
  budgetUsd: number | null;
  notes: Note[];
  /** The notes, in words. */
  warnings: string[];
  /** Why the worker holds requests back, in words. */
  waiting?: string;
}

/** The answer to the progress query. */
export interface PoolProgress extends Omit<BatchProgress, 'notes' | 'warnings'> {
  notes?: PoolNote[];
}

/** The next side runs of a task. If there are none, the task has ended, and the other fields say how. */
export interface Round {
  jobs: PlannedJob[];
  budgetMicros: number;
  /** The run stops here. */
  ending?: Ending;
  /** There are questions that no branch has yet. */
  hasMore?: boolean;
  /** The branches of a deep run, for the Temporal UI. */
  branches?: Branch[];
}
