import type { BetaContentBlock, BetaToolUseBlock } from '@anthropic-ai/sdk/resources/beta';
import {
  isClientCall,
  isCut,
  resumptionToken,
  textAfterTools,
  wasCutInCall,
} from '../conversation/blocks.js';
import { addTurn, EMPTY_LOOP, type LoopState, type Turn } from '../conversation/loop-state.js';
import { lostSpend } from '../conversation/lost-attempts.js';
import { Transcript } from '../conversation/transcript.js';
import type { RequestNote } from '../job/notes.js';
import type { PendingCall } from '../job/result.js';
import { distinct } from '../mapping.js';
import type {
  Attempt,
  ConversationRecord,
  FileRecord,
  Segment,
  SegmentRecord,
  ToolsRecord,
} from './conversation-records.js';
import type { Stamped } from './executions.js';

/** What one run has sent to the model and got back. It knows nothing of jobs, limits or side runs. */
export class Conversation {
  tools: ToolsRecord | undefined;
  readonly segments: Segment[] = [];
  /** The segments that later requests send back: all but discarded ones, format calls and wrap-ups. */
  readonly carried: Segment[] = [];
  /** The attempts that have given no segment, by id, oldest first. */
  readonly unstored = new Map<string, Attempt>();
  readonly transcript = new Transcript();
  readonly files: FileRecord[] = [];
  #loop = EMPTY_LOOP;
  #waitingCalls: BetaToolUseBlock[] = [];

  get loop(): LoopState {
    return { ...this.#loop, lost: lostSpend(this, this.openMessageBatch) };
  }

  /** The attempts so far at the segment that comes next. */
  get attemptsAtNext(): Attempt[] {
    return [...this.unstored.values()].filter((attempt) => attempt.segment > this.segments.length);
  }

  /** The attempt that waits in a Message Batch, or for one, if one does. */
  get openMessageBatch(): Attempt | undefined {
    return this.attemptsAtNext.find(
      (attempt) => (attempt.messageBatchId ?? attempt.pack) && !attempt.failure,
    );
  }

  /** Its worker may be dead, or only stalled. */
  get hasUnendedAttempt(): boolean {
    return [...this.unstored.values()].some(({ failure }) => !failure);
  }

  /** Every attempt, whether or not it gave a segment. */
  get attempts(): Attempt[] {
    return [...this.segments.map(({ sent }) => sent), ...this.unstored.values()];
  }

  /** The content of all carried segments. A call and its result can be in different ones. */
  get blocks(): BetaContentBlock[] {
    return this.carried.flatMap(({ message }) => message.content);
  }

  /** What the last response wrote after its tools. For a job with an output schema, that is its JSON. */
  get lastText(): string {
    return textAfterTools(this.segments.at(-1)?.message.content ?? []);
  }

  /** The client tool calls that are still to be answered. */
  get pendingCalls(): PendingCall[] {
    const calls = this.carried.at(-1)?.calls ?? [];
    return calls.filter(({ output }) => !output).map(({ block: { name, input } }) => ({ name, input }));
  }

  /** Notes on what was left out of the requests, because the API refused it or the provider lacks it. */
  get concessions(): RequestNote[] {
    const leftOut = this.segments[0]?.sent.leftOut;
    const notes: RequestNote[] = leftOut ? [{ kind: 'tools_left_out', ...leftOut }] : [];
    for (const { failure } of this.unstored.values()) {
      const { concession: feature, tooLarge, error = '' } = failure ?? {};
      if (tooLarge) notes.push({ kind: 'file_left_out', url: tooLarge.url ?? null, bytes: tooLarge.bytes });
      else if (feature) notes.push({ kind: 'feature_dropped', feature, error });
    }
    return distinct(notes);
  }

  /** Allows one more try after the loop has given up on the last segment. */
  pardon(): void {
    this.#loop = { ...this.#loop, pardoned: true };
  }

  /** `execution` is the token of the execution in which the record was written. */
  apply(record: Stamped<ConversationRecord>, execution: string | undefined): void {
    switch (record.type) {
      case 'tools':
        this.tools = record;
        break;
      case 'attempt':
        this.unstored.set(record.attempt, { ...record, execution });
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
    }
  }

  #amend(id: string, change: Partial<Attempt>): void {
    const attempt = this.unstored.get(id);
    if (attempt) Object.assign(attempt, change);
  }

  #addSegment(record: Stamped<SegmentRecord>): void {
    const sent = this.unstored.get(record.attempt);
    if (!sent) throw new Error('The log has a segment without its attempt.');
    this.unstored.delete(record.attempt);

    const { message, bill, reserve } = record;
    const stopReason = String(message.stop_reason);
    const turn: Turn = { ask: sent.ask, stopReason, usage: bill.usage, micros: bill.micros, reserve };
    const segment: Segment = { ...record, number: sent.segment, sent, turn, calls: [] };
    if (record.outputProblem !== undefined) turn.invalidOutput = true;
    if (record.shortfall)
      turn.shortfall = record.shortfall.kind === 'answer_joined' ? 'parts' : 'expectation';
    if (record.asksAgain) turn.asksAgain = true;
    if (message.content.some(({ type }) => type === 'web_fetch_tool_result')) turn.hasFetched = true;
    if (stopReason === 'schema_enforcement_failed') turn.setback = 'schema';
    else if (stopReason !== 'refusal' && sent.ask !== 'format' && sent.ask !== 'wrap_up')
      this.#converse(segment);

    this.segments.push(segment);
    this.#loop = addTurn(this.#loop, turn);
  }

  #converse(segment: Segment): void {
    const { message, sent, turn } = segment;
    this.carried.push(segment);
    const progressed = this.transcript.add(message, sent);
    if (this.transcript.isBlank || (this.transcript.endsInCut && !isCut(message))) turn.blank = true;

    if (resumptionToken(message) !== undefined) turn.resumable = true;
    else if (isCut(message) && !progressed) turn.setback = 'empty_cut';
    else if (wasCutInCall(message)) turn.setback = 'cut_call';

    // After a fallback to another model, the calls that the first model made get no result.
    const fallback = message.content.findLastIndex((block) => block.type === 'fallback');
    const made = message.content.slice(fallback + 1).filter(isClientCall);
    this.#waitingCalls = sent.byToken && fallback < 0 ? [...this.#waitingCalls, ...made] : made;
    if (turn.stopReason === 'tool_use' && this.#waitingCalls.length > 0) {
      segment.calls = this.#waitingCalls.map((block) => ({ block, starts: 0 }));
      turn.calls = this.#waitingCalls.map((block) => block.name);
    }
  }
}
