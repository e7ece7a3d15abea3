/** One row through its series. */
import { isUnreadable, LonghaulError } from '../core/errors.js';
import { type Cell, type Column, columnsOf, positionsIn } from '../core/job/columns.js';
import { type Correction, correctionsFor, laidOver } from '../core/job/corrections.js';
import { answeredAt } from '../core/job/research-rules.js';
import type { ManifestJob, RunReference } from '../core/log/batch.js';
import type { RunState } from '../core/log/run-state.js';
import { excerpt } from '../core/text.js';
import { rowNameOf } from '../jobs/row-identity.js';
import { viewOfEntry } from '../queries/job-terms.js';
import { mapInOrder, problemWith } from '../queries/reader.js';
import { correctionsOf, type Edits } from '../store/corrections.js';
import { batchesOf, seriesOf } from '../store/series.js';
import type { BatchLog, Log, Store } from '../store/store.js';
import { answerTextOf } from '../tasks/cells/helpers.js';
import { cellsOf, correctedCellsOf } from '../tasks/cells/result.js';
import type { RowView } from '../tasks/task.js';
import { matchRows } from './matching.js';

export interface HistoryEntry {
  /** The batch that paid for the research, or whose sheet was corrected. */
  batch: string;
  /** The run that has the answer. */
  id: string;
  /** When the research ended or the correction was made, as an ISO time. */
  asOf: string;
  /** The row as it stood then. */
  cells: Record<string, Cell>;
  /** For a row without columns. */
  answer?: string;
  /** For a correction: the columns that a person changed. */
  corrected?: string[];
}

/** An entry before corrections are laid over it, with the columns that its cells are of. */
interface Research extends HistoryEntry {
  columns: Column[];
}

type Warn = (message: string) => void;

/** Newest first, with one entry for each time that the row was researched or corrected. */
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
  const { state: edits } = await correctionsOf(store, log.state);
  const columns = columnsOf(row.job.columns);
  return withCorrections(entries.flat().sort(newestFirst), edits, row)
    .map((entry) => withNamesOf(columns, entry))
    .sort(newestFirst);
}

function newestFirst(a: HistoryEntry, b: HistoryEntry): number {
  return b.asOf.localeCompare(a.asOf);
}

/** Adds an entry for each sheet that corrected the row, and gives every entry the corrections of its time. */
function withCorrections(research: Research[], edits: Edits, entry: ManifestJob): Research[] {
  const name = rowNameOf(entry);
  const all = edits.ofRow(name);
  const pruned = { id: entry.run.id, cells: {}, columns: columnsOf(entry.job.columns) };
  const corrections = [...new Map(all.map(({ at, batch }) => [at, batch]))].map(([at, batch]): Research => {
    const made = all.filter((edit) => edit.at === at);
    const before = research.find(({ asOf }) => asOf <= at) ?? pruned;
    const { id } = before;
    const { cells, columns } = withColumnsOf(made, before);
    const edited = made.map(({ column }) => column);
    const corrected = namesAmong(columns, edited);
    return { batch, id, asOf: at, cells, columns, corrected };
  });
  return [...research, ...corrections].map(({ columns, ...then }) => {
    const inForce = edits.inForce(name, then.asOf);
    const found = correctionsFor(columns, inForce);
    const cells = Object.entries(then.cells).map(([column, cell]) => {
      const correction = found[columns.findIndex((each) => each.name === column)];
      return [column, laidOver(cell, correction)] as const;
    });
    const withoutResearch = cells.length === 0 && correctedCellsOf({ columns, corrections: inForce });
    return { ...then, columns, cells: withoutResearch || Object.fromEntries(cells) };
  });
}

type Row = Pick<Research, 'cells' | 'columns'>;

/** Puts back the columns of these corrections that have been reworded or removed since, with the values that they had. */
function withColumnsOf(made: Correction[], { cells, columns }: Row): Row {
  const applied = correctionsFor(columns, made);
  const gone = made.filter((correction) => !applied.includes(correction));
  const others = columns.filter(({ name }) => !gone.some(({ column }) => column.name === name));
  const hasResearch = Object.keys(cells).length > 0;
  const earlier = gone.map(({ column, was, asOf }): [string, Cell] => [
    column.name,
    { value: was, evidence: [], verdict: null, asOf },
  ]);
  return {
    columns: [...others, ...gone.map(({ column }) => column)],
    cells: hasResearch ? { ...cells, ...Object.fromEntries(earlier) } : cells,
  };
}

/** A column that has been renamed is one column through the whole history, under the name that it has now. */
function withNamesOf(current: Column[], { columns, ...entry }: Research): HistoryEntry {
  const names = namesAmong(current, columns);
  if (new Set(names).size < names.length) return entry;
  const renamed = (name: string): string => names[columns.findIndex((each) => each.name === name)] ?? name;
  const cells = Object.entries(entry.cells).map(([name, cell]) => [renamed(name), cell] as const);
  return { ...entry, cells: Object.fromEntries(cells), corrected: entry.corrected?.map(renamed) };
}

/** What each of `columns` is called among `others`, or else its own name. */
function namesAmong(others: Column[], columns: Column[]): string[] {
  const positions = positionsIn(others, columns);
  return columns.map(({ name }, index) => others[positions[index] ?? -1]?.name ?? name);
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

async function rowWithKey(store: Store, log: BatchLog, key: string): Promise<ManifestJob> {
  const rows = await store.allJobsOf(log);
  const row =
    rows.find((entry) => entry.key === key) ??
    rows.find((entry) => entry.key.toLowerCase() === key.trim().toLowerCase());
  if (row) return row;
  const examples = rows.slice(0, 3).map((entry) => `"${excerpt(entry.key, 40)}"`);
  throw new LonghaulError(
    `${log.state.id} has no row "${excerpt(key, 80)}". Its keys begin with ${examples.join(', ')}.`,
  );
}

async function sameRowIn(store: Store, log: BatchLog, row: ManifestJob): Promise<ManifestJob | undefined> {
  const { index, key } = row;
  // A row seldom moves, and a manifest can have a hundred pages.
  const [inPlace] = index < log.state.plan.jobs ? await store.allJobsOf(log, index, index + 1) : [];
  if (inPlace?.key === key && inPlace.research === row.research) return inPlace;
  return matchRows([row], await store.allJobsOf(log)).pairs.get(0)?.entry;
}

/** The answer, and then each later piece of research for some of its cells. */
async function entriesOf(
  store: Store,
  run: RunState,
  batch: string,
  view: RowView = {},
): Promise<Research[]> {
  const { id } = run;
  const { columns = run.job.columns ?? [] } = view;
  const asOf = answeredAt(run);
  if (asOf === undefined) return [];
  const [now, unrepaired] = [cellsOf(run, view), cellsOf(run, { ...view, beforeRepair: true })];
  if (!now || !unrepaired) return [{ batch, id, asOf, cells: {}, columns, answer: answerTextOf(run) }];

  const payers = new Map<string | undefined, string | undefined>();
  for (const side of run.sideRuns.all.filter(({ task }) => task === 'extend' || task === 'repair'))
    payers.set(answeredAt(await store.readRun(side.id)), side.paidBy);
  const states = [...Object.entries(unrepaired), ...Object.entries(now)];
  const times = new Set([asOf, ...states.map(([, cell]) => cell.asOf)]);
  return [...times].map((time) => ({
    batch: payers.get(time) ?? batch,
    id,
    asOf: time,
    columns,
    cells: Object.fromEntries(states.filter(([, cell]) => cell.asOf <= time)),
  }));
}
