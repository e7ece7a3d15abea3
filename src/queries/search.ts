/** Finds old answers by their words. */
import { questionOf } from '../core/job/question.js';
import type { Overview } from '../core/job/result.js';
import { citedTextsOf } from '../evidence/claims.js';
import type { Store } from '../store/store.js';
import { mapInOrder } from './reader.js';

/** The runs and batches that have each word in their title, prompt or answer, ignoring case and accents. */
export async function withWords(store: Store, overviews: Overview[], search: string): Promise<Overview[]> {
  const words = plain(search).split(/\s+/);
  const found = await mapInOrder(overviews, async (overview) => {
    const text = plain([overview.title, ...(await textsOf(store, overview))].join('\n'));
    return words.every((word) => text.includes(word)) ? [overview] : [];
  });
  return found.flat();
}

async function textsOf(store: Store, { id, kind, status }: Overview): Promise<string[]> {
  if (kind === 'batch') return [];
  const run = await store.readRunIfIntact(id);
  if (!run?.header) return [];
  const passages = citedTextsOf(run, status === 'completed' ? 'completed' : 'aborted');
  return [questionOf(run.job), ...passages.map(({ text }) => text)];
}

function plain(text: string): string {
  return text
    .normalize('NFKD')
    .replace(/\p{Diacritic}/gu, '')
    .toLowerCase();
}
