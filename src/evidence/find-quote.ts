/** Whether a quote is really in a source. Verdicts rest on this, so it errs towards "not found". */
import { normalize, type Normalized, UNSPACED } from './normalize.js';
import { brokenWordsIn, withoutLayout } from './layout.js';

interface QuoteMatch {
  start: number;
  end: number;
  /** The source's own text from `start` to `end`, with whatever the quote's ellipses left out. */
  passage: string;
}

/** A stretch of a quote between ellipses. */
interface Piece {
  text: string;
  /** An ellipsis follows, which may have cut its last word. */
  isCut: boolean;
}

type Range = [start: number, end: number];

/** The fewest letters and digits of a quote. Anything shorter is found in almost any page. */
const SMALLEST_QUOTE = 8;
const SMALLEST_PIECE = 3;
const MOST_PIECES = 8;
/** How many characters one ellipsis may stand for. */
const LONGEST_GAP = 1000;
const ELLIPSIS = /\[\.{3}\]|\.{3,}/;

export type QuoteFinder = (quote: string) => QuoteMatch | undefined;

/** Finds a quote that someone has copied from `source`, with or without its layout and markup. */
export function quoteFinder(source: string): QuoteFinder {
  const findExactly = exactQuoteFinder(source);
  const brokenWords = brokenWordsIn(source);
  const findBare = finderBy(source, (text) => normalize(withoutLayout(text, brokenWords), true));
  return (quote) => findExactly(quote) ?? findBare(quote);
}

/** Finds a quote that has kept the source's markup, as one that the API copies does. */
export function exactQuoteFinder(source: string): QuoteFinder {
  return finderBy(source, normalize);
}

/** Finds the first place where `source` holds a quote, in time proportional to their lengths. */
function finderBy(source: string, prepare: (text: string) => Normalized): QuoteFinder {
  let normalized: Normalized | undefined;
  return (quote) => {
    const whole = prepare(quote.toWellFormed()).text;
    if (sizeOf(whole) < SMALLEST_QUOTE) return undefined;
    const { text, starts, ends } = (normalized ??= prepare(source));
    // The whole quote is tried first, because its ellipsis may be in the source too.
    const range = locate(text, [{ text: whole, isCut: false }]) ?? locate(text, piecesOf(whole));
    if (!range) return undefined;
    const [start = 0, end = 0] = [starts[range[0]], ends[range[1] - 1]];
    return { start, end, passage: source.slice(start, end) };
  };
}

/** One character of Chinese or Japanese, or one emoji, says as much as several letters. */
function sizeOf(text: string): number {
  const signs = text.match(/[\p{L}\p{N}\p{Extended_Pictographic}]/gu) ?? [];
  return (
    signs.length + signs.filter((sign) => /[\p{sc=Hangul}\p{So}]/u.test(sign) || UNSPACED.test(sign)).length
  );
}

function piecesOf(quote: string): Piece[] {
  const pieces = quote
    .split(ELLIPSIS)
    .map((text, index, all) => ({ text: text.trim(), isCut: index < all.length - 1 }))
    .filter(({ text }) => text !== '');
  const isTooBrokenUp =
    pieces.length > MOST_PIECES || pieces.some(({ text }) => sizeOf(text) < SMALLEST_PIECE);
  return isTooBrokenUp ? [] : pieces;
}

/** Where the pieces stand in order, each close behind the one before. */
function locate(text: string, pieces: Piece[]): Range | undefined {
  let ranges: Range[] | undefined;
  for (const piece of pieces) {
    const found = occurrences(text, piece.text)
      .map((start): Range => [start, start + piece.text.length])
      .filter(([start, end]) => !splitsWord(text, start, false) && !splitsWord(text, end, piece.isCut));
    ranges = ranges ? extend(ranges, found) : found;
  }
  return ranges?.[0];
}

/** Joins each of `next` to the nearest of `previous` before it. Both are in order. */
function extend(previous: Range[], next: Range[]): Range[] {
  let nearest = -1;
  return next.flatMap(([start, end]): Range[] => {
    while ((previous[nearest + 1]?.[1] ?? Infinity) <= start) nearest++;
    const before = previous[nearest];
    return before && start - before[1] <= LONGEST_GAP ? [[before[0], end]] : [];
  });
}

/** "raised $12" is not in "raised $120m" or "raised $12.5m", nor "profitable" in "unprofitable". */
function splitsWord(text: string, at: number, mayCutLetters: boolean): boolean {
  const [before, after] = [text.slice(Math.max(0, at - 2), at), text.slice(at, at + 2)];
  if (/\p{N}$/u.test(before) && /^[.,]?\p{N}/u.test(after)) return true;
  if (/\p{N}[.,]$/u.test(before) && /^\p{N}/u.test(after)) return true;
  const pair = before.slice(-1) + after.slice(0, 1);
  return (
    !mayCutLetters && /^[\p{L}\p{N}]{2}$/u.test(pair) && !UNSPACED.test(pair) && !/\p{sc=Hangul}/u.test(pair)
  );
}

/** Knuth, Morris and Pratt's search, because `indexOf` is quadratic on text that repeats itself. */
function occurrences(text: string, pattern: string): number[] {
  const borders = new Uint32Array(pattern.length);
  const advance = (matched: number, unit: number): number => {
    while (matched > 0 && pattern.charCodeAt(matched) !== unit) matched = borders[matched - 1] ?? 0;
    return pattern.charCodeAt(matched) === unit ? matched + 1 : 0;
  };
  for (let at = 1; at < pattern.length; at++)
    borders[at] = advance(borders[at - 1] ?? 0, pattern.charCodeAt(at));
  const starts: number[] = [];
  for (let at = 0, matched = 0; at < text.length; at++) {
    matched = advance(matched, text.charCodeAt(at));
    if (matched === pattern.length) starts.push(at + 1 - matched);
  }
  return starts;
}
