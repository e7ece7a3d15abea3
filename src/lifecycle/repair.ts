/** `repair`: researches again the cells of a run or a batch that are empty, in doubt or disputed. */
import { LonghaulError } from '../core/errors.js';
import { type Column, columnsOf, isSameText, type RepairSettings } from '../core/job/columns.js';
import type { Correction } from '../core/job/corrections.js';
import type { ManifestJob } from '../core/log/batch.js';
import type { RunState } from '../core/log/run-state.js';
import { excerpt } from '../core/text.js';
import { readJobs, withCorrections } from '../queries/batch-jobs.js';
import { repairNotice } from '../render/notices.js';
import { cellsToBuy } from '../series/cells-to-buy.js';
import { correctionsOf } from '../store/corrections.js';
import type { BatchLog, RunLog, Store } from '../store/store.js';
import { wantedColumns } from '../tasks/cells/helpers.js';
import type { BatchSettingOptions } from './batch-plan.js';
import { resumeBatch } from './batches.js';
import type { Context } from './context.js';
import { type ResumeOptions, resumeRun } from './runs.js';
import { untilAnswered, untilEnded } from './turns.js';

export interface RepairOptions extends Omit<ResumeOptions, 'wrapUp'>, RepairSettings {}

export async function repairRun(
  context: Context,
  log: RunLog,
  { columns, ...options }: RepairOptions,
): Promise<void> {
  await untilAnswered(context, log, 'repaired');
  const { state: run } = log;
  assertHasColumns(run.id, wantedColumns(run, run.execution ?? {}), columns);
  const corrections = await correctionsOfJob(context.store, run);
  await resumeRun(context, log, options, { repair: { columns }, corrections });
}

/** A job that is repaired by its own id still leaves alone what a person has set in its batch's table. */
async function correctionsOfJob(store: Store, { id, header }: RunState): Promise<Correction[] | undefined> {
  const batch = await store.begunBatch(header?.batch);
  if (!batch) return undefined;
  const entries = await correctedEntriesOf(store, batch);
  return entries.find(({ run }) => run.id === id)?.corrections;
}

async function correctedEntriesOf(store: Store, log: BatchLog): Promise<ManifestJob[]> {
  const corrections = await correctionsOf(store, log.state);
  return (await store.allJobsOf(log)).map((entry) => withCorrections(entry, corrections));
}

export async function repairBatchJobs(
  context: Context,
  log: BatchLog,
  { columns, ...options }: RepairOptions & BatchSettingOptions,
): Promise<void> {
  const { store, config } = context;
  const entries = await correctedEntriesOf(store, await log.sync());
  assertHasColumns(
    log.state.id,
    entries.flatMap(({ job }) => columnsOf(job.columns)),
    columns,
  );
  await untilEnded(context, log, 'Repair');
  const repair = { columns };
  const { first } = log.state.plan;
  // A later `resume` finishes this repair, and must not extend it to the rows that it researches.
  const notRepaired: number[] = [];
  for await (const { entry, row } of readJobs(context, log, { entries }))
    if (row.status !== 'completed' || entry.index >= (first ?? Infinity)) notRepaired.push(entry.index);
  config.onInfo(repairNotice(await cellsToBuy(store, entries.slice(0, first), { repair })));
  await resumeBatch(context, log, options, { repair, notRepaired, tasksOnly: true, first });
}

function assertHasColumns(id: string, columns: Column[], named: string[] | undefined): void {
  const names = [...new Set(columns.map(({ name }) => name))];
  if (names.length === 0) throw new LonghaulError(`${id} has no columns, so it has no cells to repair.`);
  if (named?.length === 0)
    throw new LonghaulError('"columns" must name a column. Leave it out to repair all.');
  const unknown = named?.find((wanted) => !names.some((name) => isSameText(name, wanted)));
  if (unknown !== undefined)
    throw new LonghaulError(
      `${id} has no column "${excerpt(unknown, 100)}". Its columns are: ${excerpt(names.join(', '), 500)}`,
    );
}
