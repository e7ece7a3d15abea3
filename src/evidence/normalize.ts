import { decodeHTMLStrict } from 'entities/decode';

/** Text in the form in which quotes are compared. */
export interface Normalized {
  text: string;
  /** For each UTF-16 unit of `text`, where its character starts and ends in the original. */
  starts: number[];
  ends: number[];
}

/** An entity, or a character with the marks that may compose with it. */
const CHARACTER = /&#?\w{1,32};|[^][\p{M}\u1160-\u11ff]{0,30}/gu;
const INVISIBLE = /\u00ad|\u200b|\u2060|\ufe0f|\ufeff/g;

/** Scripts without spaces between words, where a line may break anywhere. */
export const UNSPACED = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\uff01-\uff60]/u;

/**
 * Removes the differences that copying makes: white space, entities, composed accents, ligatures, and the shapes of
 * quotation marks and ellipses. Letter case, digits and signs stay, because they carry meaning. `dropsSpaceAtSigns` is
 * for text whose markup was removed, which can leave or lose a space beside a sign.
 */
export function normalize(original: string, dropsSpaceAtSigns = false): Normalized {
  const parts: string[] = [];
  const starts: number[] = [];
  const ends: number[] = [];
  let afterSpace = false;
  for (const { 0: character, index } of original.matchAll(CHARACTER)) {
    let part = character.length === 1 && character < '\x80' ? character : normalizeCharacter(character);
    if (part === '') continue;
    if (part.trim() === '') {
      afterSpace = parts.length > 0;
      continue;
    }
    if (afterSpace && needsSpace(parts.at(-1) ?? '', part, dropsSpaceAtSigns)) part = ` ${part}`;
    afterSpace = false;
    parts.push(part);
    for (let unit = 0; unit < part.length; unit++) {
      starts.push(index);
      ends.push(index + character.length);
    }
  }
  return { text: parts.join(''), starts, ends };
}

function needsSpace(before: string, after: string, dropsSpaceAtSigns: boolean): boolean {
  if (UNSPACED.test(before) || UNSPACED.test(after)) return false;
  // "1, 200" is not 1,200.
  return !dropsSpaceAtSigns || /[\p{L}\p{N}\p{M}] [\p{L}\p{N}]|[.,] \p{N}/u.test(`${before} ${after}`);
}

function normalizeCharacter(character: string): string {
  return decodeHTMLStrict(character)
    .replace(INVISIBLE, '')
    .replace(/[…\ufb00-\ufb06]/g, (joined) => joined.normalize('NFKC'))
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .normalize();
}
