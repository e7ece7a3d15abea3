/** Which way text runs in the report, for Hebrew, Arabic and other scripts that are written from the right. */
import { sentencesOf } from '../../core/words.js';

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;
/** Unicode's form of `<bdi dir="rtl">`. Unlike a tag, it can begin inside a link or bold text and end outside. */
const ISOLATE = { start: '\u2067', end: '\u2069' };
/** Text up to a quotation mark, or to a colon and a space. Hebrew also writes " inside an abbreviation. */
const CLAUSE = /(?:[^"“”„«»:]|(?<=\p{L})"(?=\p{L})|:(?!\s))+/gu;

/**
 * The direction of most of the text's words, not counting names. `dir="auto"` would go by the first letter, which may
 * belong to a foreign name.
 */
export function directionOf(text: string): 'ltr' | 'rtl' {
  if (!RIGHT_TO_LEFT.test(text)) return 'ltr';
  const words = wordsWithoutNames(text);
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length ? 'rtl' : 'ltr';
}

/**
 * Marks each right-to-left sentence or quotation inside left-to-right text. Without the marks, a browser puts a Latin
 * name that begins such a sentence on its left, where the sentence ends. `pieces` are the parts of one text, in order.
 */
export function isolateRightToLeft(pieces: string[]): string[] {
  const text = pieces.join('');
  if (!RIGHT_TO_LEFT.test(text)) return pieces;
  const clauses = rightToLeftClauses(text);
  const starts = new Set(clauses.map(({ start }) => start));
  const ends = new Set(clauses.map(({ end }) => end));
  let at = 0;
  return pieces.map((piece) => {
    let marked = '';
    for (const character of piece) {
      if (starts.has(at)) marked += ISOLATE.start;
      marked += character;
      at += character.length;
      if (ends.has(at)) marked += ISOLATE.end;
    }
    return marked;
  });
}

function rightToLeftClauses(text: string): { start: number; end: number }[] {
  return sentencesOf(text).flatMap((sentence) =>
    Array.from(sentence.text.matchAll(CLAUSE)).flatMap(({ 0: clause, index }) => {
      const start = sentence.start + index + clause.length - clause.trimStart().length;
      return isRightToLeftClause(clause) ? { start, end: start + clause.trim().length } : [];
    }),
  );
}

/** The words at both ends count too, because an English sentence can be made up mostly of one long Hebrew name. */
function isRightToLeftClause(clause: string): boolean {
  const words = wordsWithoutNames(clause);
  return (
    directionOf(clause) === 'rtl' && [words[0], words.at(-1)].every((word) => RIGHT_TO_LEFT.test(word ?? ''))
  );
}

/** A word with a capital letter counts as a name. Web addresses are left out too. */
function wordsWithoutNames(text: string): string[] {
  const words = text.replace(/https?:\S+/g, '').match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return words.filter((word) => RIGHT_TO_LEFT.test(word) || !/\p{Lu}/u.test(word));
}
