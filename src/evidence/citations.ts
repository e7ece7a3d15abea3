/** Traces a citation to its source. A document's citation has no URL, only a position and a title. */
import type { BetaTextCitation } from '@anthropic-ai/sdk/resources/beta';
import { decodeHTMLStrict } from 'entities/decode';
import type { Evidence } from '../core/job/claims.js';
import { isBlank } from '../core/text.js';
import type { Document, Documents } from './documents.js';
import { exactQuoteFinder, type QuoteFinder } from './find-quote.js';

type DocumentCitation = Extract<BetaTextCitation, { document_index: number }>;

const UNKNOWN_SOURCE = 'Unknown source';

const finders = new WeakMap<Document, QuoteFinder>();

export function evidenceOf(citation: BetaTextCitation, documents: Documents): Evidence {
  const quote = citation.cited_text.trim();
  if (citation.type === 'web_search_result_location')
    return { url: citation.url, title: citation.title || citation.url, quote: decodeHTMLStrict(quote) };
  if (citation.type === 'search_result_location')
    return { url: citation.source, title: citation.title || citation.source, quote };
  const { url = null, title = UNKNOWN_SOURCE } = documentOf(citation, documents) ?? {};
  return {
    url,
    title,
    quote,
    ...(citation.type === 'page_location' && { page: citation.start_page_number }),
  };
}

function documentOf(citation: DocumentCitation, { indexed, views }: Documents): Document | undefined {
  const view = views.get(citation);
  const seen = indexed.slice(0, view?.documentCount);
  const named = seen.filter(({ givenTitle }) => givenTitle === (citation.document_title ?? ''));
  const pointedAt = named.find((document) => document === seen[citation.document_index]);

  if (citation.type !== 'page_location') {
    const holdsQuote = (document: Document): boolean => holds(document, citation.cited_text);
    if (pointedAt && holdsQuote(pointedAt)) return pointedAt;
    const holders = (named.length > 0 ? named : seen).filter(holdsQuote);
    if (holders.length > 0) return onlyOne(holders);
  }
  // The quote cannot be looked up in these documents, so their title or position must identify one for certain.
  const unreadable = named.filter(
    ({ text, pdfBase64 }) => text === undefined && (citation.type === 'page_location' || !pdfBase64),
  );
  return onlyOne(unreadable) ?? unreadable.find((document) => view?.isIndexCertain && document === pointedAt);
}

function holds(document: Document, quote: string): boolean {
  if (document.text === undefined || isBlank(quote)) return false;
  // The API copies a quote exactly, so the page seldom has to be normalized.
  if (document.text.includes(quote.trim())) return true;
  const find = finders.get(document) ?? exactQuoteFinder(document.text);
  finders.set(document, find);
  return find(quote) !== undefined;
}

function onlyOne(documents: Document[]): Document | undefined {
  return new Set(documents.map(({ url }) => url)).size === 1 ? documents[0] : undefined;
}
