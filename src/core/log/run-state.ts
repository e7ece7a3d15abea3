import type { BetaToolUseBlock } from '@anthropic-ai/sdk/resources/beta';
import { isClientCall, isCut, resumptionToken, wasCutInCall } from '../conversation/blocks.js';
import type { JobRecord, RunExecution, Stamped } from './executions.js';
import type { FrozenJob } from '../job/job.js';
import { lostSpend } from '../conversation/lost-attempts.js';
import { addTurn, EMPTY_LOOP, type LoopState, type Turn } from '../conversation/loop-state.js';
import type {
  ApprovalRecord,
  AttemptRecord,
  Bill,
  FailureRecord,
  FileRecord,
  PlanReviewRecord,
  ResultRecord,
  RunRecord,
  SegmentRecord,
  ToolOutput,
  ToolsRecord,
} from './records.js';
import { SideRuns } from './side-runs.js';
import { Transcript } from '../conversation/transcript.js';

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

export interface Segment extends Stamped<SegmentRecord> {
  number: number;
  sent: Attempt;
  turn: Turn;
  /** The client calls to answer after it. A turn resumed by token gathers them over several segments. */
  calls: Call[];
  approval?: ApprovalRecord;
}

/** A run's log, folded. Applying the same records always gives the same state. */
export class RunState {
  header: Stamped<JobRecord> | undefined;
  tools: ToolsRecord | undefined;
  readonly executions: Stamped<RunExecution>[] = [];
  /** The newest execution's result, once it has ended. */
  result: Stamped<ResultRecord> | undefined;
  /** The newest result of an earlier execution. */
  earlierResult: ResultRecord | undefined;
  readonly segments: Segment[] = [];
  /** The segments that later requests carry: not discarded, and no format or wrap-up call. */
  readonly conversation: Segment[] = [];
  /** The attempts that have given no segment, by id, oldest first. */
  readonly unstored = new Map<string, Attempt>();
  readonly transcript = new Transcript();
  readonly files: FileRecord[] = [];
  readonly planReviews: PlanReviewRecord[] = [];
  /** A deep run's, since it last stopped. */
  decision: PlanReviewRecord | undefined;
  /** For a follow-up: the run whose conversation it continues, as that was when it was asked. */
  continues: RunState | undefined;
  readonly sideRuns = new SideRuns();
  elapsedMs = 0;
  lastRecordAt = 0;
  #loop = EMPTY_LOOP;
  #waitingCalls: BetaToolUseBlock[] = [];

  constructor(readonly id: string) {}

  get job(): FrozenJob {
    if (!this.header) throw new Error(`The log of ${this.id} has no job.`);
    return this.header.job;
  }

  /** The runs of its conversation, from the first to itself. */
  get lineage(): RunState[] {
    return [...(this.continues?.lineage ?? []), this];
  }

  get execution(): Stamped<RunExecution> | undefined {
    return this.executions.at(-1);
  }

  get loop(): LoopState {
    return { ...this.#loop, lost: lostSpend(this, this.openMessageBatch) };
  }

  /** The attempts so far at the segment that comes next. */
  get attemptsAtNext(): Attempt[] {
    return [...this.unstored.values()].filter((attempt) => attempt.segment > this.segments.length);
  }

  /** The attempt that waits in a Message Batch, if one does. */
  get openMessageBatch(): Attempt | undefined {
    return this.attemptsAtNext.find((attempt) => attempt.messageBatchId && !attempt.failure);
  }

  apply(record: Stamped<RunRecord>): void {
    const at = Date.parse(record.at);
    if (this.execution && !this.result && record.type !== 'execution')
      this.elapsedMs += Math.max(0, at - this.lastRecordAt);
    this.lastRecordAt = at;

    switch (record.type) {
      case 'job':
        this.header = record;
        break;
      case 'execution':
        if (this.result?.outcome.status === 'truncated') this.#loop = { ...this.#loop, pardoned: true };
        this.executions.push(record);
        this.earlierResult = this.result ?? this.earlierResult;
        this.result = undefined;
        break;
      case 'tools':
        this.tools = record;
        break;
      case 'attempt':
        this.unstored.set(record.attempt, { ...record, execution: this.execution?.token });
        break;
      case 'began':
        this.#amend(record.attempt, { bill: record.bill });
        break;
      case 'order':
        this.#amend(record.attempt, { messageBatchId: record.messageBatchId });
        break;
      case 'failure':
        this.#amend(record.attempt, { failure: record, bill: record.bill });
        break;
      case 'segment':
        this.#addSegment(record);
        break;
      case 'tool_start':
      case 'tool_result': {
        const call = this.segments[record.segment - 1]?.calls[record.index];
        if (call && record.type === 'tool_start') call.starts += 1;
        if (call && record.type === 'tool_result') call.output = record;
        break;
      }
      case 'approval': {
        const segment = this.segments[record.segment - 1];
        if (segment) segment.approval = record;
        break;
      }
      case 'file':
        this.files.push(record);
        break;
      case 'side_runs':
      case 'side_spend':
      case 'task':
        this.sideRuns.apply(record);
        break;
      case 'plan_review':
        this.planReviews.push(record);
        this.decision = record;
        break;
      case 'result':
        this.result = record;
        this.decision = undefined;
    }
  }

  #amend(id: string, change: Partial<Attempt>): void {
    const attempt = this.unstored.get(id);
    if (attempt) Object.assign(attempt, change);
  }

  #addSegment(record: Stamped<SegmentRecord>): void {
    const sent = this.unstored.get(record.attempt);
    if (!sent) throw new Error(`The log of ${this.id} has a segment without its attempt.`);
    this.unstored.delete(record.attempt);

    const { message, bill, reserve } = record;
    const stopReason = String(message.stop_reason);
    const turn: Turn = { ask: sent.ask, stopReason, usage: bill.usage, micros: bill.micros, reserve };
    const segment: Segment = { ...record, number: sent.segment, sent, turn, calls: [] };
    if (record.outputProblem !== undefined) turn.invalidOutput = true;
    if (stopReason === 'schema_enforcement_failed') turn.setback = 'schema';
    else if (stopReason !== 'refusal' && sent.ask !== 'format' && sent.ask !== 'wrap_up')
      this.#converse(segment);

    this.segments.push(segment);
    this.#loop = addTurn(this.#loop, turn);
  }

  #converse(segment: Segment): void {
    const { message, sent, turn } = segment;
    this.conversation.push(segment);
    const progressed = this.transcript.add(message, sent);
    if (this.transcript.isBlank || (this.transcript.endsInCut && !isCut(message))) turn.blank = true;

    if (resumptionToken(message) !== undefined) turn.resumable = true;
    else if (isCut(message) && !progressed) turn.setback = 'empty_cut';
    else if (wasCutInCall(message)) turn.setback = 'cut_call';

    // Calls made before a fallback to another model are not that model's to wait for.
    const fallback = message.content.findLastIndex((block) => block.type === 'fallback');
    const made = message.content.slice(fallback + 1).filter(isClientCall);
    this.#waitingCalls = sent.byToken && fallback < 0 ? [...this.#waitingCalls, ...made] : made;
    if (turn.stopReason === 'tool_use' && this.#waitingCalls.length > 0) {
      segment.calls = this.#waitingCalls.map((block) => ({ block, starts: 0 }));
      turn.calls = this.#waitingCalls.map((block) => block.name);
    }
  }
}
