/** What the API refuses in images, documents, search results and cache marks. */
import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { isBlank, isThinking } from './blocks.js';
import { asBlocks } from './conversation.js';
import { rejectIf, Rejection } from './errors.js';
import { toolsOf } from './parameter-rules.js';
import type { Block } from './types.js';

const MAX_IMAGE_BYTES = 5 * 1024 * 1024;
const MAX_IMAGE_SIDE = 8000;

/** How each type begins in base64. */
const SIGNATURES = {
  'image/png': 'iVBORw0KGg',
  'image/jpeg': '/9j/',
  'image/gif': 'R0lGOD',
  'image/webp': 'UklGR',
};

interface Placed {
  block: Block;
  role: string;
  /** As the API's errors give it, such as `messages.2.content.0.content.1`. */
  path: string;
}

interface Source {
  type?: string;
  media_type?: string;
  data?: string;
}

export function checkContent(body: MessageCreateParams): void {
  const placed = body.messages.flatMap(({ role, content }, index) =>
    place(asBlocks(content), role, `messages.${index}`),
  );
  checkImageTypes(placed);
  checkMedia(placed);
  checkSearchResults(placed);
  checkCitations(placed, body);
  checkCacheMarks(placed);
}

export function isMadeByCode(block: Block): boolean {
  return (block.caller as { type: string } | undefined)?.type.startsWith('code_execution') ?? false;
}

function place(blocks: Block[], role: string, within: string): Placed[] {
  return blocks.flatMap((block, index) => {
    const path = `${within}.content.${index}`;
    const nested = /^(mcp_)?tool_result$/.test(block.type) ? place(innerOf(block), role, path) : [];
    return [{ block, role, path }, ...nested];
  });
}

function innerOf({ content }: Block): Block[] {
  return Array.isArray(content) ? (content as Block[]) : [];
}

function checkMedia(placed: Placed[]): void {
  const refuse = (type: string, code: string, rule: string, isBad: (source: Source) => boolean): void => {
    const paths = placed.flatMap(({ block, path }) => {
      const source = (block.source ?? {}) as Source;
      return block.type === type && source.type === 'base64' && isBad(source) ? path : [];
    });
    if (paths.length > 0) throw new Rejection(`${paths[0] ?? ''}: ${rule}`, { code, details: { paths } });
  };
  refuse(
    'image',
    'media_processing_failed',
    'The image is over 5 MB',
    ({ data = '' }) => data.length > MAX_IMAGE_BYTES,
  );
  refuse(
    'image',
    'image_dimensions_too_large',
    `A side of the image exceeds ${MAX_IMAGE_SIDE} pixels`,
    isTooLong,
  );
  refuse('document', 'media_processing_failed', 'The PDF is password protected', ({ data = '' }) =>
    Buffer.from(data, 'base64').includes('/Encrypt'),
  );
}

function isTooLong({ data = '' }: Source): boolean {
  const header = Buffer.from(data.slice(0, 32), 'base64');
  const isPng = header.toString('latin1', 12, 16) === 'IHDR';
  return (
    isPng &&
    header.length === 24 &&
    Math.max(header.readUInt32BE(16), header.readUInt32BE(20)) > MAX_IMAGE_SIDE
  );
}

function checkSearchResults(placed: Placed[]): void {
  for (const { block, role, path } of placed) {
    const inner = innerOf(block);
    const results = inner.filter(({ type }) => type === 'search_result').length;
    rejectIf(
      block.type === 'tool_result' && results > 0 && results < inner.length,
      `${path}: A \`tool_result\` that holds a \`search_result\` may hold nothing else`,
    );
    if (block.type !== 'search_result') continue;
    rejectIf(role === 'assistant', `${path}: A \`search_result\` is not allowed in an assistant message`);
    rejectIf(
      inner.length === 0 || inner.some((passage) => passage.type !== 'text' || isBlank(passage)),
      `${path}: A \`search_result\` must hold only text, and none of it empty`,
    );
  }
}

function checkCitations(placed: Placed[], body: MessageCreateParams): void {
  const settingsOf = (type: string): boolean[] =>
    placed
      .filter(({ block }) => block.type === type)
      .map(({ block }) => (block.citations as { enabled?: boolean } | null | undefined)?.enabled ?? false);
  for (const type of ['document', 'search_result']) {
    const settings = new Set(settingsOf(type));
    rejectIf(settings.size > 1, `Citations must be enabled on all \`${type}\` blocks or on none`);
    rejectIf(
      settings.has(true) && body.output_config?.format,
      'Citations cannot be used with an output format',
    );
  }
  rejectIf(
    settingsOf('search_result').includes(false) &&
      toolsOf(body).some(({ type }) => type?.startsWith('web_search_')),
    'With web search, citations must be enabled on all `search_result` blocks',
  );
}

function checkCacheMarks(placed: Placed[]): void {
  const byCode = new Set(placed.flatMap(({ block }) => (isMadeByCode(block) && block.id) || []));
  for (const { block, path } of placed.filter(({ block }) => block.cache_control)) {
    rejectIf(
      isThinking(block) || ['fallback', 'mcp_tool_listing'].includes(block.type),
      `${path}.${block.type}.cache_control: Extra inputs are not permitted`,
    );
    rejectIf(
      isMadeByCode(block) || byCode.has(block.tool_use_id ?? ''),
      `${path}: \`cache_control\` cannot be set on a call that code execution made, or on its result`,
    );
  }
}

/** The API looks at an image's bytes, and refuses one that is labelled as another type. */
function checkImageTypes(placed: Placed[]): void {
  for (const { block } of placed) {
    const source = (block.source ?? {}) as Source;
    if (block.type !== 'image' || source.type !== 'base64') continue;
    const { media_type: label = '', data = '' } = source;
    const [actual = label] = Object.entries(SIGNATURES).find(([, start]) => data.startsWith(start)) ?? [];
    rejectIf(!(label in SIGNATURES), `image.source.base64.media_type: ${label} is not supported`);
    rejectIf(actual !== label, `image.source.base64: Image does not match the provided media type ${label}`);
  }
}
