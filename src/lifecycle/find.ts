/** Starting the search for a list, and the batch that fills its table afterwards. */
import { join } from 'node:path';
import { z } from 'zod';
import { LonghaulError } from '../core/errors.js';
import type { BatchJob, Job } from '../core/job/job.js';
import { defaultLimits } from '../core/job/limits.js';
import { type Item, searchShare } from '../core/job/list.js';
import { questionOf } from '../core/job/question.js';
import type { RunResult } from '../core/job/result.js';
import { spentBy } from '../core/job/totals.js';
import { isBlank, wellFormed } from '../core/text.js';
import { sumUsd, toUsd } from '../core/usage.js';
import { titleOf } from '../jobs/freeze.js';
import { fingerprintOf } from '../jobs/identity.js';
import { checkJob } from '../jobs/schema.js';
import { readBatch } from '../queries/batch-summary.js';
import type { BatchLog, RunLog, Store } from '../store/store.js';
import { settingsFrom } from './batch-plan.js';
import { startBatch } from './batches.js';
import type { Context } from './context.js';
import { prepareRun, queueToResumeOn, type RunOptions, startRun } from './runs.js';

type JobSettings = Pick<
  Job,
  | 'model'
  | 'system'
  | 'domains'
  | 'blockDomains'
  | 'check'
  | 'columns'
  | 'repair'
  | 'tag'
  | 'preview'
  | 'limits'
>;

export interface FindOptions extends RunOptions, JobSettings {
  /** What each item must also meet, such as "has shipped a product". */
  require?: string[];
  /** Stop at this many items. */
  limit?: number;
  /** Names that are never items, such as those of an earlier list. */
  exclude?: string[];
  /** The most that the search and its table may spend together. With `columns`, the search gets half. @default 5 */
  budgetUsd?: number;
  /** The most looks for more, after the first plan. @default 5 */
  rounds?: number;
}

/** What is to follow a search. Without them, the table and the budget are those that the search was given. */
export interface TableRequest extends Pick<
  RunOptions,
  'toolsModule' | 'toolNames' | 'out' | 'clientOut' | 'webhook'
> {
  table?: Job;
  budgetUsd?: number;
}

const MOST_EXCLUDED = 100_000;
const LIMIT_HINT = '"limit" must be a whole number, 1 or more.';
const REQUIRE_HINT = '"require" must be a list of texts, none of them empty.';
const EXCLUDE_HINT = `"exclude" must be a list of up to ${MOST_EXCLUDED.toLocaleString('en')} names.`;
const ROUNDS_HINT = '"rounds" must be a whole number from 0 to 5.';

const searchSchema = z.object({
  description: z.string('Describe what to find.').trim().min(1, 'Describe what to find.'),
  require: z.array(z.string(REQUIRE_HINT).trim().min(1, REQUIRE_HINT), REQUIRE_HINT).default([]),
  limit: z.int(LIMIT_HINT).min(1, LIMIT_HINT).optional(),
  exclude: z.array(z.string(EXCLUDE_HINT).trim(), EXCLUDE_HINT).max(MOST_EXCLUDED, EXCLUDE_HINT).default([]),
  rounds: z.int(ROUNDS_HINT).min(0, ROUNDS_HINT).max(5, ROUNDS_HINT).default(5),
});

export async function startFind(
  context: Context,
  description: string,
  options: FindOptions,
): Promise<{ log: RunLog; request: TableRequest }> {
  const parsed = searchSchema.safeParse({ ...options, description });
  if (!parsed.success) throw new LonghaulError(parsed.error.issues[0]?.message ?? '');
  const { require, limit, rounds, ...search } = wellFormed(parsed.data);
  const exclude = [...new Set(search.exclude.filter((name) => !isBlank(name)))].sort();
  const prompt = [search.description, ...require.map((each) => `Requirement: ${each}`)].join('\n');

  const { model, system, domains, blockDomains, check, columns, repair, tag, preview, limits } = options;
  const settings = { model, system, domains, blockDomains, check, tag, preview };
  const table = columns && checkJob({ ...settings, prompt, columns, repair }, 'The table');
  if (repair && !table) throw new LonghaulError('Only the cells of a table can be repaired. Add a column.');
  const given = options.budgetUsd ?? limits?.maxCostUsd;
  const budgetUsd = settingsFrom({ budgetUsd: given }).budgetUsd ?? defaultLimits(false).maxCostUsd;
  const maxCostUsd = budgetUsd * searchShare({ table });
  const deep = { branches: 8, rounds, reviewPlan: false };
  const command = await prepareRun({ ...settings, prompt, deep, limits: { ...limits, maxCostUsd } }, options);

  const { header } = command;
  header.job.research = { kind: 'list', ...deep, limit, exclude };
  header.job.table = table;
  header.job.title = titleOf({ prompt: search.description });
  // The columns are left out, so that adding one does not buy the search again.
  const written = { prompt: header.fingerprint, find: { limit, exclude } };
  header.fingerprint = fingerprintOf([written], undefined);
  return { log: await startRun(context, command, options), request: { ...options, table, budgetUsd } };
}

/** Starts or carries on the table of a search that has ended, with the money that the search and earlier tables have left. */
export async function startTable(
  context: Context,
  { state: run }: RunLog,
  { status, items = [] }: RunResult,
  { table, budgetUsd, ...options }: TableRequest,
): Promise<BatchLog | undefined> {
  const { execution } = run;
  const isListed = (status === 'completed' || status === 'aborted') && items.length > 0;
  if (!table || !execution || !isListed) return undefined;

  const jobs = items.map((item) => rowFor(item, questionOf(run.job), table));
  const hash = fingerprintOf(
    jobs.map(({ attachments, ...job }) => job),
    options.toolsModule,
  ).slice(0, 6);
  const tables = await tablesOf(context.store, run.id);
  const id = tables.find((each) => each.endsWith(hash)) ?? `${run.id}.table-${tables.length + 1}-${hash}`;
  const earlier = tables.filter((each) => each !== id);
  const costs = [toUsd(spentBy(run).micros)];
  for (const each of earlier)
    costs.push((await readBatch(context, await context.store.batch(each).sync())).result.costUsd);
  const totalUsd = budgetUsd ?? execution.limits.maxCostUsd / searchShare(run.job);

  const { out = execution.out, clientOut, webhook = execution.webhook, toolsModule, toolNames } = options;
  const folder = clientOut ?? out;
  return startBatch(context, jobs, {
    id,
    title: run.job.title,
    // With no money left the table still begins, and says what it would take to go on.
    budgetUsd: Math.max(toUsd(1), sumUsd([totalUsd, -sumUsd(costs)])),
    economy: execution.economy,
    taskQueue: queueToResumeOn(execution, {}),
    file: folder ? join(folder, 'list.csv') : undefined,
    reuse: tables.includes(id) ? undefined : earlier.at(-1),
    out,
    clientOut,
    webhook,
    toolsModule,
    toolNames,
  });
}

/** The ids of a list's tables, oldest first. A list that has grown, or has other columns, gets a new one. */
export async function tablesOf(store: Store, id: string): Promise<string[]> {
  const ids = (await store.ids('batches')).filter((each) => each.startsWith(`${id}.table-`));
  return ids.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
}

/** What came from the web goes in as variables, and so stays text. */
function rowFor({ name, url }: Item, list: string, table: Job): BatchJob {
  return {
    ...table,
    id: name,
    prompt: 'Research {{name}}. {{url?}}\n\nIt is on this list:\n{{list}}',
    vars: { name, url: url ?? '', list },
    row: { name, url: url ?? '' },
  };
}
