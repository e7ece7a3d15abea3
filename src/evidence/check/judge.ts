/** Code has the last word: what the checker says counts only as far as the stored sources bear it out. */
import { quoteFinder } from '../find-quote.js';
import type { Judgement } from '../verdicts.js';
import type { Page, Unread } from './pages.js';
import type { CheckOutput } from './prompts.js';

export interface Case {
  /** What the checker said of the claim. */
  said: CheckOutput['verdicts'];
  /** The claim's sources. */
  pages: Page[];
  unread: Unread[];
  /** Whether the checker was given all that is stored of a page. */
  isWhole: (page: Page) => boolean;
}

const finders = new WeakMap<object, ReturnType<typeof quoteFinder>>();

export function unchecked(note: string): Judgement {
  return { verdict: 'unchecked', note };
}

export function judge({ said, pages, unread, isWhole }: Case): Judgement {
  const [verdict, ...others] = new Set(said.map((entry) => entry.verdict.toLowerCase()));
  if (others.length > 0) return unchecked('The checker gave verdicts that disagree.');
  if (verdict === 'supported' || verdict === 'contradicted') {
    const passage = said.flatMap(({ quote }) => pages.flatMap((page) => passageIn(page, quote) ?? []))[0];
    return passage === undefined
      ? unchecked("The checker's passage is not in the source.")
      : { verdict, passage };
  }
  if (unread[0])
    return unchecked(`The sources that were read do not say it, and another ${unread[0].problem}.`);
  const isCut = pages.some((page) => page.mayBeCut || !isWhole(page));
  return isCut
    ? unchecked('The source was cut, and the part that was read does not say it.')
    : { verdict: 'unsupported' };
}

function passageIn(page: Page, quote: string): string | undefined {
  const find = finders.get(page) ?? quoteFinder(page.text);
  finders.set(page, find);
  return find(quote)?.passage;
}
