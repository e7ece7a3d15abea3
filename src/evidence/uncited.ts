/** The statements that a check cannot see, because they cite nothing. */
import { sentencesOf } from '../core/words.js';
import type { CitedText } from '../core/job/claims.js';
import { statedNumbers } from './numbers/rule.js';

const CODE_BLOCK = /^ {0,3}(```|~~~)[^]*?(?:^ {0,3}\1|(?![^]))/gm;

/** The sentences, list items and table rows that hold a number outside every claim. */
export function uncitedIn(passages: CitedText[]): string[] {
  return passages.flatMap((passage) => {
    const outside = outsideClaims(passage);
    return sentencesOf(passage.text)
      .filter(({ text, start }) => statedNumbers(outside.slice(start, start + text.length)).length > 0)
      .map(({ text }) => text.trim().replace(/^[-*+] +/, ''));
  });
}

/** The text with blanks in place of its claims and its code. */
function outsideClaims({ text, claims }: CitedText): string {
  let outside = '';
  for (const claim of claims)
    outside += text.slice(outside.length, claim.end - claim.text.length) + ' '.repeat(claim.text.length);
  return (outside + text.slice(outside.length)).replace(CODE_BLOCK, (code) => ' '.repeat(code.length));
}
