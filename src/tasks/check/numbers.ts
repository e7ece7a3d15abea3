/** Where each number of an approved claim comes from: a page that it cites, or a sum that the checker has shown. */
import { type Figure, numbersIn } from '../../evidence/numbers/read.js';
import { numberFinder, statedNumbers } from '../../evidence/numbers/rule.js';
import type { Page } from './pages.js';
import type { Derivation } from './prompts.js';

interface Grounds {
  pages: Page[];
  /** What the checker quoted. */
  passage: string;
  derivations: Derivation[];
}

const finders = new WeakMap<Page, (figure: Figure) => boolean>();

/** `missing` are the claim's numbers that nothing accounts for, and `derived` the derivations that others need. */
export function accountForNumbers(
  claim: string,
  grounds: Grounds,
): { missing: string[]; derived: Derivation[] } {
  const sound = grounds.derivations.filter(
    ({ from }) => from.length > 0 && from.every((named) => isInSource(named, grounds)),
  );
  const missing = new Set<string>();
  const derived = new Set<Derivation>();
  for (const figure of statedNumbers(claim)) {
    if (isOnPages(figure, grounds.pages)) continue;
    const derivation = sound.find(({ number }) => numberFinder(number)(figure));
    if (derivation) derived.add(derivation);
    else missing.add(figure.text);
  }
  return { missing: [...missing], derived: [...derived] };
}

/** Code cannot read "zwölf" or "a decade" as a number, so such words must be in the quoted passage. */
function isInSource(named: string, { pages, passage }: Grounds): boolean {
  const figures = numbersIn(named);
  if (figures.length > 0) return figures.every((figure) => isOnPages(figure, pages));
  return /\p{L}{2}/u.test(named) && passage.toLowerCase().includes(named.trim().toLowerCase());
}

function isOnPages(figure: Figure, pages: Page[]): boolean {
  return pages.some((page) => {
    const find = finders.get(page) ?? numberFinder(`${page.title}\n${page.text}`);
    finders.set(page, find);
    return find(figure);
  });
}
