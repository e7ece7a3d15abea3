import type { BetaContentBlock, BetaMessage, BetaTextCitation } from '@anthropic-ai/sdk/resources/beta';
import type { Source } from '../job/claims.js';
import type { Sent } from '../log/conversation-records.js';
import { cutText, isCall, isCut, isResult, textOf, wasCutInCall } from './blocks.js';
import { OVERLAP_WINDOW, overlapLength } from './overlap.js';
import { isBlank } from '../text.js';

/** One text block, with its citations as the API gave them. */
export interface Span {
  text: string;
  citations: BetaTextCitation[];
}

/** The text between two uses of tools. */
export type Passage = Span[];

/** Cut text that is shorter than this, and is followed by a tool call, is taken for narration. */
const LONGEST_NARRATION = 200;

/** The readable text of a run, joined across its segments. */
export class Transcript {
  /**
   * By URL, in order of first appearance, with documents known by title alone. Format requests and the reference
   * numbers of format 1 depend on exactly this list. Results take theirs from `evidence/claims.ts`.
   */
  readonly sources = new Map<string, Source>();
  /** The answer stops where a response was cut, and nothing has followed. */
  endsInCut = false;
  /** Asked for the rest of a cut text, the model used a tool, so the answer may lack its beginning. */
  isSplit = false;
  /** How many passages had been written when the model was last asked for its whole answer. */
  restartedAt = 0;
  readonly #earlier: Passage[] = [];
  #current: Passage = [];
  /** The model has been asked for the rest of the current passage. */
  #isJoined = false;
  /** Cut text that the API will send again if the turn is resumed by token. */
  #provisional: Passage = [];
  readonly #fetchedByTitle = new Map<string, Source>();

  /** Adds a segment, and says whether it brought new text or a tool result. */
  add(message: BetaMessage, sent: Sent): boolean {
    if (sent.byToken) this.endsInCut = false;
    else this.#current.push(...this.#provisional);
    this.#isJoined ||= this.endsInCut;
    if (sent.ask === 'finish' || (sent.ask === 'nudge' && this.isBlank)) {
      this.#endPassage();
      this.restartedAt = this.#earlier.length;
    }
    let repeated =
      sent.note === undefined ? 0 : overlapLength(this.tail(OVERLAP_WINDOW), leadingText(message));
    let progressed = false;

    for (const block of message.content) {
      if (block.type === 'text') {
        const text = block.text.slice(repeated);
        repeated = Math.max(0, repeated - block.text.length);
        progressed ||= !isBlank(text);
        this.#current.push(this.#span(text, block.citations));
      } else if (isResult(block) || isCall(block)) {
        this.#noteFetch(block);
        this.#endPassage();
        progressed ||= isResult(block);
      }
    }
    // Text that leads up to a call is narration, even if the call is then cut.
    if (message.stop_reason === 'tool_use' || wasCutInCall(message)) this.#endPassage();
    this.#provisional = cutText(message).map((block) => this.#span(block.text, block.citations));
    this.endsInCut = !this.isBlank && (isCut(message) || (this.endsInCut && !progressed));
    return progressed;
  }

  /** What was written before the last tool call or result. */
  get earlier(): readonly Passage[] {
    return this.#earlier;
  }

  /** What was written after the last tool call or result. */
  get answer(): Passage {
    return [...this.#current, ...this.#provisional];
  }

  get isBlank(): boolean {
    return this.#current.every(isBlankSpan) && this.#provisional.every(isBlankSpan);
  }

  /** The last `length` characters of the answer. */
  tail(length: number): string {
    const spans = this.answer;
    let tail = '';
    while (tail.length < length && spans.length > 0) tail = (spans.pop()?.text.slice(-length) ?? '') + tail;
    return tail.slice(-length);
  }

  #endPassage(): void {
    if (!this.#current.every(isBlankSpan)) this.#earlier.push(this.#current);
    this.isSplit ||= this.#isJoined && plainText(this.#current).length > LONGEST_NARRATION;
    this.#isJoined = false;
    this.#current = [];
  }

  #span(text: string, citations: BetaTextCitation[] | null): Span {
    for (const source of (citations ?? []).flatMap((citation) => this.#sourceOf(citation) ?? []))
      this.#remember(source);
    return { text, citations: citations ?? [] };
  }

  #sourceOf(citation: BetaTextCitation): Source | undefined {
    if (citation.type === 'web_search_result_location')
      return { url: citation.url, title: citation.title ?? citation.url };
    if (citation.type === 'search_result_location')
      return { url: citation.source, title: citation.title ?? citation.source };
    // A document citation has no URL. Its title leads to a fetched page, or else names an attachment.
    const title = citation.document_title ?? '';
    const attachment = title ? { url: `attachment:${title}`, title } : undefined;
    return this.#fetchedByTitle.get(title) ?? attachment;
  }

  #noteFetch(block: BetaContentBlock): void {
    if (block.type !== 'web_fetch_tool_result' || block.content.type !== 'web_fetch_result') return;
    const { url, content } = block.content;
    const source = { url, title: content.title || url };
    this.#fetchedByTitle.set(content.title ?? '', source);
    this.#remember(source);
  }

  #remember(source: Source): void {
    if (!this.sources.has(source.url)) this.sources.set(source.url, source);
  }
}

/** All text of one response, which may be unfinished. */
export function readableText(message: BetaMessage): string {
  const transcript = new Transcript();
  transcript.add(message, { ask: 'open' });
  return joinPassages([...transcript.earlier, transcript.answer].map(plainText));
}

export function plainText(passage: Passage): string {
  return passage.map((span) => span.text).join('');
}

/** Joins passages with exactly one blank line where tools ran. */
export function joinPassages(texts: string[]): string {
  const filled = texts.filter((text) => !isBlank(text));
  return filled
    .map((text, index) => (index > 0 ? text.replace(/^\n+/, '') : text))
    .map((text, index) => (index < filled.length - 1 ? text.trimEnd() : text))
    .join('\n\n');
}

function isBlankSpan(span: Span): boolean {
  return isBlank(span.text);
}

function leadingText({ content }: BetaMessage): string {
  const firstTool = content.findIndex((block) => isCall(block) || isResult(block));
  return textOf(firstTool < 0 ? content : content.slice(0, firstTool)).slice(0, 2 * OVERLAP_WINDOW);
}
