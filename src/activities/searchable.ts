import { getClient } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { SEARCH_ATTRIBUTES, type SearchAttribute } from '../core/search-attributes.js';

const RECHECK_MS = 600_000;

/**
 * Whether the server knows these search attributes. Setting one that it does not know would block the workflow.
 * A query finds out without the operator's rights that listing them takes.
 */
export function searchableCheck(names: SearchAttribute[]): () => Promise<boolean> {
  const query = names
    .map((name) => `${name} = ${SEARCH_ATTRIBUTES[name] === 'Keyword' ? "'none'" : -1}`)
    .join(' AND ');
  const ask = (): Promise<boolean> =>
    getClient()
      .workflow.count(query)
      .then(
        () => true,
        () => false,
      );
  const answer = new LRUCache<'', boolean>({ max: 1, ttl: RECHECK_MS, fetchMethod: ask });
  return () => answer.forceFetch('');
}
