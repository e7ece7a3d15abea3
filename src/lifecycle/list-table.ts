/**
 * The batch that fills a list's columns. Whoever sees the search end starts it: the command that follows it, the
 * background process or a standing worker. They arrive at the same id, so a second one only joins.
 */
import { join } from 'node:path';
import { deepReportOf } from '../core/job/deep.js';
import type { BatchJob, Job } from '../core/job/job.js';
import { type Candidate, usesItems } from '../core/job/list.js';
import { questionOf } from '../core/job/question.js';
import { spentBy } from '../core/job/totals.js';
import type { TableRequest } from '../core/log/list-table.js';
import type { RunState } from '../core/log/run-state.js';
import { sumUsd, toUsd } from '../core/usage.js';
import { fingerprintOf } from '../jobs/identity.js';
import { readBatch } from '../queries/batch-summary.js';
import { tableLogOf } from '../store/list-table.js';
import type { BatchLog, RunLog, Store } from '../store/store.js';
import { resumeBatch, startBatch } from './batches.js';
import { cancel } from './cancel.js';
import type { Context } from './context.js';

interface TableStanding {
  /** The batch that meets the latest request. */
  id?: string;
  /** The search has ended, and that batch has yet to be started. */
  isDue: boolean;
}

type Listed = Pick<Candidate, 'name' | 'url'>;

export async function requestTable(store: Store, list: RunLog, request: TableRequest): Promise<void> {
  const log = await tableLogOf(store, list);
  await log.append(() => ({ type: 'table_request', request }));
}

export async function tableOf(store: Store, list: RunLog): Promise<TableStanding> {
  if (listedBy(list.state).length === 0) return { isDue: false };
  const { id, isOpen, request } = (await tableLogOf(store, list)).state;
  return { id: request?.row && !isOpen ? id : undefined, isDue: isOpen };
}

/** Starts or carries on the table if it is due, with the money that the search and earlier tables have left. */
export async function startTable(
  context: Context,
  list: RunLog,
  taskQueue?: string,
): Promise<BatchLog | undefined> {
  const { store } = context;
  const { state: run } = await list.sync();
  const items = listedBy(run);
  if (items.length === 0) return undefined;
  const log = await tableLogOf(store, list);
  const { request, isOpen } = log.state;
  if (!isOpen || !request?.row) return undefined;

  const { row, budgetUsd, resumed, ...options } = request;
  const jobs = items.map((item) => jobFor(item, questionOf(run.job), row));
  const hash = fingerprintOf(
    jobs.map(({ attachments, ...job }) => job),
    options.toolsModule,
  ).slice(0, 6);
  const tables = await tablesOf(store, run.id);
  const id = tables.find((each) => each.endsWith(hash)) ?? `${run.id}.table-${tables.length + 1}-${hash}`;
  const earlier = tables.filter((each) => each !== id);
  const costs = [toUsd(spentBy(run).micros)];
  for (const each of earlier)
    costs.push((await readBatch(context, await store.batch(each).sync())).result.costUsd);
  const terms = {
    ...options,
    // With no money left the table still begins, and says what it would take to go on.
    budgetUsd: Math.max(toUsd(1), sumUsd([budgetUsd, -sumUsd(costs)])),
    economy: run.execution?.economy,
  };

  const table = await store.batch(id).sync();
  const folder = options.clientOut ?? options.out;
  if (resumed && table.state.execution)
    await resumeBatch(context, table, { ...terms, taskQueue: taskQueue ?? null });
  else
    await startBatch(context, jobs, {
      ...terms,
      id,
      taskQueue,
      title: run.job.title,
      isOfList: true,
      file: folder ? join(folder, 'list.csv') : undefined,
      reuse: tables.includes(id) ? undefined : earlier.at(-1),
    });
  await log.append((now) => (now.request === request ? { type: 'table_settled', id } : undefined));
  return table.sync();
}

/** Cancels the search and its table, whichever is at work, and keeps a table from starting in between. */
export async function cancelList(context: Context, list: RunLog): Promise<void> {
  const log = await tableLogOf(context.store, list);
  await log.append(({ isOpen }) => (isOpen ? { type: 'table_settled' } : undefined));
  await cancel(context, list);
  for (const id of await tablesOf(context.store, list.state.id))
    await cancel(context, context.store.batch(id));
}

/** The items of a search that has ended in a way that a table follows. */
function listedBy(run: RunState): Listed[] {
  const status = run.result?.outcome.status;
  return usesItems(status) ? (deepReportOf(run)?.list?.items ?? []) : [];
}

/** The ids of a list's tables, oldest first. A list that has grown, or has other columns, gets a new one. */
async function tablesOf(store: Store, id: string): Promise<string[]> {
  const ids = (await store.ids('batches')).filter((each) => each.startsWith(`${id}.table-`));
  return ids.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
}

/**
 * The name and the URL came from the web, so they go in as variables, which are never read as a template. The list's
 * description is no variable, since variables make a row's label.
 */
function jobFor({ name, url }: Listed, list: string, row: Job): BatchJob {
  return {
    ...row,
    id: name,
    prompt: `Research {{name}}. {{url?}}\n\nIt is on this list:\n${list.replace(/\{(?=\{)/g, '{ ')}`,
    vars: { name, url: url ?? '' },
    row: { name, url: url ?? '' },
  };
}
