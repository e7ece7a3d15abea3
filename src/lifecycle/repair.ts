/** `repair`: researches again the cells of a run or a batch that are empty, in doubt or disputed. */
import { LonghaulError } from '../core/errors.js';
import { type Column, columnsOf, isSameText, type RepairSettings } from '../core/job/columns.js';
import type { ManifestJob } from '../core/log/batch.js';
import { excerpt } from '../core/text.js';
import { repairNotice } from '../render/notices.js';
import { cellsToBuy } from '../series/cells-to-buy.js';
import type { BatchLog, RunLog } from '../store/store.js';
import { wantedColumns } from '../tasks/cells/material.js';
import type { BatchSettingOptions } from './batch-plan.js';
import { resumeBatch, untilEnded } from './batches.js';
import type { Context } from './context.js';
import { type ResumeOptions, resumeRun, untilAnswered } from './runs.js';

export interface RepairOptions extends Omit<ResumeOptions, 'wrapUp'>, RepairSettings {}

export async function repairRun(
  context: Context,
  log: RunLog,
  { columns, ...options }: RepairOptions,
): Promise<void> {
  await untilAnswered(context, log, 'repaired');
  const { state: run } = log;
  assertHasColumns(run.id, wantedColumns(run, run.execution ?? {}), columns);
  await resumeRun(context, log, options, { repair: { columns } });
}

export async function repairBatchJobs(
  context: Context,
  log: BatchLog,
  { columns, ...options }: RepairOptions & BatchSettingOptions,
): Promise<void> {
  const { store, config } = context;
  const entries: ManifestJob[] = [];
  for await (const entry of store.jobsOf(await log.sync())) entries.push(entry);
  assertHasColumns(
    log.state.id,
    entries.flatMap(({ job }) => columnsOf(job.columns)),
    columns,
  );
  await untilEnded(context, log, 'Repair');
  const repair = { columns };
  config.onInfo(repairNotice(await cellsToBuy(store, entries, { repair })));
  await resumeBatch(context, log, options, { repair, tasksOnly: true, first: log.state.plan.first });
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
