/** Whether a cell's value follows from its claims. Code confirms a plain copy, and the checker judges the rest. */
import { cellText, type CellValue, type ColumnType } from '../../core/job/columns.js';
import { excerpt } from '../../core/text.js';
import type { ClaimInContext } from '../../evidence/claims.js';
import { normalize, UNSPACED } from '../../evidence/normalize.js';
import { numbersIn, statesNumber } from '../../evidence/numbers/read.js';
import type { Filling } from './filling.js';

const LONGEST_CONTEXT = 800;

/** Words of denial. A claim with one of them may deny the value that it mentions. */
const DENIAL =
  /n't\b|\b(?:no|not|non|never|neither|nor|without|former|formerly|ex|nicht|kein\p{L}*|pas|sin|sans)\b|[不没未非]|ない|ません/u;

/** The claim "column: value" for each cell whose value is no plain copy, by the cell's position. */
export function valueClaimsOf(
  { columns, cells }: Filling,
  claims: ClaimInContext[],
): Map<number, ClaimInContext> {
  const found = new Map<number, ClaimInContext>();
  for (const [position, { name, type, description }] of columns.entries()) {
    const { value = null, claims: numbers = [] } = cells[position] ?? {};
    const own = numbers.flatMap((number) => claims[number] ?? []);
    if (own.length === 0 || own.some(({ text }) => isPlainCopy(type, value, text))) continue;
    const shown = cellText({ value });
    const sentences = excerpt([...new Set(own.map(({ context }) => context))].join(' '), LONGEST_CONTEXT);
    found.set(position, {
      text: `${name}: ${shown}`,
      context: `${sentences} So, for "${description || name}", the value is: ${shown}`,
      evidence: own.flatMap(({ evidence }) => evidence),
    });
  }
  return found;
}

export function isPlainCopy(type: ColumnType, value: CellValue, claim: string): boolean {
  // A value such as "Not listed" may itself hold a word of denial.
  const rest = typeof value === 'string' ? plain(claim).replace(plain(value), ' ') : plain(claim);
  if (DENIAL.test(rest)) return false;
  if (typeof value === 'number') return statesNumber(claim, value);
  if (typeof value !== 'string') return false;
  if (type === 'date') return spellingsOf(value).some((day) => hasPhrase(claim, day));
  const rivals = Array.isArray(type) ? type.filter((choice) => !hasPhrase(value, choice)) : [];
  return (
    hasPhrase(claim, value) &&
    hasNumbersOf(claim, value) &&
    !rivals.some((choice) => hasPhrase(claim, choice))
  );
}

/** Whether the text has the phrase as whole words, ignoring case and spacing. */
function hasPhrase(text: string, phrase: string): boolean {
  const [whole, part] = [plain(text), plain(phrase)];
  const isInWord = (character = ''): boolean => /[\p{L}\p{N}]/u.test(character) && !UNSPACED.test(character);
  for (let at = whole.indexOf(part); at >= 0 && part !== ''; at = whole.indexOf(part, at + 1))
    if (!isInWord(whole[at - 1]) && !isInWord(whole[at + part.length])) return true;
  return false;
}

/** Whether the claim has each number of the value. The text "$12" is in "$12 million", but the number is not. */
function hasNumbersOf(claim: string, value: string): boolean {
  const signed = (text: string): number[] =>
    numbersIn(text).map(({ values: [first = NaN], isNegative }) => (isNegative ? -first : first));
  const stated = signed(claim);
  return signed(value).every((number) => stated.includes(number));
}

/** The unambiguous ways to write a day, in several languages. */
function spellingsOf(iso: string): string[] {
  const locales = ['en-GB', 'en-US', 'de', 'fr', 'es', 'it', 'pt', 'nl', 'ja'];
  const date = new Date(iso);
  const spell = (locale: string, month: 'long' | 'short'): string =>
    date.toLocaleDateString(locale, { day: 'numeric', month, year: 'numeric', timeZone: 'UTC' });
  return [iso, ...locales.flatMap((locale) => [spell(locale, 'long'), spell(locale, 'short')])];
}

function plain(text: string): string {
  return normalize(text.replaceAll('*', '')).text.toLowerCase();
}
