/** Verifies the checker's verdicts. One counts only if the stored sources have its quote and its numbers. */
import type { Evidence } from '../../core/job/claims.js';
import { excerpt } from '../../core/text.js';
import { type QuoteFinder, quoteFinder } from '../../evidence/find-quote.js';
import type { Judgement } from '../../evidence/verdicts.js';
import { accountForNumbers } from './numbers.js';
import type { Page, Unread } from './pages.js';
import type { CheckOutput } from './prompts.js';

interface Case {
  /** The claim's text. */
  claim: string;
  /** What the checker said of the claim. */
  said: CheckOutput['verdicts'];
  /** The passages that the claim cites. */
  cited?: Evidence[];
  /** The claim's sources. */
  pages: Page[];
  unread: Unread[];
  /** Whether the checker was given all that is stored of a page. */
  isWhole: (page: Page) => boolean;
}

const LONGEST_WALL = 3000;
const WALL_WORDS =
  /javascript|cookie|captcha|subscri(be|ption)|(sign|log)[ -]?in\b|access denied|are (you )?(a )?(human|robot)/i;

const finders = new WeakMap<object, QuoteFinder>();

export function unchecked(note: string): Judgement {
  return { verdict: 'unchecked', note };
}

export function judge({ claim, said, cited = [], pages, unread, isWhole }: Case): Judgement {
  const [verdict, ...others] = new Set(said.map((entry) => entry.verdict.toLowerCase()));
  if (others.length > 0) return unchecked('The checker gave verdicts that disagree.');
  if (verdict === 'supported' || verdict === 'contradicted') {
    const passage = said.flatMap(({ quote }) => pages.flatMap((page) => passageIn(page, quote) ?? []))[0];
    if (passage === undefined) return unchecked("The checker's passage is not in the source.");
    if (verdict === 'contradicted') return { verdict, passage };
    const derivations = said.flatMap(({ derived = [] }) => derived);
    const { missing, derived } = accountForNumbers(claim, { pages, passage, derivations });
    // Either the checker or the reading of numbers has erred, so the claim is not called unsupported.
    if (missing.length > 0)
      return unchecked(`The checker approved it, but the source does not have ${missing.join(' or ')}.`);
    const note = derived
      .map(({ number, from }) => `The checker worked out ${number} from ${from.join(' and ')}.`)
      .join(' ');
    return { verdict, passage, ...(note && { note: excerpt(note, 300) }) };
  }
  if (unread[0])
    return unchecked(`The sources that were read do not say it, and another ${unread[0].problem}.`);
  const isCut = pages.some((page) => page.mayBeCut || !isWhole(page));
  if (isCut) return unchecked('The source was cut, and the part that was read does not say it.');
  const changed = pages.filter(
    (page) => !cited.some(({ url, quote }) => url === page.url && passageIn(page, quote)),
  );
  if (changed.some(isWall))
    return unchecked('The source could not be read: it asks for a login, cookies or scripts.');
  const note = 'The page that was read lacks the cited passage too, so it may have changed.';
  return { verdict: 'unsupported', ...(cited.length > 0 && changed.length > 0 && { note }) };
}

/** Whether a page is only a login, cookie or script notice. A fetch counts such a page as a success. */
function isWall({ text }: Page): boolean {
  return text.length < LONGEST_WALL && WALL_WORDS.test(text);
}

function passageIn(page: Page, quote: string): string | undefined {
  const find = finders.get(page) ?? quoteFinder(page.text);
  finders.set(page, find);
  return find(quote)?.passage;
}
