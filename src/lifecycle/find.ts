/** Starting and resuming the search for a list. */
import { resolve } from 'node:path';
import { z } from 'zod';
import { LonghaulError } from '../core/errors.js';
import { LEAST_DEEP_USD } from '../core/job/deep.js';
import type { Job } from '../core/job/job.js';
import { defaultLimits } from '../core/job/limits.js';
import { searchShare } from '../core/job/list.js';
import type { TableRequest } from '../core/log/list-table.js';
import { dollars, isBlank, wellFormed } from '../core/text.js';
import { titleOf } from '../jobs/freeze.js';
import { fingerprintOf } from '../jobs/identity.js';
import { checkJob } from '../jobs/schema.js';
import { tableLogOf } from '../store/list-table.js';
import type { RunLog } from '../store/store.js';
import { checkBudget } from './batch-plan.js';
import type { Context } from './context.js';
import { requestTable } from './list-table.js';
import {
  type Deliveries,
  deliveriesFrom,
  prepareRun,
  type ResumeOptions,
  resumeRun,
  type RunOptions,
  startRun,
} from './runs.js';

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
): Promise<RunLog> {
  const parsed = searchSchema.safeParse({ ...options, description });
  if (!parsed.success) throw new LonghaulError(parsed.error.issues[0]?.message ?? '');
  const { require, limit, rounds, ...search } = wellFormed(parsed.data);
  const exclude = [...new Set(search.exclude.filter((name) => !isBlank(name)))].sort();
  const prompt = [search.description, ...require.map((each) => `Requirement: ${each}`)].join('\n');

  const { model, system, domains, blockDomains, check, columns, repair, tag, preview, limits } = options;
  const settings = { model, system, domains, blockDomains, check, tag, preview };
  const row = columns && checkJob({ ...settings, prompt, columns, repair }, 'The table');
  if (repair && !row) throw new LonghaulError('Only the cells of a table can be repaired. Add a column.');
  const given = options.budgetUsd ?? limits?.maxCostUsd;
  const budgetUsd = checkBudget(given) ?? defaultLimits(false).maxCostUsd;
  const hasTable = row !== undefined;
  const maxCostUsd = budgetUsd * searchShare({ hasTable });
  if (maxCostUsd < LEAST_DEEP_USD)
    throw new LonghaulError(
      `A budget of ${dollars(budgetUsd)} is too small for this list. It needs at least ${dollars(LEAST_DEEP_USD / searchShare({ hasTable }))}, and does better with several dollars.`,
    );
  const deep = { branches: 8, rounds, reviewPlan: false };
  const command = await prepareRun({ ...settings, prompt, deep, limits: { ...limits, maxCostUsd } }, options);

  const { header, terms } = command;
  terms.hasTable = hasTable;
  header.job.research = { kind: 'list', ...deep, limit, exclude };
  header.job.title = titleOf({ prompt: search.description });
  // The columns are left out, so that adding one does not buy the search again.
  const written = { prompt: header.fingerprint, find: { limit, exclude } };
  header.fingerprint = fingerprintOf([written]);
  const { toolsModule, toolNames } = options;
  const request = { row, budgetUsd, toolsModule, toolNames, ...tableDeliveries(options) };
  // A search that is resumed after a kill must find its columns, so they are stored before it begins.
  let requested: Promise<void> | undefined;
  const requestOnce = (list: RunLog): Promise<void> =>
    (requested ??= requestTable(context.store, list, request));
  const log = await startRun(context, command, options, requestOnce);
  await requestOnce(log);
  return log;
}

/** Goes on with the table that was asked for last. `budgetUsd` is for the search and that table together. */
export async function resumeFind(
  context: Context,
  log: RunLog,
  { budgetUsd: stated, ...options }: ResumeOptions & { budgetUsd?: number | null },
): Promise<void> {
  const { request } = (await tableLogOf(context.store, log)).state;
  const hasTable = request?.row !== undefined;
  const budgetUsd = checkBudget(stated ?? options.limits?.maxCostUsd);
  const share = budgetUsd !== undefined && { maxCostUsd: budgetUsd * searchShare({ hasTable }) };
  await resumeRun(context, log, { ...options, limits: { ...options.limits, ...share } }, { hasTable });
  if (request)
    await requestTable(context.store, log, {
      ...request,
      ...tableDeliveries(options, request),
      budgetUsd: budgetUsd ?? request.budgetUsd,
      resumed: true,
    });
}

/** Makes the folder absolute, since the process that starts the table may have another working folder. */
function tableDeliveries(given: Deliveries, before?: Deliveries): Pick<TableRequest, keyof Deliveries> {
  const { out, webhook, clientOut } = deliveriesFrom(given, before);
  return { out, webhook, clientOut: clientOut && resolve(clientOut) };
}
