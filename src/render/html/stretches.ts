/** Underlines the words that each reference stands for, and marks the figures that cite nothing. */
import type { Claim } from '../../core/job/claims.js';
import { statedNumbers } from '../../evidence/numbers/rule.js';
import { VERDICT_TONES } from './format.js';

const MARKUP = /<[^>]*>|&\w+;/g;
const WORD = /[\p{L}\p{N}\p{M}\p{Sc}%]+/gu;
const DIGITS = /\d(?:[\d.,]*\d)?%?/g;

/** The digits of the numbers that these sentences state. */
export function figuresIn(sentences: string[]): Set<string> {
  const figures = sentences.flatMap((sentence) => statedNumbers(sentence));
  return new Set(figures.flatMap(({ text }) => text.match(DIGITS) ?? []).map(withoutPercent));
}

/** `html` is the text between the previous reference and this claim's. */
export function markStretch(html: string, claim: Claim | undefined, figures: Set<string>): string {
  if (!claim) return markFigures(html, figures);
  const { start, end } = stretchOf(claim.text, html);
  const classes = `claim ${claim.verdict ? VERDICT_TONES[claim.verdict] : 'live'}`;
  return (
    markFigures(html.slice(0, start), figures) +
    inEachText(html.slice(start, end), (text) => `<span class="${classes}">${text}</span>`) +
    markFigures(html.slice(end), figures)
  );
}

/**
 * Finds the claim by matching its words backwards from the end. It stops at any other word, so it never marks too
 * much.
 */
function stretchOf(claim: string, html: string): { start: number; end: number } {
  const visible = html.replace(MARKUP, (markup) => '\0'.repeat(markup.length));
  const words = claim.replace(/\]\([^)]*\)/g, '').match(WORD) ?? [];
  let start = html.length;
  let end: number | undefined;
  for (const word of words.toReversed()) {
    const at = visible.lastIndexOf(word, start - word.length);
    if (at < 0 || at + word.length > start) break;
    const isAdjacent = visible.slice(at + word.length, start).search(WORD) < 0;
    if (!isAdjacent && end !== undefined) break;
    // A reference is never put inside a link or code, so other words can come between the claim and its reference.
    end ??= isAdjacent ? html.length : at + word.length;
    start = at;
  }
  return { start, end: end ?? start };
}

function markFigures(html: string, figures: Set<string>): string {
  if (figures.size === 0) return html;
  const mark = (digits: string): string =>
    figures.has(withoutPercent(digits))
      ? `<mark class="uncited" title="No source is cited for this">${digits}</mark>`
      : digits;
  return inEachText(html, (text) => text.replace(DIGITS, mark));
}

/** Changes only the text between tags, so that a mark never crosses a tag. Blocks of code are left alone. */
function inEachText(html: string, change: (text: string) => string): string {
  return html.replace(/<pre><code>[^<]*|<[^>]*>|([^<]+)/g, (all, text?: string) =>
    text === undefined || (text.startsWith('\n') && text.trim() === '') ? all : change(text),
  );
}

function withoutPercent(digits: string): string {
  return digits.replace('%', '');
}
