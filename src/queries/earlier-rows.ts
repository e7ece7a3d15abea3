import type { Cell } from '../core/job/columns.js';
import { hasAnswer } from '../core/job/research-rules.js';
import { viewOfEntry } from './job-terms.js';
import type { Store } from '../store/store.js';
import { cellsOf } from '../tasks/cells/result.js';
import { earlierRun } from '../tasks/compare/last-known.js';
import type { JobView } from './batch-jobs.js';

/** Each earlier answer means reading a whole run, so only a few are given here. `history` gives all. */
const MOST_ANSWERS = 3;

/** The row's cells in its earlier answers, newest first. */
export async function earlierRowsOf(
  store: Store,
  { entry, run, last }: JobView,
): Promise<Map<string, Cell>[]> {
  const { columns } = viewOfEntry(entry);
  const rows: Map<string, Cell>[] = [];
  let later = last ?? run;
  while (later && rows.length < MOST_ANSWERS) {
    const [first] = later.executions;
    later = await earlierRun(first?.previous ?? first?.baseline, store.readRun);
    if (!later || !hasAnswer(later)) break;
    rows.push(new Map(Object.entries(cellsOf(later, { columns }) ?? {})));
  }
  return rows;
}
