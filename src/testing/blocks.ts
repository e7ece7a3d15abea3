import type { Block } from './types.js';

interface Source {
  url: string;
  title: string;
}

/** What a text block cites. Without a `quote`, it quotes its own text. */
type Cited = { quote?: string } & (
  | Source
  /** An attachment or fetched page, by its position among the conversation's documents, from 0. With `page`, a PDF. */
  | { document: number; title?: string; page?: number }
  /** A `search_result` block, by its position among those of the conversation, from 0. */
  | (Source & { searchResult: number })
);

function text(text: string, cites: Cited[] = []): Block {
  if (cites.length === 0) return { type: 'text', text };
  return { type: 'text', text, citations: cites.map((cited) => citation(cited, cited.quote ?? text)) };
}

function citation(cited: Cited, quote: string): object {
  if ('document' in cited) {
    const { document, title = null, page } = cited;
    const place =
      page === undefined
        ? { type: 'char_location', start_char_index: 0, end_char_index: quote.length }
        : { type: 'page_location', start_page_number: page, end_page_number: page + 1 };
    return { ...place, cited_text: quote, document_index: document, document_title: title, file_id: null };
  }
  const { url, title } = cited;
  if ('searchResult' in cited) {
    const place = { search_result_index: cited.searchResult, start_block_index: 0, end_block_index: 1 };
    return { type: 'search_result_location', source: url, title, cited_text: quote, ...place };
  }
  const shortened = quote.length > 150 ? `${quote.slice(0, 150).toWellFormed()}...` : quote;
  return {
    type: 'web_search_result_location',
    url,
    title,
    cited_text: shortened,
    encrypted_index: 'simulated',
  };
}

function thinking(text: string): Block {
  return { type: 'thinking', thinking: text };
}

function redactedThinking(): Block {
  return { type: 'redacted_thinking' };
}

function toolUse(name: string, input: unknown, id?: string): Block {
  return { type: 'tool_use', id, name, input };
}

function compaction(summary: string): Block {
  return { type: 'compaction', content: summary };
}

/** A search with no result. The next reply in its conversation opens with one. */
function pendingSearch(query: string): Block {
  return { type: 'server_tool_use', name: 'web_search', input: { query } };
}

/** A code run with no result. The next reply in its conversation opens with one. */
function pendingCode(source: string): Block {
  return { type: 'server_tool_use', name: 'bash_code_execution', input: { command: source } };
}

/** A search and its result. `bytes` is the size of all its `encrypted_content`; `error` is an error code. */
function search(
  query: string,
  options: { results?: Source[]; bytes?: number; error?: string } = {},
): [Block, Block] {
  const {
    results = [{ url: 'https://example.com/result', title: 'Example result' }],
    bytes = 0,
    error,
  } = options;
  const content = error
    ? { type: 'web_search_tool_result_error', error_code: error }
    : results.map(({ url, title }) => ({
        type: 'web_search_result',
        url,
        title,
        page_age: null,
        encrypted_content: '-'.repeat(Math.ceil(bytes / results.length)),
      }));
  return [pendingSearch(query), { type: 'web_search_tool_result', content }];
}

/** A fetch and its result: a page with `text`, or the bytes of a `pdf`. `error` is an error code. */
function fetch(
  url: string,
  options: { title?: string; text?: string; pdf?: Uint8Array; retrievedAt?: string; error?: string } = {},
): [Block, Block] {
  const { title = null, text: data = 'Example page.', pdf, retrievedAt = null, error } = options;
  const page = {
    type: 'document',
    title,
    citations: null,
    source: pdf
      ? { type: 'base64', media_type: 'application/pdf', data: Buffer.from(pdf).toString('base64') }
      : { type: 'text', media_type: 'text/plain', data },
  };
  const content = error
    ? { type: 'web_fetch_tool_result_error', error_code: error }
    : { type: 'web_fetch_result', url, retrieved_at: retrievedAt, content: page };
  return [
    { type: 'server_tool_use', name: 'web_fetch', input: { url } },
    { type: 'web_fetch_tool_result', content },
  ];
}

/** A code run and its result. */
function code(source: string, options: { stdout?: string; fileIds?: string[] } = {}): [Block, Block] {
  const { stdout = '', fileIds = [] } = options;
  const files = fileIds.map((id) => ({ type: 'bash_code_execution_output', file_id: id }));
  const content = { type: 'bash_code_execution_result', stdout, stderr: '', return_code: 0, content: files };
  return [pendingCode(source), { type: 'bash_code_execution_tool_result', content }];
}

/** Builders for the content of a reply. */
export const blocks = {
  text,
  thinking,
  redactedThinking,
  toolUse,
  compaction,
  search,
  fetch,
  code,
  pendingSearch,
  pendingCode,
};

/** The result of a server call that an earlier response left waiting. */
export function lateResult(call: Block): Block {
  return { ...resultFor(call), tool_use_id: call.id };
}

function resultFor(call: Block): Block {
  if (call.type === 'mcp_tool_use')
    return { type: 'mcp_tool_result', is_error: false, content: [text('Done.')] };
  if (call.name === 'web_search') return search('')[1];
  if (call.name === 'web_fetch') return fetch((call.input as { url: string }).url)[1];
  if (call.name === 'bash_code_execution') return code('')[1];
  const type = `${call.name ?? ''}_tool_result`;
  return { type, content: { type: `${type}_error`, error_code: 'unavailable' } };
}

export const isCall = (block: Block): boolean => block.type.endsWith('tool_use');
export const isServerCall = (block: Block): boolean => block.type.endsWith('_tool_use');
export const isServerResult = (block: Block): boolean => block.type.endsWith('_tool_result');
export const isThinking = (block: Block): boolean =>
  block.type === 'thinking' || block.type === 'redacted_thinking';
export const isBlank = (block: Block): boolean => block.type === 'text' && !block.text?.trim();
/** A compaction block without content marks a failed compaction, and replaces nothing. */
export const isSummary = (block: Block): boolean =>
  block.type === 'compaction' && typeof block.content === 'string';
