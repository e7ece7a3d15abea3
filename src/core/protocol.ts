/**
 * What clients, workflows and activities pass to each other. All of it is written into Temporal's history, so it
 * stays small, and a field can be added but never changed (CONTRIBUTING.md).
 */
import type { LiveBlock } from './conversation/blocks.js';
import type { Job, Policy } from './job/job.js';
import type { Limits, Spend } from './job/limits.js';
import type { LoopState, Turn } from './conversation/loop-state.js';
import type { CapNote } from './job/notes.js';
import type { ResearchKind } from './job/research.js';
import type { AbortReason, Ending, Outcome } from './job/result.js';
import type { WantedTask } from './log/side-runs.js';
import type { AttentionReason } from './search-attributes.js';

export const DEFAULT_TASK_QUEUE = 'longhaul';

/** The memo field that ties a workflow to its execution record. */
export const EXECUTION_MEMO = 'longhaulExecution';

/** Where the job comes from, for a run that no client has stored. */
export type Origin =
  | { job: Job; economy?: boolean }
  | { batch: string; index: number; maxCostMicros: number; isSecondTurn?: true }
  | { parent: string; maxCostMicros: number; isSecondTurn?: true };

export interface ResearchInput {
  /** The token of the execution record. @default the id of the workflow's first run */
  execution?: string;
  origin?: Origin;
  /** Carried through continue-as-new, in epoch milliseconds. */
  deadline?: number;
  /** Only withdraw the open Message Batch, and end as cancelled. */
  cancel?: true;
  /** Read the log in a local activity. The histories of earlier releases did not. */
  opensLocally?: boolean;
}

/** Names a log, and the execution on whose behalf an activity may write to it. */
export interface Ref {
  id: string;
  execution: string;
}

/** The waits and thresholds of a workflow. They come from an activity, so that changing them never breaks replay. */
export interface WorkflowTimings {
  heartbeatTimeoutMs: number;
  firstRetryMs: number;
  longestRetryMs: number;
  /** The first and the longest wait between looks at a Message Batch. */
  firstLookMs: number;
  longestLookMs: number;
  /** How long to wait for a cancelled Message Batch to end. */
  withdrawalMs: number;
  /** If the wall timer fires this late, no worker was running meanwhile, so the run gets its wall budget again. */
  outageMs: number;
  /** The least time between two updates of a running workflow's search attributes. */
  indexEveryMs: number;
  /** When to continue as new. */
  eventsPerExecution: number;
}

/** What is to be done at the end of a run or a batch. */
export interface DeliverySteps {
  hasOut: boolean;
  hasWebhook: boolean;
}

export interface OpenedRun {
  /** The run needs no more work, and this is how it ended. */
  stored?: RunOutcome;
  tally: LoopState;
  policy: Policy;
  limits: Limits;
  economy: boolean;
  clockStartedAt?: number;
  /** The run has a request waiting in a Message Batch. */
  ordered: boolean;
  /** The server has our search attributes. */
  searchable: boolean;
  /** The job's tag, if the server has that attribute too. */
  searchTag?: string;
  pace: WorkflowTimings;
  /** Only write up what the run has found, and then end as it had before. */
  writeUp?: Ending;
  /** What is left to do once it has its answer. */
  tasks: WantedTask[];
  research: ResearchKind;
  /** Its research is done, and only `tasks` are left. */
  hasAnswer: boolean;
  /** It is a list on a standing queue, so the worker starts its table. */
  startsTable?: boolean;
  deliveries: DeliverySteps;
}

/** What a run's workflow returns. */
export type RunOutcome = Outcome & {
  /** From its summary: the responses that it and its side runs have stored. */
  responses?: number;
  /** The API's last error, if it has failed for as long as the run's wall budget. It is not stored. */
  outage?: string;
  /** It has its answer, and another execution could get more of its tasks done. */
  hasTasksLeft?: true;
  /** The monthly cap has stopped it, or is near. */
  cap?: CapNote;
};

/** What the Temporal UI shows of an ending, beside its figures. */
export interface ShownEnding {
  /** Only if the server has that attribute. */
  attention?: AttentionReason;
  /** The plan that waits for review. Its questions are empty when previews are off. */
  plan?: { question: string }[];
}

/** The worker is holding the request back, for a rate limit, an outage or the monthly cap. */
export interface Queued {
  waitMs: number;
  /** It has sent nothing yet, so its wall clock starts after the wait. */
  isUnsent: boolean;
}

/** What came of asking for a segment. `lost` is the run's total so far. */
export type Step =
  | { outcome: 'segment'; turn: Turn; lost: Spend; requestId?: string; queries?: string[]; preview?: string }
  | { outcome: 'limit'; reason: AbortReason; lost: Spend }
  | { outcome: 'waiting'; messageBatchId?: string; lookInMs?: number; queued?: Queued }
  | { outcome: 'withdrawn' };

export type ToolOutcome = 'ok' | 'error' | 'needs_approval';

export type WaitReason = 'rate_limit' | 'outage' | 'spend_cap';

/** A model call's heartbeat. */
export interface LiveCall {
  id: string;
  attempt?: string;
  blocks?: LiveBlock[];
  /** Why its request has not been sent yet. */
  waiting?: WaitReason;
  /** An error to show in live progress, such as a store that cannot be written. */
  problem?: string;
}

/** The diagnostics channel on which a worker shows `LiveCall`s to clients in its own process. */
export const LIVE_CHANNEL = 'longhaul:live';
