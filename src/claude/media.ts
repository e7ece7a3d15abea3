/** Images and documents: finding the ones that the API refused, and putting a note in their place. */
import { createHash } from 'node:crypto';
import type { BetaMessageParam } from '@anthropic-ai/sdk/resources/beta';
import type { Attempt, FailureRecord } from '../core/log/conversation-records.js';
import type { RunState } from '../core/log/run-state.js';
import type { Fault } from './errors.js';
import { MEDIA_REFUSED } from './prompts.js';

const MEDIA_CODE = /^media_|^image_|^file_expired$|^document_text_limit|media_urls_disabled$/;
const MEDIA_WORDS = /\b(images?|pdfs?|media[_ ]type)\b|\bdocument\.source\b/i;
const PATH = /\bmessages\.\d+\.content\.\d+[\w.]*/g;
/** How many sets of several suspects are tried before all are left out. */
const MOST_COMBINATIONS = 64;
/** Leaving out a smaller file would not make a request fit. */
const LARGE_BYTES = 100_000;

interface Media {
  block: Block;
  /** The index of its message, then of each block on the way to it. */
  path: number[];
}

type MediaToDrop = Pick<FailureRecord, 'media' | 'isGuess' | 'tooLarge'>;

const digests = new WeakMap<object, string>();

/** The digests of the media that a run does without. Of several guesses at one segment, only the last stands. */
export function droppedMedia({ lineage }: RunState, ignored: Attempt[] = []): Set<string> {
  const standing = lineage.flatMap(({ conversation }) => {
    const attempts = [...conversation.unstored.values()].filter((attempt) => !ignored.includes(attempt));
    const lastGuesses = new Map(attempts.filter(isGuess).map((attempt) => [attempt.segment, attempt]));
    return [...attempts.filter((attempt) => !isGuess(attempt)), ...lastGuesses.values()];
  });
  return new Set(standing.flatMap(({ failure }) => failure?.media ?? []));
}

/** What to leave out after this fault, if it is about media. `messages` still hold all of it. */
export function mediaToDrop(
  run: RunState,
  messages: BetaMessageParam[],
  fault: Fault,
): MediaToDrop | undefined {
  const { code = '', errorClass, message } = fault;
  if (!MEDIA_CODE.test(code) && !(errorClass === 'invalid_request' && MEDIA_WORDS.test(message)))
    return errorClass === 'request_too_large' ? largestResult(messages, droppedMedia(run)) : undefined;

  const paths = (fault.paths ?? message.match(PATH) ?? []).map(
    (path) => path.match(/(?<=\.)\d+\b/g)?.map(Number) ?? [],
  );
  if (paths.length > 0) {
    const named = mediaIn(messages, droppedMedia(run)).filter(({ path }) =>
      paths.some((other) => isWithin(path, other) || isWithin(other, path)),
    );
    return named.length > 0 ? { media: digestsOf(named) } : undefined;
  }
  const guesses = run.conversation.attemptsAtNext.filter(isGuess);
  const suspects = mediaIn(messages, droppedMedia(run, guesses)).filter(({ block }) =>
    couldBeMeant(block, fault),
  );
  const tried = new Set(guesses.map(({ failure }) => failure?.media?.join()));
  for (const media of guessesAmong(digestsOf(suspects).reverse()))
    if (!tried.has(media.join())) return { media, isGuess: true };
  return undefined;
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

/** Smallest first. A refused request is free, so the first guess that the API accepts has left out nothing good. */
function* guessesAmong(suspects: string[]): Generator<string[]> {
  let left = suspects.length + MOST_COMBINATIONS;
  for (let size = 1; size < suspects.length && left > 0; size += 1) {
    for (const guess of combinations(suspects, size)) {
      if ((left -= 1) < 0) break;
      yield guess;
    }
  }
  if (suspects.length > 0) yield suspects;
}

/** Those among the first few items come first. */
function* combinations(items: string[], size: number): Generator<string[]> {
  if (size === 0) {
    yield [];
    return;
  }
  for (const [index, item] of items.entries())
    for (const others of combinations(items.slice(0, index), size - 1)) yield [...others, item];
}

/** The largest file that a fetch or a tool has brought in. The user's own attachments stay. */
function largestResult(messages: BetaMessageParam[], dropped: ReadonlySet<string>): MediaToDrop | undefined {
  const files: { file: Block; url?: string; bytes: number }[] = [];
  mapBlocks(messages, (block) => {
    if (block.type !== 'web_fetch_result' && !block.type.endsWith('tool_result')) return block;
    const url = typeof block.url === 'string' ? block.url : undefined;
    for (const file of [block.content ?? []].flat() as Block[]) {
      const data = typeof file.source === 'object' && isMedia(file) ? file.source.data : undefined;
      if (typeof data === 'string' && !dropped.has(digestOf(file)))
        files.push({ file, url, bytes: Buffer.byteLength(data, 'base64') });
    }
    return block;
  });
  const [largest] = files.filter(({ bytes }) => bytes >= LARGE_BYTES).sort((a, b) => b.bytes - a.bytes);
  return largest && { media: [digestOf(largest.file)], tooLarge: { url: largest.url, bytes: largest.bytes } };
}

function mediaIn(messages: BetaMessageParam[], dropped: ReadonlySet<string>): Media[] {
  const found: Media[] = [];
  mapBlocks(messages, (block, path) => {
    if (isMedia(block) && !dropped.has(digestOf(block))) found.push({ block, path });
    return block;
  });
  return found;
}

function isGuess({ failure }: Attempt): boolean {
  return failure?.isGuess === true;
}

function digestsOf(media: Media[]): string[] {
  return [...new Set(media.map(({ block }) => digestOf(block)))];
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

/** Any content block, with the fields that hold or describe other content. */
interface Block {
  type: string;
  content?: unknown;
  source?: string | { type: string; content?: unknown; [field: string]: unknown };
  [field: string]: unknown;
}

/** `path` is the index of the message, then of each block on the way to this one. */
type Change = (block: Block, path: number[]) => Block;

/**
 * Applies `change` to every block, nested ones first. What does not change stays the same object, because large
 * blocks are encoded once and recognised by identity.
 */
function mapBlocks(messages: BetaMessageParam[], change: Change): BetaMessageParam[] {
  return messages.map((message, index) => mapContent(message, [index], change));
}

function mapContent<T extends { content?: unknown }>(holder: T, path: number[], change: Change): T {
  const { content } = holder;
  if (typeof content !== 'object' || content === null) return holder;
  if (!Array.isArray(content)) {
    const changed = mapBlock(content as Block, path, change);
    return changed === content ? holder : { ...holder, content: changed };
  }
  const changed = (content as Block[]).map((block, index) => mapBlock(block, [...path, index], change));
  return changed.every((block, index) => block === content[index]) ? holder : { ...holder, content: changed };
}

function mapBlock(block: Block, path: number[], change: Change): Block {
  const source = typeof block.source === 'object' ? mapContent(block.source, path, change) : block.source;
  return change(mapContent(source === block.source ? block : { ...block, source }, path, change), path);
}
