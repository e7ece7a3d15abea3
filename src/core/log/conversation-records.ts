/** The records of a run's log that make up its conversation with the model. The rules of `records.ts` apply. */
import type {
  BetaMessage,
  BetaToolResultBlockParam,
  BetaToolUnion,
  BetaToolUseBlock,
} from '@anthropic-ai/sdk/resources/beta';
import type { RequestPurpose, Turn } from '../conversation/loop-state.js';
import type { Spend } from '../job/limits.js';
import type { DroppedFeature, Shortfall } from '../job/notes.js';
import type { Usage } from '../usage.js';
import type { Stamped } from './executions.js';

/** The worker's tools as the run first saw them. */
export interface ToolsRecord {
  type: 'tools';
  definitions: (BetaToolUnion & { name: string })[];
  needApproval: string[];
}

/** What a request adds to the conversation. With the earlier records, this rebuilds it exactly. */
export interface Sent {
  ask: RequestPurpose;
  /** The user text that was appended, after a repair of the open turn. */
  note?: string;
  byToken?: true;
  container?: string;
  leftOut?: ToolsLeftOut;
}

/** The default tools that a provider lacks. */
export interface ToolsLeftOut {
  provider: string;
  tools: string[];
}

export interface AttemptRecord extends Sent {
  type: 'attempt';
  attempt: string;
  segment: number;
  /** The folder of the log that says whether it went into a Message Batch. Formats 1 and 2 sent each request alone. */
  pack?: string;
  /**
   * What a segment usually cost on the worker. It is stored until the run has a segment, to estimate a lost attempt.
   */
  estimate?: Spend;
  /** The id of the money that it holds under the monthly cap, if there is a cap. */
  hold?: string;
}

export interface Bill {
  usage: Usage;
  micros: number;
  /** What caching saved, net of the surcharge on writes. */
  savedMicros: number;
  /** Models that had no price, and were charged at the most expensive rates. */
  unpriced?: string[];
}

/** What a slow stream reported when it began, in case its worker dies before the end. */
export interface BeganRecord {
  type: 'began';
  attempt: string;
  bill: Bill;
}

/** The attempt went to the Message Batches API, where it outlives any crash. */
export interface MessageBatchRecord {
  type: 'order';
  attempt: string;
  messageBatchId: string;
}

/** The end of an attempt that gave no segment. */
export interface FailureRecord {
  type: 'failure';
  attempt: string;
  outcome: 'rejected' | 'lost' | 'duplicate';
  errorClass: string;
  error: string;
  requestId?: string;
  bill?: Bill;
  /** What had streamed when a limit or the user stopped the call. */
  text?: string;
  concession?: DroppedFeature;
  /** The digests of the images and documents that were refused. */
  media?: string[];
  /**
   * The error did not say which media it refused, so this is a guess. A later guess at the same segment replaces it.
   */
  isGuess?: true;
  /** It was left out for its size. */
  tooLarge?: { url?: string; bytes: number };
  /** Replaces the attempt's `estimate`, since the worker has seen more segments by now. */
  estimate?: Spend;
}

/** The end of an attempt that gave a segment. */
export interface SegmentRecord {
  type: 'segment';
  attempt: string;
  requestId?: string;
  bill: Bill;
  reserve?: Spend;
  /** How the text fails the job's output schema. */
  outputProblem?: string;
  shortfall?: Shortfall;
  /** A write-up or format call came back blank, and gets one more try. */
  asksAgain?: true;
  message: BetaMessage;
}

/** A client call is known by its segment and its position there. */
export interface CallKey {
  segment: number;
  index: number;
}

export interface ToolStartRecord extends CallKey {
  type: 'tool_start';
}

export interface ToolOutput {
  content: NonNullable<BetaToolResultBlockParam['content']>;
  isError: boolean;
}

export interface ToolResultRecord extends CallKey, ToolOutput {
  type: 'tool_result';
}

/** Covers every call of the segment that needs approval. */
export interface ApprovalRecord {
  type: 'approval';
  segment: number;
  approved: boolean;
  reason?: string;
  /** Who decided, if that was given. */
  by?: string;
}

export interface FileRecord {
  type: 'file';
  fileId: string;
  name: string;
  bytes: number;
}

export type ConversationRecord =
  | ToolsRecord
  | AttemptRecord
  | BeganRecord
  | MessageBatchRecord
  | FailureRecord
  | SegmentRecord
  | ToolStartRecord
  | ToolResultRecord
  | ApprovalRecord
  | FileRecord;

/** An attempt, with all that later records say of it. */
export interface Attempt extends Stamped<AttemptRecord> {
  /** The token of the execution that made it. */
  execution: string | undefined;
  /** The latest that is known of its cost. */
  bill?: Bill;
  messageBatchId?: string;
  failure?: Stamped<FailureRecord>;
}

export interface Call {
  block: BetaToolUseBlock;
  starts: number;
  output?: ToolOutput;
}

/** A response that arrived whole, with all that later records say of it. */
export interface Segment extends Stamped<SegmentRecord> {
  number: number;
  sent: Attempt;
  turn: Turn;
  /** The client calls to answer after it. A turn resumed by token gathers them over several segments. */
  calls: Call[];
  approval?: ApprovalRecord;
}
