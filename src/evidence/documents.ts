/** The pages, attachments and search results whose content a run's log holds. */
import type {
  BetaContentBlock,
  BetaContentBlockParam,
  BetaRequestDocumentBlock,
  BetaTextCitation,
  BetaToolResultBlockParam,
} from '@anthropic-ai/sdk/resources/beta';
import { cutText } from '../core/conversation/blocks.js';
import type { Source } from '../core/job/claims.js';
import type { RunState } from '../core/log/run-state.js';

export interface Document extends Source {
  kind: 'page' | 'attachment' | 'search_result';
  /** The title that a citation of it carries. */
  givenTitle: string;
  /** Neither is there for a document that was given by address or file id. */
  text?: string;
  pdfBase64?: string;
  retrievedAt: string | null;
}

/** What the model had been given when it wrote a citation. */
interface View {
  documentCount: number;
  /**
   * False after a failed, repeated or compacted fetch, or one made by code. The API does not document how it counts
   * those.
   */
  isIndexCertain: boolean;
}

type Block =
  | BetaContentBlock
  | BetaContentBlockParam
  | Exclude<BetaToolResultBlockParam['content'], string | undefined>[number];

export class Documents {
  /** In the order in which `document_index` counts them. */
  readonly indexed: Document[] = [];
  readonly searchResults: Document[] = [];
  readonly views = new Map<BetaTextCitation, View>();
  #isIndexCertain = true;

  constructor(run: RunState) {
    for (const earlier of run.lineage) this.#readRun(earlier, earlier === run);
  }

  /** A write-up is not part of the conversation. It is read only for its own run, whose result shows it. */
  #readRun(run: RunState, withWriteUp: boolean): void {
    for (const { content } of run.job.params.messages) this.#read(content);
    const conversation = new Set(run.conversation.carried);
    for (const segment of run.conversation.segments) {
      if (!conversation.has(segment) && !(withWriteUp && segment.sent.ask === 'wrap_up')) continue;
      this.#read([...segment.message.content, ...cutText(segment.message)]);
      for (const { output } of segment.calls) this.#read(output?.content);
    }
  }

  #read(content: string | Block[] | undefined): void {
    for (const block of Array.isArray(content) ? content : []) {
      if (block.type === 'text') {
        const view = { documentCount: this.indexed.length, isIndexCertain: this.#isIndexCertain };
        for (const citation of block.citations ?? []) this.views.set(citation as BetaTextCitation, view);
      } else if (block.type === 'tool_result') {
        this.#read(block.content);
      } else if (block.type === 'document') {
        this.#addAttachment(block);
      } else if (block.type === 'search_result') {
        const { source: url, title, content: passages } = block;
        const text = passages.map((passage) => passage.text).join('\n');
        this.searchResults.push({
          kind: 'search_result',
          url,
          title,
          givenTitle: title,
          text,
          retrievedAt: null,
        });
      } else if (block.type === 'web_fetch_tool_result') {
        this.#addFetch(block);
      } else if (block.type === 'compaction') {
        this.#isIndexCertain = false;
      }
    }
  }

  #addFetch({ content: result, caller }: Extract<Block, { type: 'web_fetch_tool_result' }>): void {
    if (result.type !== 'web_fetch_result') {
      this.#isIndexCertain = false;
      return;
    }
    const { url, content: page, retrieved_at: retrievedAt = null } = result;
    const isRepeat = this.indexed.some((document) => document.url === url);
    if (isRepeat || (caller && caller.type !== 'direct')) this.#isIndexCertain = false;
    const givenTitle = page.title ?? '';
    this.indexed.push({
      kind: 'page',
      url,
      title: givenTitle || url,
      givenTitle,
      retrievedAt,
      ...contentOf(page),
    });
  }

  #addAttachment(block: BetaRequestDocumentBlock): void {
    const givenTitle = block.title ?? '';
    const content = contentOf(block);
    const name = givenTitle || `Document ${this.indexed.length + 1}`;
    // Files from different folders can have one name.
    const isTaken = this.indexed.some(
      ({ url, text, pdfBase64 }) =>
        url === `attachment:${name}` && (text !== content.text || pdfBase64 !== content.pdfBase64),
    );
    const title = isTaken ? `${name} (document ${this.indexed.length + 1})` : name;
    const url = `attachment:${title}`;
    this.indexed.push({ kind: 'attachment', url, title, givenTitle, retrievedAt: null, ...content });
  }
}

function contentOf({ source }: BetaRequestDocumentBlock): Pick<Document, 'text' | 'pdfBase64'> {
  if (source.type === 'text') return { text: source.data };
  if (source.type === 'base64') return { pdfBase64: source.data };
  if (source.type !== 'content') return {};
  if (typeof source.content === 'string') return { text: source.content };
  return { text: source.content.map((block) => (block.type === 'text' ? block.text : '')).join('') };
}
