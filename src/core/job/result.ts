import type { BetaMessageParam, BetaStopDetails } from '@anthropic-ai/sdk/resources/beta';
import type { Claim, ResultSource, Source } from './claims.js';
import type { Cell } from './columns.js';
import type { Usage } from '../usage.js';
import type { FoundList } from './list.js';
import type { Note } from './notes.js';

/** A limit of the job's own. */
export type LimitReason = 'max_continuations' | 'wall_budget' | 'max_cost' | 'max_total_tokens';
export type AbortReason = LimitReason | 'spend_cap';

export type TruncationReason =
  'max_tokens' | 'context_window' | 'empty_response' | 'schema' | 'expectation' | 'unknown_stop_reason';

/** How a run stopped. */
export type Ending =
  | { status: 'completed' }
  | { status: 'aborted'; reason: AbortReason }
  | { status: 'truncated'; reason: TruncationReason }
  | { status: 'needs_approval' }
  | { status: 'cancelled' }
  | { status: 'refused' }
  | { status: 'failed'; reason: string; error: string };

export type Status = Ending['status'];

/** Of work that has not ended. `waiting` is on a task queue that no worker polls: the next worker there carries it on. */
export type LiveStatus = 'running' | 'waiting' | 'interrupted';

export function isLive(status: string): status is LiveStatus {
  return status === 'running' || lacksWorker(status);
}

/** Whether this is the status of work that has not ended, and that no worker has. */
export function lacksWorker(status: string | undefined): status is 'waiting' | 'interrupted' {
  return status === 'waiting' || status === 'interrupted';
}

/** Attempts whose stream began and gave no segment. */
export interface Lost {
  attempts: number;
  /** What the broken streams had reported, which is a lower bound. */
  usage: Usage;
  costUsd: number;
  /**
   * What limits and budgets count: each attempt at the run's most expensive segment, or at what it reported if more.
   */
  estimatedCostUsd: number;
}

export interface Totals {
  /** The run's id, which is also its workflow id. */
  id: string;
  /** The last raw `stop_reason`. */
  stopReason: string | null;
  stopSequence: string | null;
  segments: number;
  continuations: number;
  /** Time from the start to the last record of each execution, summed. */
  elapsedMs: number;
  usage: Usage;
  /** All segments, and what lost attempts had reported. */
  costUsd: number;
  lost: Lost;
}

/** A result without its text: what a workflow returns, and what the store keeps for each stop. */
export type Outcome = Ending & Totals;

/** A client tool call that waits for `approve` or `deny`. */
export interface PendingCall {
  name: string;
  input: unknown;
}

/** A question of a deep run's plan, and the side run that researches it. */
export interface Branch {
  id: string;
  question: string;
  status: Status | LiveStatus | 'not_started';
  costUsd: number;
}

/** A run that Longhaul started for another, such as a part of its check. */
export interface SideRunDetails extends Omit<Branch, 'question'> {
  /** Such as `plan`, `branches`, `write`, `cells` or `check`. */
  task: string;
  label: string;
  /** The batch that paid for it, where that is not the run's own. */
  paidBy?: string;
}

interface Findings extends Totals, Partial<FoundList> {
  /** For a follow-up: the run or batch that was asked. */
  parent?: string;
  /** For a deep run, in the order planned. */
  branches?: Branch[];
  /** Cited or fetched, each once. Reference `[n]` in `markdown` is `sources[n - 1]`. */
  sources: ResultSource[];
  /** If the claims were checked: what that cost, which is part of `costUsd`, and the pages that were fetched for it. */
  check?: { model: string; costUsd: number; pages: { url: string; retrievedAt: string | null }[] };
  /** What code execution produced. */
  files: { name: string; bytes: number }[];
  /** What to know before trusting the result. */
  notes: Note[];
  /** The notes in words, one for each. */
  warnings: string[];
}

export interface CompletedResult<Output = unknown> extends Findings {
  status: 'completed';
  /** All parts of the answer, without the model's remarks on its way to a tool. */
  answer: string;
  /** All text of the run, with a blank line where tools ran. */
  text: string;
  /** The answer with numbered references and its sources. */
  markdown: string;
  /** The cited stretches of `markdown`, in reading order. */
  claims: Claim[];
  /** The answer's sentences that hold a number outside every claim. No check sees them. */
  uncited: string[];
  /** The validated value, if the job gave a schema. */
  output: Output;
  /** By column, if the job gave `columns`. */
  cells?: Record<string, Cell>;
}

export type UnfinishedResult = Findings & {
  /** All text so far, or the write-up of a job with `wrapUp`. */
  partial: string;
  /** `partial` with numbered references and its sources. */
  partialMarkdown: string;
  /** The cited stretches of `partial`, in reading order. */
  claims: Claim[];
  uncited: string[];
  /** `partial` is the write-up that `wrapUp` asked for. */
  writeUp?: true;
} & (
    | Exclude<Ending, { status: 'completed' | 'refused' | 'needs_approval' }>
    | { status: 'needs_approval'; pending: PendingCall[] }
  );

export interface RefusedResult extends Findings {
  status: 'refused';
  message: string;
}

/** Only `completed` has an `answer`, so a half answer cannot be read as a whole one. */
export type RunResult<Output = unknown> = CompletedResult<Output> | UnfinishedResult | RefusedResult;

/** One line of `ls`. */
export interface Overview {
  id: string;
  kind: 'run' | 'batch';
  title: string;
  /** `incomplete`: a batch has ended, and not all of its jobs completed. */
  status: Status | LiveStatus | 'incomplete';
  reason: string | null;
  /** For a completed run: a later task on it, such as a check, has begun and not ended. */
  tasks?: LiveStatus;
  costUsd: number;
  /** Null for a batch. */
  continuations: number | null;
  startedAt: string;
  /** The batch that a run belongs to. */
  batch: string | null;
  tag?: string;
  /** The run that it serves or continues. */
  parent?: string;
  /** What it does for its parent, if it is a side run. */
  task?: string;
  /** Why its log cannot be read. Such an entry is `failed`, with the reason `damaged`. */
  problem?: string;
}

export interface AttemptDetails {
  /** The number of the segment that it asked for, from 1. */
  segment: number;
  startedAt: string;
  durationMs: number | null;
  /** `rejected` is unbilled; `duplicate` arrived whole after another attempt had been stored. */
  outcome: 'stored' | 'rejected' | 'lost' | 'duplicate' | 'in_flight';
  error: string | null;
  costUsd: number;
  requestId: string | null;
}

export interface SegmentDetails {
  number: number;
  stopReason: string;
  startedAt: string;
  durationMs: number;
  usage: Usage;
  costUsd: number;
  requestId: string | null;
  /** Server tool calls, such as `search: battery passport`. */
  queries: string[];
  /** The client tool calls that followed it. */
  tools: { name: string; outcome: 'ok' | 'error' | 'not_run' }[];
}

/** A search, fetch or other server tool call that the API answered with an error. */
export interface FailedLookup {
  query: string;
  /** The page, for a fetch. */
  url?: string;
  errorCode: string;
}

/** All that the store knows of a run: what `show` and the report print. */
export interface RunDetails extends Omit<Overview, 'status'> {
  /** `not_started`: a batch's job that has sent nothing. If something stopped it, `reason` and `result` say what. */
  status: Status | LiveStatus | 'not_started';
  model: string;
  /** The whole question, of which `title` is the start. */
  prompt?: string;
  totals: Totals;
  /** The responses that it and its side runs have stored. */
  responses: number;
  /** Null until the run has ended. */
  result: RunResult | null;
  segments: SegmentDetails[];
  attempts: AttemptDetails[];
  sources: Source[];
  failedLookups: FailedLookup[];
  /** `savedUsd` is net of the surcharge on cache writes, so it can be negative. */
  cache: { hitRate: number; savedUsd: number };
  refusal: { input: BetaMessageParam[]; details: BetaStopDetails | null } | null;
  /** The shell command that carries the run on, if one can. */
  nextCommand: string | null;
  /** For a deep run: its branches as they are now, each with the round that planned it. The first plan is round 0. */
  branches?: (Branch & { round: number })[];
  /** In the order planned. */
  sideRuns: SideRunDetails[];
  /** The decisions on its calls or its plan. */
  decisions: { approved: boolean; reason: string | null; by: string | null }[];
  /** What to change, where no command can carry the run on. */
  advice: string | null;
  /** The run's page in the Temporal UI, if its address is known. */
  url: string | null;
}

/** The ending alone, without the totals of an outcome. */
export function endingIn(outcome: Ending): Ending {
  const { status, reason, error } = outcome as Ending & { reason?: string; error?: string };
  return { status, reason, error } as Ending;
}
