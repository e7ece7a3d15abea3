import { getClient } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import { SEARCH_ATTRIBUTES, type SearchAttribute } from '../core/search-attributes.js';

const RECHECK_MS = 600_000;

/** A query finds out without the operator's rights that listing search attributes takes. */
export function knowsAttributes(client: Client, names: SearchAttribute[]): Promise<boolean> {
  const terms = names.map((name) => `${name} = ${SEARCH_ATTRIBUTES[name] === 'Keyword' ? "'none'" : -1}`);
  return client.workflow.count(terms.join(' AND ')).then(
    () => true,
    () => false,
  );
}

export type SearchableCheck = (...names: SearchAttribute[]) => Promise<boolean>;

/** Whether the server knows these search attributes. Setting one that it does not know would block the workflow. */
export function searchableCheck(): SearchableCheck {
  const answers = new LRUCache<string, boolean, SearchAttribute[]>({
    max: 10,
    ttl: RECHECK_MS,
    fetchMethod: (_key, _stale, { context: names }): Promise<boolean> => knowsAttributes(getClient(), names),
  });
  return (...names) => answers.forceFetch(names.join(), { context: names });
}
