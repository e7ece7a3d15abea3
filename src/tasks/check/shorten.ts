/** Cuts a long page down to the parts that bear on some claims. */
import { tally } from '../../core/mapping.js';
import type { ClaimInContext } from '../../evidence/claims.js';
import { quoteFinder } from '../../evidence/find-quote.js';
import type { Page } from './pages.js';

/** What one request may hold of one page and of all, in characters. The total stays under long-context prices. */
const ROOM = { page: 60_000, request: 240_000 };
const PART_CHARACTERS = 1000;
const GAP = '\n[…]\n';

/** Words, figures, and pairs of characters in scripts that have no spaces. */
const TERM =
  /(?=([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{2}))|\p{N}+(?:[.,]\p{N}+)*|[^\P{L}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{3,}/gu;

/** At most about `room` characters of the page. What the claims quote comes first, with the text around it. */
export function shorten(page: string, claims: ClaimInContext[], room: number): string {
  if (page.length <= room) return page;
  const parts = partsOf(page);
  const terms = parts.map(({ text }) => termsOf(text));
  const partsWith = tally(terms.flatMap((set) => [...set]));

  const find = quoteFinder(page);
  const rankings = claims.map(({ context, evidence }) => {
    const wanted = [...termsOf(context)];
    const quoted = evidence.flatMap(({ quote }) => find(quote) ?? []);
    const scores = parts.map(({ start, text }, index) => {
      const distance = Math.min(
        ...quoted.map((match) => Math.max(match.start - start - text.length, start - match.end, 0)),
      );
      // A term that is everywhere on the page says little.
      const shared = wanted.reduce(
        (sum, term) => sum + (terms[index]?.has(term) ? 1 / (partsWith.get(term) ?? 1) : 0),
        0,
      );
      return shared + (distance === 0 ? 2000 : distance < PART_CHARACTERS / 2 ? 1000 : 0);
    });
    return [...scores.keys()].sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0));
  });

  // Each claim gets its best part before any gets its second.
  const kept = new Set<number>();
  const most = Math.max(1, Math.floor(room / (PART_CHARACTERS + GAP.length)));
  for (let rank = 0; rank < parts.length && kept.size < most; rank += 1)
    for (const ranking of rankings) if (kept.size < most) kept.add(ranking[rank] ?? 0);
  return parts
    .map(({ text }, index) => (kept.has(index) ? text : index === 0 || kept.has(index - 1) ? GAP : ''))
    .join('');
}

/** Cuts a page into parts, at white space where possible and never inside a character. */
function partsOf(page: string): { start: number; text: string }[] {
  const pattern = new RegExp(
    `[^]{${PART_CHARACTERS / 2},${PART_CHARACTERS - 1}}\\s|[^]{1,${PART_CHARACTERS}}`,
    'gu',
  );
  return Array.from(page.matchAll(pattern), (match) => ({ start: match.index, text: match[0] }));
}

function termsOf(text: string): Set<string> {
  return new Set(Array.from(text.toLowerCase().matchAll(TERM), ([term, pair]) => pair ?? term));
}

/** How many characters each page may have in a request. What short pages do not use goes to the long ones. */
export function roomForEach(pages: Page[]): number {
  let left = ROOM.request;
  for (const [index, length] of pages
    .map(({ text }) => text.length)
    .sort((a, b) => a - b)
    .entries()) {
    const share = Math.floor(left / (pages.length - index));
    if (length > share) return Math.min(share, ROOM.page);
    left -= length;
  }
  return ROOM.page;
}
