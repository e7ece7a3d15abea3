/**
 * Rebuilds the messages of a request from a run's segments. The conversation only grows: thinking signatures
 * and the prompt cache depend on that. Compaction aside, its only edits are those without which the API
 * refuses a request.
 */
import type { BetaContentBlockParam, BetaMessageParam } from '@anthropic-ai/sdk/resources/beta';
import { cutText, isCall, isResult, isThinking } from '../core/conversation/blocks.js';
import type { Call, Segment, Sent } from '../core/log/conversation-records.js';
import { isBlank } from '../core/text.js';
import { isFromCode } from './context-size.js';

interface Entry {
  role: 'user' | 'assistant';
  block: BetaContentBlockParam;
}

/** `trim` drops what a compaction block has replaced; `strip` drops the compaction blocks instead. */
export type CompactionMode = 'trim' | 'strip' | 'keep';

/** A cache breakpoint finds an earlier entry only within 20 blocks. */
const CACHE_LOOKBACK = 18;
const TAKES_CACHE_MARK =
  /^(text|image|document|search_result|compaction|container_upload)$|tool_(use|result)$/;

export class MessageBuilder {
  #opening: BetaMessageParam[];
  #entries: Entry[] = [];
  /** The calls that have no result yet, by id. */
  readonly #unanswered = new Map<string, Entry>();
  #last: Segment | undefined;
  #newestCompaction: Entry | undefined;
  /** Where the previous request ended, which is what the prompt cache holds. */
  #cachedUpTo = 0;

  constructor(
    opening: BetaMessageParam[],
    private readonly compaction: CompactionMode,
    /** The API has refused the thinking of the opening. */
    isThinkingRefused: boolean,
  ) {
    this.#opening = isThinkingRefused ? withoutThinking(opening) : opening;
  }

  /** `thinkingFrom` is the first segment whose thinking the API has not refused. */
  addSegments(segments: readonly Segment[], thinkingFrom: number): void {
    for (const segment of segments) {
      this.prepare(segment.sent);
      this.#cachedUpTo = this.#entries.length;
      this.#addResponse(segment, segment.number >= thinkingFrom);
    }
  }

  /** Closes the open turn, wherever the run stopped, with a user's new question. Results that were paid for stay. */
  addQuestion(text: string): void {
    const answered = this.#last?.calls.filter(({ output }) => output) ?? [];
    if (answered.length > 0) this.#dropTrailingThinking();
    for (const call of answered) this.#add('user', resultOf(call));
    this.prepare({ ask: 'open', note: text });
    this.#last = undefined;
  }

  /** Whether the sandbox is in the middle of a call, which only its own container can finish. */
  get awaitsCode(): boolean {
    return [...this.#unanswered.values()].some(
      ({ block }) => isCall(block) && block.name.endsWith('code_execution'),
    );
  }

  /** Whether the API takes the open turn back as a plain pause. */
  get isPlainPause(): boolean {
    const type = this.#entries.at(-1)?.block.type ?? '';
    const awaitsClient = [...this.#unanswered.values()].some(({ block }) => block.type === 'tool_use');
    const isMidBlock = Boolean(this.#last?.message.incomplete_content?.length);
    return !awaitsClient && !isMidBlock && /_tool_(use|result)$|^compaction$/.test(type);
  }

  /** Adds what a request brings to the conversation before the model answers. */
  prepare({ ask, note, byToken }: Sent): void {
    if (byToken) return;
    if (ask === 'tool_results') {
      this.#dropTrailingThinking();
      for (const call of this.#last?.calls ?? []) this.#add('user', resultOf(call));
    }
    if (note !== undefined) {
      for (const block of this.#last ? cutText(this.#last.message) : []) this.#add('assistant', block);
      this.#dropUnanswered(0);
      this.#dropTrailingThinking();
      this.#add('user', { type: 'text', text: note });
    }
    this.#tidyEnd();
    if (this.compaction === 'trim') this.#dropCompacted();
  }

  /** Whether the automatic cache breakpoint would be too far from the last one to find it. */
  get needsSecondMark(): boolean {
    return this.#entries.length - this.#cachedUpTo > CACHE_LOOKBACK;
  }

  /** `ttl` asks for a second cache breakpoint, if one is needed. */
  messages(ttl?: '5m' | '1h'): BetaMessageParam[] {
    const far = ttl !== undefined && this.needsSecondMark;
    const marked = far ? lastMarkable(this.#entries.slice(0, this.#cachedUpTo)) : undefined;
    const withMark = (block: BetaContentBlockParam): BetaContentBlockParam =>
      ({ ...block, cache_control: { type: 'ephemeral', ttl } }) as BetaContentBlockParam;

    const messages: { role: Entry['role']; content: BetaContentBlockParam[] }[] = [];
    for (const entry of this.#entries) {
      const block = entry === marked ? withMark(entry.block) : entry.block;
      const last = messages.at(-1);
      if (last?.role === entry.role) last.content.push(block);
      else messages.push({ role: entry.role, content: [block] });
    }
    const opening = far && !marked ? mapLastBlock(this.#opening, withMark) : this.#opening;
    return [...opening, ...messages];
  }

  #addResponse(segment: Segment, keepsThinking: boolean): void {
    const start = this.#entries.length;
    for (const block of segment.message.content) {
      if (isThinking(block) && !keepsThinking) continue;
      if (block.type === 'fallback') {
        // Another model takes over here, and can use neither this one's thinking nor its open calls.
        this.#entries.push(...this.#entries.splice(start).filter((entry) => !isThinking(entry.block)));
        this.#dropUnanswered(start);
      }
      this.#add('assistant', block);
    }
    this.#last = segment;
  }

  #add(role: Entry['role'], block: BetaContentBlockParam): void {
    if (block.type === 'text' && isBlank(block.text)) return;
    if (block.type === 'thinking' && !block.signature) return;
    if (block.type === 'compaction' && this.compaction === 'strip') return;
    const isBroken = block.type === 'text' && !block.text.isWellFormed();
    const entry = { role, block: isBroken ? { ...block, text: block.text.toWellFormed() } : block };
    this.#entries.push(entry);
    if (isCall(block)) this.#unanswered.set(block.id, entry);
    if (isResult(block)) this.#unanswered.delete(block.tool_use_id);
    if (block.type === 'compaction' && block.content) this.#newestCompaction = entry;
  }

  /** Drops open calls, all that was called from inside them, and the thinking that was signed over them. */
  #dropUnanswered(from: number): void {
    const open = [...this.#unanswered.values()].map((entry) => this.#entries.lastIndexOf(entry));
    const dropped = new Set<string>();
    for (const entry of this.#entries.splice(Math.min(...open.filter((index) => index >= from)))) {
      const { block } = entry;
      const caller =
        'caller' in block && block.caller && 'tool_id' in block.caller ? block.caller.tool_id : '';
      if (isCall(block) && (this.#unanswered.delete(block.id) || dropped.has(caller))) dropped.add(block.id);
      else if (!isThinking(block) && !(isResult(block) && dropped.has(block.tool_use_id)))
        this.#entries.push(entry);
    }
    this.#cachedUpTo = Math.min(this.#cachedUpTo, this.#entries.length);
  }

  #dropTrailingThinking(): void {
    this.#entries.length = this.#entries.findLastIndex(({ block }) => !isThinking(block)) + 1;
  }

  /** A request may not end in thinking or whitespace of the assistant's. */
  #tidyEnd(): void {
    this.#dropTrailingThinking();
    const last = this.#entries.at(-1);
    if (last?.role === 'assistant' && last.block.type === 'text') {
      last.block = { ...last.block, text: last.block.text.trimEnd() };
    }
  }

  #dropCompacted(): void {
    const index = this.#newestCompaction ? this.#entries.lastIndexOf(this.#newestCompaction) : -1;
    this.#newestCompaction = undefined;
    if (index < 0) return;
    this.#opening = [];
    this.#entries = this.#entries.slice(index);
    this.#cachedUpTo = Math.max(1, this.#cachedUpTo - index);
  }
}

/** The model never reads a call that code made, or its result, so neither can be a breakpoint. */
function lastMarkable(entries: Entry[]): Entry | undefined {
  const fromCode = new Set(
    entries.flatMap(({ block }) => (isCall(block) && isFromCode(block) ? block.id : [])),
  );
  return entries.findLast(
    ({ block }) =>
      TAKES_CACHE_MARK.test(block.type) &&
      !isFromCode(block) &&
      !(isResult(block) && fromCode.has(block.tool_use_id)),
  );
}

function withoutThinking(messages: BetaMessageParam[]): BetaMessageParam[] {
  return messages.flatMap((message): BetaMessageParam[] => {
    if (message.role !== 'assistant' || typeof message.content === 'string') return [message];
    const content = message.content.filter((block) => !isThinking(block));
    return content.length > 0 ? [{ ...message, content }] : [];
  });
}

function resultOf({ block, output }: Call): BetaContentBlockParam {
  if (!output) throw new Error(`The call ${block.id} has no stored result.`);
  return {
    type: 'tool_result',
    tool_use_id: block.id,
    ...(output.content.length > 0 && { content: output.content }),
    ...(output.isError && { is_error: true }),
  };
}

function mapLastBlock(
  messages: BetaMessageParam[],
  change: (block: BetaContentBlockParam) => BetaContentBlockParam,
): BetaMessageParam[] {
  const last = messages.at(-1);
  if (last?.role !== 'user' || typeof last.content === 'string') return messages;
  const content = last.content.map((block, index) =>
    index === last.content.length - 1 ? change(block) : block,
  );
  return messages.with(-1, { ...last, content });
}
