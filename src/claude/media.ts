/** Images and documents: finding the ones that the API refused, and putting a note in their place. */
import { createHash } from 'node:crypto';
import type { BetaMessageParam } from '@anthropic-ai/sdk/resources/beta';
import type { Fault } from './errors.js';
import { type Block, mapBlocks } from './map-blocks.js';
import { MEDIA_REFUSED } from './notes.js';

const MEDIA_CODE = /^media_|^image_|^file_expired$|^document_text_limit|media_urls_disabled$/;
const MEDIA_WORDS = /\b(images?|pdfs?|media[_ ]type)\b|\bdocument\.source\b/i;
const PATH = /\bmessages\.\d+\.content\.\d+[\w.]*/g;

interface Media {
  block: Block;
  /** The index of its message, then of each block on the way to it. */
  path: number[];
}

const digests = new WeakMap<object, string>();

/** The digests of the media that this error refuses. If it does not say which, the newest is tried first. */
export function refusedMedia(messages: BetaMessageParam[], fault: Fault): string[] {
  const { code = '', message } = fault;
  if (!MEDIA_CODE.test(code) && !(fault.errorClass === 'invalid_request' && MEDIA_WORDS.test(message)))
    return [];

  const all = mediaIn(messages);
  const paths = (fault.paths ?? message.match(PATH) ?? []).map(
    (path) => path.match(/(?<=\.)\d+\b/g)?.map(Number) ?? [],
  );
  const named = all.filter(({ path }) =>
    paths.some((other) => isWithin(path, other) || isWithin(other, path)),
  );
  const refused = paths.length > 0 ? named : all.filter(({ block }) => couldBeMeant(block, fault)).slice(-1);
  return [...new Set(refused.map(({ block }) => digestOf(block)))];
}

/** A document stays a document, because citations refer to documents by their position. */
export function withoutMedia(messages: BetaMessageParam[], refused: ReadonlySet<string>): BetaMessageParam[] {
  if (refused.size === 0) return messages;
  return mapBlocks(messages, (block) => {
    if (!isMedia(block) || !refused.has(digestOf(block))) return block;
    return block.type === 'image'
      ? { type: 'text', text: MEDIA_REFUSED.image }
      : { ...block, source: { type: 'text', media_type: 'text/plain', data: MEDIA_REFUSED.document } };
  });
}

function mediaIn(messages: BetaMessageParam[]): Media[] {
  const found: Media[] = [];
  mapBlocks(messages, (block, path) => {
    if (isMedia(block)) found.push({ block, path });
    return block;
  });
  return found;
}

function isMedia({ type, source }: Block): boolean {
  const kind = typeof source === 'object' ? source.type : '';
  return (type === 'image' || type === 'document') && ['base64', 'url', 'file'].includes(kind);
}

function couldBeMeant({ type, source }: Block, { code = '', message }: Fault): boolean {
  const kind = typeof source === 'object' ? source.type : '';
  if (/urls_disabled|download/.test(code)) return kind === 'url';
  if (code === 'file_expired') return kind === 'file';
  const namesImage = /image/i.test(code + message);
  const namesDocument = /pdf|document/i.test(code + message);
  return namesImage === namesDocument || namesImage === (type === 'image');
}

function isWithin(path: number[], outer: number[]): boolean {
  return outer.every((index, depth) => path[depth] === index);
}

function digestOf({ source }: Block): string {
  const key = source as object;
  const digest = digests.get(key) ?? createHash('sha256').update(JSON.stringify(source)).digest('hex');
  digests.set(key, digest);
  return digest;
}
