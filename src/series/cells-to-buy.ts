/** What a batch keeps and buys of each column. */
import type { ColumnBuying } from '../core/job/buying.js';
import { columnsOf } from '../core/job/columns.js';
import { redefinedSince } from '../core/job/corrections.js';
import { hasAnswer } from '../core/job/research-rules.js';
import type { BatchTerms, ManifestEntry, ManifestJob } from '../core/log/batch.js';
import type { RunState } from '../core/log/run-state.js';
import { termsOfJob } from '../queries/job-terms.js';
import { mapInOrder } from '../queries/reader.js';
import type { Store } from '../store/store.js';
import { columnsToFill } from '../tasks/cells/task.js';
import { earlierRun } from '../tasks/compare/last-known.js';
import { extend, repair } from '../tasks/repair/task.js';

type Fate = Exclude<keyof ColumnBuying, 'name' | 'correctionsSetAside'>;
type Scope = Pick<BatchTerms, 'repair'>;
type CorrectedEntry = ManifestEntry & Pick<ManifestJob, 'corrections'>;

export async function cellsToBuy(
  store: Store,
  entries: CorrectedEntry[],
  scope: Scope = {},
): Promise<ColumnBuying[]> {
  const rows = await mapInOrder(
    entries.filter(({ job }) => job.columns),
    async (entry) => fatesOf(entry, await earlierRun(entry.run, store.readRun), scope),
  );
  const columns = new Map<string, ColumnBuying>();
  for (const [name, fate] of rows.flat()) {
    const column = columns.get(name) ?? { name, kept: 0, withRow: 0, fromAnswer: 0, repaired: 0 };
    column[fate] += 1;
    columns.set(name, column);
  }
  for (const { job, corrections } of entries) {
    if (!corrections) continue;
    for (const { name } of redefinedSince(corrections, columnsOf(job.columns))) {
      const column = columns.get(name);
      if (column) column.correctionsSetAside = (column.correctionsSetAside ?? 0) + 1;
    }
  }
  return [...columns.values()];
}

function fatesOf(entry: CorrectedEntry, run: RunState | undefined, scope: Scope): [name: string, Fate][] {
  const names = columnsOf(entry.job.columns).map(({ name }) => name);
  if (run?.result?.outcome.status === 'refused') return [];
  if (!run || !hasAnswer(run)) return names.map((name) => [name, 'withRow']);
  const terms = termsOfJob({ economy: false, ...scope }, entry);
  const unfilled = [
    ...columnsToFill(run, terms),
    ...extend.cellsLeft(run, terms).map(({ column }) => column),
  ];
  const inDoubt = terms.repair ? repair.cellsLeft(run, terms).map(({ column }) => column) : [];
  return names.map((name) => {
    if (inDoubt.some((column) => column.name === name)) return [name, 'repaired'];
    return [name, unfilled.some((column) => column.name === name) ? 'fromAnswer' : 'kept'];
  });
}
