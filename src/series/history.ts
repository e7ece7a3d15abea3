/** One row through its series. */
import { isUnreadable, LonghaulError } from '../core/errors.js';
import type { Cell } from '../core/job/columns.js';
import { answeredAt } from '../core/job/research-rules.js';
import type { ManifestJob, RunReference } from '../core/log/batch.js';
import type { RunState } from '../core/log/run-state.js';
import { excerpt } from '../core/text.js';
import { viewOfEntry } from '../jobs/terms.js';
import { mapInOrder, problemWith } from '../queries/reader.js';
import { batchesOf, seriesOf } from '../store/series.js';
import type { BatchLog, Log, Store } from '../store/store.js';
import { answerOf } from '../tasks/cells/material.js';
import { cellsOf } from '../tasks/cells/result.js';
import type { RowView } from '../tasks/task.js';
import { matchRows, type Row, rowsOf } from './matching.js';

export interface HistoryEntry {
  /** The batch that paid for the research. */
  batch: string;
  /** The run that has the answer. */
  id: string;
  /** When the research ended, as an ISO time. */
  asOf: string;
  /** The row as it stood then. */
  cells: Record<string, Cell>;
  /** For a row without columns. */
  answer?: string;
}

type Warn = (message: string) => void;

/** Newest first, with one entry for each time that the row was researched. */
export async function historyOf(
  store: Store,
  log: BatchLog,
  key: string,
  warn: Warn,
): Promise<HistoryEntry[]> {
  const passOver = (error: unknown, unreadable?: Log): undefined => {
    if (!isUnreadable(error)) throw error;
    warn(`The history may have a gap. ${unreadable ? problemWith(unreadable, error) : error.message}`);
  };
  const row = await rowWithKey(store, log, key);
  const runs = new Map<string, { run: RunReference; view?: RowView }>();
  for await (const batch of wholeSeries(store, log, passOver)) {
    const entry = await sameRowIn(store, batch, row).catch((error: unknown) => passOver(error, batch));
    if (!entry) continue;
    // A run is seen through the columns of the newest batch that has it. One whose batch was pruned has its own.
    if (!runs.get(entry.run.id)?.view) runs.set(entry.run.id, { run: entry.run, view: viewOfEntry(entry) });
    if (entry.previous && !runs.has(entry.previous.id)) runs.set(entry.previous.id, { run: entry.previous });
  }
  const entries = await mapInOrder(runs.values(), async ({ run, view }) => {
    const runLog = store.run(run.id);
    try {
      const { state } = await runLog.sync();
      return state.header?.fingerprint === run.fingerprint
        ? await entriesOf(store, state, run.batch, view)
        : [];
    } catch (error) {
      passOver(error, runLog);
      return [];
    }
  });
  return entries.flat().sort((a, b) => b.asOf.localeCompare(a.asOf));
}

/** A batch that the library began under an id of its own, and with no file, is in no series but its own. */
async function* wholeSeries(
  store: Store,
  log: BatchLog,
  passOver: (error: unknown, log?: BatchLog) => void,
): AsyncGenerator<BatchLog> {
  yield* batchesOf(store, seriesOf(log.state), passOver);
  yield log;
}

async function rowWithKey(store: Store, log: BatchLog, key: string): Promise<Row<ManifestJob>> {
  const rows = await rowsOf(store, log);
  const row =
    rows.find(({ entry }) => entry.key === key) ??
    rows.find(({ entry }) => entry.key.toLowerCase() === key.trim().toLowerCase());
  if (row) return row;
  const examples = rows.slice(0, 3).map(({ entry }) => `"${excerpt(entry.key, 40)}"`);
  throw new LonghaulError(
    `${log.state.id} has no row "${excerpt(key, 80)}". Its keys begin with ${examples.join(', ')}.`,
  );
}

async function sameRowIn(
  store: Store,
  log: BatchLog,
  row: Row<ManifestJob>,
): Promise<ManifestJob | undefined> {
  const { index, key } = row.entry;
  // A row seldom moves, and a manifest can have a hundred pages.
  const [inPlace] = index < log.state.plan.jobs ? await rowsOf(store, log, index, index + 1) : [];
  if (inPlace?.research === row.research && inPlace.entry.key === key) return inPlace.entry;
  return matchRows([row], await rowsOf(store, log)).pairs.get(0)?.entry;
}

/** The answer, and then each later piece of research for some of its cells. */
async function entriesOf(
  store: Store,
  run: RunState,
  batch: string,
  view: RowView = {},
): Promise<HistoryEntry[]> {
  const { id } = run;
  const asOf = answeredAt(run);
  if (asOf === undefined) return [];
  const [now, unrepaired] = [cellsOf(run, view), cellsOf(run, { ...view, beforeRepair: true })];
  if (!now || !unrepaired) return [{ batch, id, asOf, cells: {}, answer: answerOf(run) }];

  const payers = new Map<string | undefined, string | undefined>();
  for (const side of run.sideRuns.all.filter(({ task }) => task === 'extend' || task === 'repair'))
    payers.set(answeredAt((await store.run(side.id).sync()).state), side.paidBy);
  const states = [...Object.entries(unrepaired), ...Object.entries(now)];
  const times = new Set([asOf, ...states.map(([, cell]) => cell.asOf)]);
  return [...times].map((time) => ({
    batch: payers.get(time) ?? batch,
    id,
    asOf: time,
    cells: Object.fromEntries(states.filter(([, cell]) => cell.asOf <= time)),
  }));
}
