/**
 * A response's blocks are stored, and then sent back with every later request. Encoding and copying them each time
 * would be most of a worker's work. Here a block's bytes are kept for as long as the block is.
 */
const LARGE_BLOCK_CHARACTERS = 8000;
/** Stands for a block while the JSON around it is encoded. It is random, so that no text can pose as it. */
const SLOT = `block ${Math.random()}`;

type Part = string | Buffer;

const encoded = new WeakMap<object, Part>();

/** The JSON, in chunks, of what `frame` returns. That passes each block through `slot`, in the order of the JSON. */
export function encodeAroundBlocks(frame: (slot: (block: object) => string) => object): Buffer[] {
  const parts: Part[] = [];
  const slot = (block: object): string => {
    parts.push(partOf(block));
    return SLOT;
  };
  const chunks: Buffer[] = [];
  let text = '';
  for (const [index, around] of JSON.stringify(frame(slot)).split(`"${SLOT}"`).entries()) {
    const part = parts[index] ?? '';
    if (typeof part !== 'string') chunks.push(Buffer.from(text + around), part);
    text = typeof part === 'string' ? text + around + part : '';
  }
  return [...chunks, Buffer.from(text)];
}

function partOf(block: object): Part {
  let part = encoded.get(block) ?? JSON.stringify(block);
  if (typeof part === 'string' && part.length > LARGE_BLOCK_CHARACTERS) part = Buffer.from(part);
  encoded.set(block, part);
  return part;
}
