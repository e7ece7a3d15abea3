/** The links that results may hold. */
import type { Evidence } from '../core/job/claims.js';

/** The address in a safe form, if it is http or https. No other address becomes a link. */
export function webUrl(url: string | null | undefined): string | undefined {
  if (!url || !/^https?:\/\//i.test(url) || !URL.canParse(url)) return undefined;
  return new URL(url).href.replaceAll('\\', '%5C').replaceAll('|', '%7C');
}

/** The source's address, at the cited page if it is a PDF. */
export function pageUrl({ url, page }: Pick<Evidence, 'url' | 'page'>): string | undefined {
  const address = webUrl(url);
  return address && page !== undefined ? `${address.replace(/#.*/, '')}#page=${page}` : address;
}

/** The source's address, with a text fragment that makes a browser scroll to the quote. */
export function passageUrl(evidence: Evidence): string | undefined {
  const address = pageUrl(evidence);
  const words = openingWords(evidence.quote);
  if (!address || !words || evidence.page !== undefined || address.includes(':~:')) return address;
  const fragment = encodeURIComponent(words.toWellFormed()).replaceAll('-', '%2D');
  return `${address}${address.includes('#') ? '' : '#'}:~:text=${fragment}`;
}

/**
 * The words for a text fragment. A browser matches only whole words within one paragraph, and the page has none of the
 * Markdown that a fetch adds.
 */
function openingWords(quote: string): string {
  const plain = quote
    .slice(0, 600)
    .replace(/[^\s。、.]{0,30}(\.{3}|…)$/, '')
    .split(/\.{3}|…|\]\([^)]*\)|[\r\n*_#|[\]`·]/)
    .map((part) => part.trim());
  const part = plain.find(({ length }) => length >= 20) ?? plain.find(Boolean) ?? '';
  return part.split(/\s+/).slice(0, 10).join(' ');
}
