import { getClient } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { SEARCH_ATTRIBUTES } from '../core/search-attributes.js';

const RECHECK_MS = 600_000;

const QUERY = Object.entries(SEARCH_ATTRIBUTES)
  .map(([name, type]) => `${name} = ${type === 'Keyword' ? "'none'" : -1}`)
  .join(' AND ');

/**
 * Whether the server knows our search attributes. Setting one that it does not know would block the workflow.
 * A query finds out without the operator's rights that listing them takes.
 */
export function searchableCheck(): () => Promise<boolean> {
  const ask = (): Promise<boolean> =>
    getClient()
      .workflow.count(QUERY)
      .then(
        () => true,
        () => false,
      );
  const answer = new LRUCache<'', boolean>({ max: 1, ttl: RECHECK_MS, fetchMethod: ask });
  return () => answer.forceFetch('');
}
