import { z } from 'zod';
import type { ToolOutput } from '../core/log/conversation-records.js';
import { redact, redactBlocks, type SecretValues } from '../core/secrets.js';
import { isBlank, wellFormed } from '../core/text.js';
import { isImageType, mediaTypeOf } from '../jobs/media.js';

/** A result is sent again with every later request, so one large result can cost more than a whole run. */
const MAX_TEXT_CHARACTERS = 250_000;
const MAX_OTHER_BYTES = 5_000_000;

type Blocks = Exclude<ToolOutput['content'], string>;

/** Enough to tell content blocks from rows of data that happen to have a `type`, which the API would refuse. */
const BLOCKS = z.array(
  z.discriminatedUnion('type', [
    z.object({ type: z.literal('text'), text: z.string() }),
    z.object({ type: z.literal(['image', 'document']), source: z.object({ type: z.string() }) }),
    z.object({ type: z.literal('search_result'), source: z.string(), content: z.array(z.unknown()) }),
    z.object({ type: z.literal('tool_reference'), tool_name: z.string() }),
    z.object({ type: z.literal('browser_state') }),
  ]),
);

/** Whatever a tool returned, as result content without secrets and within the limits. A cut says so. */
export async function fitted(value: unknown, secrets: SecretValues): Promise<ToolOutput['content']> {
  // Secrets go first, because a cut could leave half of one.
  if (isBlocks(value))
    return wellFormed(fittedBlocks(await Promise.all(redactBlocks(value, secrets).map(withTrueImageType))));
  return fittedText(
    typeof value === 'string' ? value : value === undefined ? '' : JSON.stringify(value),
    secrets,
  );
}

export function fittedText(text: string, secrets: SecretValues): string {
  return isBlank(text) ? '' : cut(redact(text, secrets), MAX_TEXT_CHARACTERS).toWellFormed();
}

async function withTrueImageType(block: Blocks[number]): Promise<Blocks[number]> {
  if (block.type !== 'image' || block.source.type !== 'base64') return block;
  const type = (await mediaTypeOf(Buffer.from(block.source.data, 'base64'))) ?? block.source.media_type;
  if (isImageType(type)) return { ...block, source: { ...block.source, media_type: type } };
  return { type: 'text', text: `[An image was left out: the API does not take ${type}.]` };
}

function isBlocks(value: unknown): value is Blocks {
  return BLOCKS.safeParse(value).success;
}

function fittedBlocks(blocks: Blocks): Blocks {
  let characters = MAX_TEXT_CHARACTERS;
  let bytes = MAX_OTHER_BYTES;
  return blocks.flatMap((block): Blocks => {
    if (block.type === 'text') {
      if (isBlank(block.text) || characters < 0) return [];
      const text = cut(block.text, characters);
      characters -= block.text.length;
      return [{ ...block, text }];
    }
    const size = JSON.stringify(block).length;
    if (size > bytes)
      return [{ type: 'text', text: `[A block of type ${block.type} was cut: a result may hold 5 MB.]` }];
    bytes -= size;
    return [block];
  });
}

function cut(text: string, room: number): string {
  if (text.length <= room) return text;
  return `${text.slice(0, room)}\n[The result was cut here: it may hold ${MAX_TEXT_CHARACTERS} characters.]`;
}
