/**
 * Each request repeats all earlier blocks, and encoding and copying them again would be most of a worker's work on
 * a long run. Here a large block is encoded once, and every later request sends those same bytes.
 */
import type { RequestParams } from '../core/job/job.js';

const LARGE_BLOCK_CHARACTERS = 8000;

type Part = string | Buffer;

const encoded = new WeakMap<object, Part>();

/** The JSON body of a streamed request, in chunks. */
export function encodeRequest(params: RequestParams): Buffer[] {
  // The SDK sends these three as headers.
  const { betas, user_profile_id, workspace_id, messages, ...settings } = params;
  const messageParts = messages.map(({ content, ...rest }) =>
    Array.isArray(content)
      ? withList(
          rest,
          'content',
          content.map((block) => [partOf(block)]),
        )
      : [JSON.stringify({ ...rest, content })],
  );

  const chunks: Buffer[] = [];
  let text = '';
  for (const part of withList({ ...settings, stream: true }, 'messages', messageParts)) {
    if (typeof part !== 'string') chunks.push(Buffer.from(text), part);
    text = typeof part === 'string' ? text + part : '';
  }
  return [...chunks, Buffer.from(text)];
}

/** A JSON object that has `fields`, which may not be empty, and then a list. */
function withList(fields: object, name: string, items: Part[][]): Part[] {
  const list = items.flatMap((parts, index) => (index === 0 ? parts : [',', ...parts]));
  return [`${JSON.stringify(fields).slice(0, -1)},"${name}":[`, ...list, ']}'];
}

function partOf(block: object): Part {
  let part = encoded.get(block) ?? JSON.stringify(block);
  if (typeof part === 'string' && part.length > LARGE_BLOCK_CHARACTERS) part = Buffer.from(part);
  encoded.set(block, part);
  return part;
}
