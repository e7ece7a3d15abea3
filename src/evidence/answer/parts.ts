/**
 * Puts an answer together when tools ran between its parts. Stored verdicts go by the position of their claims, so a
 * change of this rule needs a new value of the job's `answerParts`.
 */
import { type Passage, plainText, type Transcript } from '../../core/conversation/transcript.js';
import type { AnswerNote } from '../../core/job/notes.js';
import { isBlank } from '../../core/text.js';
import { countWords, sentencesOf, tokensOf } from '../../core/words.js';
import { closingNarrationAt, isNarration, mayBeNarration } from './narration.js';

export interface Answer {
  passages: Passage[];
  /** A passage may be a draft or a remark, and not a part. It is kept, so nothing is lost. */
  isInDoubt: boolean;
  notes: AnswerNote[];
}

/** A passage is taken for a possible draft when this share of its terms, or of its quotes, comes again. */
const DRAFT_SHARE = 0.5;
/** The fewest words of a sentence whose repetition suggests a draft. A shorter one can come twice by chance. */
const TELLING_SENTENCE = 8;
/**
 * A rewritten answer replaces the earlier text if it has `ofLongest` of the words of the longest earlier passage.
 * Below `ofAll` of all earlier words, it gets a warning.
 */
const REWRITE = { ofLongest: 0.5, ofAll: 0.75 };

export function answerIn({ earlier, answer, restartedAt }: Transcript): Answer {
  const all = joined([...earlier, answer]);
  if (restartedAt === 0) return all;

  const rewrite = joined([...earlier.slice(restartedAt), answer]);
  const replaced = all.passages.slice(0, -rewrite.passages.length);
  const words = wordsIn(rewrite.passages);
  if (replaced.some((passage) => words < wordsIn([passage]) * REWRITE.ofLongest)) return all;
  const earlierWords = wordsIn(replaced);
  const later = new LaterText(rewrite.passages);
  if (words < earlierWords * REWRITE.ofAll && !replaced.every((passage) => later.mayRewrite(passage)))
    rewrite.notes.push({ kind: 'answer_shortened', words, earlierWords });
  return rewrite;
}

/** The last passage, and before it the earlier ones that are neither narration nor repeated later. */
function joined(passages: Passage[]): Answer {
  const kept = passages.slice(-1);
  const earlier = passages
    .slice(0, -1)
    .filter((passage) => quotesIn(passage).length > 0 || !isNarration(plainText(passage)));
  if (earlier.length === 0) return { passages: kept, isInDoubt: false, notes: [] };
  const later = new LaterText(kept);
  let isInDoubt = false;
  for (const passage of earlier.toReversed()) {
    const text = plainText(passage);
    if (isNarration(text) && later.hasQuotesOf(passage)) continue;
    const part = withoutClosingNarration(passage);
    if (later.repeats(part)) continue;
    isInDoubt ||= (quotesIn(passage).length === 0 && mayBeNarration(text)) || later.mayRewrite(part);
    kept.unshift(part);
    later.add(part);
  }
  return { passages: kept, isInDoubt, notes: isInDoubt ? [{ kind: 'answer_joined' }] : [] };
}

/** The part of the answer that follows a passage. */
class LaterText {
  #bare = '';
  #hasTitle = false;
  readonly #sentences = new Set<string>();
  readonly #terms = new Set<string>();
  readonly #quotes = new Set<string>();

  constructor(passages: Passage[]) {
    for (const passage of passages) this.add(passage);
  }

  add(passage: Passage): void {
    const text = plainText(passage);
    this.#bare += ` ${bare(text)} `;
    this.#hasTitle ||= /^# /m.test(text.slice(0, 500));
    for (const sentence of tellingSentencesIn(text)) this.#sentences.add(sentence);
    for (const term of termsIn(text)) this.#terms.add(term);
    for (const quote of quotesIn(passage)) this.#quotes.add(quote);
  }

  hasQuotesOf(passage: Passage): boolean {
    return quotesIn(passage).every((quote) => this.#quotes.has(quote));
  }

  /** Every sentence and quote of the passage comes again, so leaving it out loses nothing. */
  repeats(passage: Passage): boolean {
    const text = plainText(passage);
    if (isBlank(text)) return true;
    if (bare(text).length > this.#bare.length || !this.hasQuotesOf(passage)) return false;
    return sentencesOf(text).every((sentence) => this.#bare.includes(` ${bare(sentence.text)} `));
  }

  /** Whether the passage may be a draft of this later text. */
  mayRewrite(passage: Passage): boolean {
    const text = plainText(passage);
    return (
      this.#hasTitle ||
      shareIn(tellingSentencesIn(text), this.#sentences) > 0 ||
      shareIn(quotesIn(passage), this.#quotes) >= DRAFT_SHARE ||
      shareIn(termsIn(text), this.#terms) >= DRAFT_SHARE
    );
  }
}

/** Cited text is never narration. */
function withoutClosingNarration(passage: Passage): Passage {
  const cited = passage.slice(0, passage.findLastIndex(({ citations }) => citations.length > 0) + 1);
  const rest = plainText(passage.slice(cited.length));
  return [...cited, { text: rest.slice(0, closingNarrationAt(rest)), citations: [] }];
}

/** Headings, and sentences that are long enough. */
function tellingSentencesIn(text: string): string[] {
  return sentencesOf(text)
    .filter((sentence) => sentence.text.startsWith('#') || countWords(sentence.text) >= TELLING_SENTENCE)
    .map((sentence) => bare(sentence.text));
}

/** What a text is about: its long words and figures, and pairs of characters in scripts without spaces. */
function termsIn(text: string): string[] {
  return tokensOf(text).flatMap((token, index, tokens) => {
    if (token.length >= 5 || /^\d\d/.test(token)) return token;
    const pair = token + (tokens[index + 1] ?? '');
    return /^[^\0-\u07ff]{2,}$/.test(pair) && !/\p{sc=Hiragana}/u.test(pair) ? pair : [];
  });
}

function quotesIn(passage: Passage): string[] {
  return passage.flatMap(({ citations }) => citations.map((citation) => citation.cited_text));
}

/** The share of the distinct `items` that are `known`. */
function shareIn(items: string[], known: Set<string>): number {
  const distinct = [...new Set(items)];
  return distinct.filter((item) => known.has(item)).length / Math.max(1, distinct.length);
}

/** Without case, punctuation or markup. */
function bare(text: string): string {
  return tokensOf(text).join(' ');
}

function wordsIn(passages: Passage[]): number {
  return passages.reduce((sum, passage) => sum + countWords(plainText(passage)), 0);
}
