/** A found list: each item with its evidence, then the unsure ones and the rejected ones, each with the reason. */
import { type Candidate, describeSearch, type Item, type SetAside } from '../../core/job/list.js';
import type { RunResult } from '../../core/job/result.js';
import { distinct } from '../../core/mapping.js';
import { webUrl } from '../links.js';
import { groundsView } from './cells.js';
import { VERDICT_TONES } from './format.js';

export function listView(result: RunResult | null | undefined): object | undefined {
  const { items, unsure = [], rejected = [], stopped = null, unseen = 0 } = result ?? {};
  if (!items) return undefined;
  const setAside = (candidate: SetAside): object => ({ ...rowView(candidate), reason: candidate.reason });
  const parts = [
    {
      title: 'Found',
      rows: items.map((item) => ({
        ...rowView(item),
        verdict: item.verdict,
        tone: item.verdict && VERDICT_TONES[item.verdict],
      })),
    },
    { title: 'Unsure', rows: unsure.map(setAside) },
    { title: 'Rejected', rows: rejected.map(setAside) },
  ];
  return {
    summary: describeSearch({ items, stopped, unseen }),
    parts: parts.filter(({ rows }) => rows.length > 0),
  };
}

function rowView({ name, url, evidence, verdict = null, passage }: Candidate & Partial<Item>): object {
  const quotes = distinct(evidence, (each) => `${each.url ?? ''} ${each.quote}`);
  return {
    name,
    href: webUrl(url ?? ''),
    grounds: groundsView({ evidence: quotes, verdict, passage }),
  };
}
