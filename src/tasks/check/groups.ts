/**
 * Groups the claims for the checker's requests. Claims that share a source go together, so that a page is sent once.
 */
import { groupBy } from '../../core/mapping.js';

export interface Group {
  /** Positions in the result's claims. */
  claims: number[];
  urls: string[];
}

/** The limits of one request. With more, the model makes more mistakes, which is worse than sending a page twice. */
const MOST = { claims: 40, sources: 12 };

/** `sourcesByClaim` has the readable sources of each claim that needs a verdict. */
export function groupsOf(sourcesByClaim: Map<number, string[]>): Group[] {
  const citations = [...sourcesByClaim].flatMap(([claim, urls]) => urls.map((url) => ({ claim, url })));
  const citationsByUrl = groupBy(citations, ({ url }) => url);
  const left = new Map(sourcesByClaim);
  const groups: Group[] = [];
  for (const first of left.keys()) {
    const [claims, urls] = [[] as number[], new Set<string>()];
    // A set is iterated as it grows, so this reaches every claim that is linked to the first by sources.
    const linked = new Set([first]);
    for (const claim of linked) {
      const cited = left.get(claim);
      const fits = claims.length < MOST.claims && new Set([...urls, ...(cited ?? [])]).size <= MOST.sources;
      if (!cited || (!fits && claims.length > 0)) continue;
      left.delete(claim);
      claims.push(claim);
      for (const url of cited.filter((each) => !urls.has(each))) {
        urls.add(url);
        for (const other of citationsByUrl.get(url) ?? []) linked.add(other.claim);
      }
    }
    groups.push({ claims: claims.sort((a, b) => a - b), urls: [...urls] });
  }
  return groups;
}
