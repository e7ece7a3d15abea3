/**
 * Words and sentences, in any script. `Intl.Segmenter` would differ between versions of Node, and a stored run has to
 * give the same answer on all of them.
 */

const CJK = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー`;
const SOUTHEAST_ASIAN = String.raw`\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const LETTERS = String.raw`(?:(?![${CJK}${SOUTHEAST_ASIAN}])[\p{L}\p{N}\p{M}])+`;
const WORD = new RegExp(`[${CJK}]{1,2}|[${SOUTHEAST_ASIAN}]{1,5}|${LETTERS}(?:['’.,-]${LETTERS})*`, 'gu');
const TOKEN = new RegExp(`[${CJK}${SOUTHEAST_ASIAN}]|${LETTERS}`, 'gu');

const SENTENCE_END =
  /(?<!\b(?:\p{Lu}|Mr|Mrs|Ms|Dr|St|Inc|Ltd|Co|Corp|vs))[.!?]["'”’)*_]*\s+(?!\p{Ll})|[。！？]|\n/gu;

export interface Sentence {
  /** With the space that follows it. */
  text: string;
  start: number;
}

/** In scripts without spaces, two characters of Chinese or Japanese count as a word, and five of Thai. */
export function countWords(text: string): number {
  return text.match(WORD)?.length ?? 0;
}

/** Words in lower case, and single characters in scripts without spaces: the units by which texts are compared. */
export function tokensOf(text: string): string[] {
  return text.toLowerCase().match(TOKEN) ?? [];
}

/** Where each sentence, list item or table row ends, apart from the last. */
export function sentenceBreaks(text: string): number[] {
  return Array.from(text.matchAll(SENTENCE_END), (match) => match.index + match[0].length);
}

/** The sentences of a text, without blank ones. */
export function sentencesOf(text: string): Sentence[] {
  return [0, ...sentenceBreaks(text)]
    .map((start, index, starts) => ({ text: text.slice(start, starts[index + 1]), start }))
    .filter((sentence) => sentence.text.trim() !== '');
}
