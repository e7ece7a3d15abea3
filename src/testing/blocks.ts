import type { Block } from './types.js';

interface Source {
  url: string;
  title: string;
}

function text(text: string, sources: Source[] = []): Block {
  if (sources.length === 0) return { type: 'text', text };
  const citations = sources.map(({ url, title }) => ({
    type: 'web_search_result_location',
    url,
    title,
    cited_text: text.slice(0, 150).toWellFormed(),
    encrypted_index: 'simulated',
  }));
  return { type: 'text', text, citations };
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

/** A fetch and its result. `error` is an error code. */
function fetch(url: string, options: { title?: string; text?: string; error?: string } = {}): [Block, Block] {
  const { title = null, text: data = 'Example page.', error } = options;
  const page = {
    type: 'document',
    title,
    citations: null,
    source: { type: 'text', media_type: 'text/plain', data },
  };
  const content = error
    ? { type: 'web_fetch_tool_result_error', error_code: error }
    : { type: 'web_fetch_result', url, retrieved_at: null, content: page };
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
