import { isSummary } from './blocks.js';
import { type Conversation, type Entry, positionAfter, readEntry } from './conversation.js';
import { checkSignature, stampedTurn } from './signatures.js';
import type { Block, SimulatedRequest } from './types.js';

/** What the simulator remembers of its responses. It keeps digests, never content. */
export class History {
  /** The turn of the newest response to each conversation, by prefix. */
  readonly #answered = new Map<string, number>();
  /** The prefixes at which a response paused. */
  readonly #pauses = new Set<string>();
  /** The turn of each block of a recording, which has no signature of ours, by digest. */
  readonly #recorded = new Map<string, number>();
  /** The prompt that each summary replaced, by digest. */
  readonly #prompts = new Map<string, string>();

  remember(
    request: SimulatedRequest,
    conversation: Conversation,
    response: { content: Block[]; stop: string | null; recorded: boolean },
  ): void {
    let position = conversation.end;
    this.#answered.set(position.prefix, request.turn);
    for (const block of response.content) {
      const entry = readEntry(block, position);
      if (response.recorded) this.#recorded.set(entry.digest, request.turn);
      if (isSummary(block)) this.#prompts.set(entry.digest, request.prompt);
      position = positionAfter(entry, 'assistant');
    }
    if (response.stop === 'pause_turn' || response.stop === 'compaction') this.#pauses.add(position.prefix);
  }

  /**
   * The turn of a request: one more than that of the newest response that it builds on. That response is found by the
   * request that it answered, or after a compaction or a restart by the stamps in its blocks.
   */
  turnOf({ entries, end }: Conversation): number {
    let newest = -1;
    for (const { block, digest, before } of entries) {
      const extended = before.prefix === end.prefix ? undefined : this.#answered.get(before.prefix);
      const made = isSummary(block) ? (this.#recorded.get(digest) ?? stampedTurn(block)) : stampedTurn(block);
      newest = Math.max(newest, extended ?? -1, made ?? -1);
    }
    return newest + 1;
  }

  compactedPrompt({ entries: [first] }: Conversation): string | undefined {
    return first && this.#prompts.get(first.digest);
  }

  endsAtPause({ end }: Conversation): boolean {
    return this.#pauses.has(end.prefix);
  }

  isRecorded(entry: Entry): boolean {
    return this.#recorded.has(entry.digest);
  }

  /** Opening messages may come from the real API, whose signatures cannot be checked here. */
  checkSignatures({ entries }: Conversation): void {
    let opening = true;
    for (const entry of entries) {
      opening &&= !this.#answered.has(entry.before.prefix) && stampedTurn(entry.block) === undefined;
      if (!opening && !this.isRecorded(entry)) checkSignature(entry);
    }
  }
}
