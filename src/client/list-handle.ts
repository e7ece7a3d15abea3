/** The handle of a run that finds a list. If it started or resumed the search, it goes on to fill the table. */
import { searchShare } from '../core/job/list.js';
import type { RunResult } from '../core/job/result.js';
import { settingsFrom } from '../lifecycle/batch-plan.js';
import type { Context } from '../lifecycle/context.js';
import { startTable, tablesOf, type TableRequest } from '../lifecycle/find.js';
import type { RunLog } from '../store/store.js';
import { batchHandle, type BatchHandle } from './batch-handle.js';
import { runHandle, type RunHandle } from './run-handle.js';

export function listHandle(context: Context, log: RunLog, given?: TableRequest): RunHandle {
  const search = runHandle(context, log);
  let request = given;
  let started: Promise<BatchHandle | undefined> | undefined;

  const searched = async (): Promise<RunResult> => {
    const result = await search.result();
    const table = (await tablesOf(context.store, result.id)).at(-1);
    return table === undefined ? result : { ...result, table };
  };
  const begin = async (): Promise<BatchHandle | undefined> => {
    const table = request && (await startTable(context, log, await search.result(), request));
    return table && batchHandle(context, table);
  };
  const start = (): Promise<BatchHandle | undefined> => (started ??= begin());

  return Object.assign(runHandle(context, log), {
    table: { searched, start },
    async result() {
      const table = await start();
      await table?.ended();
      return table ? { ...(await searched()), table: table.id } : searched();
    },
    async resume({ budgetUsd: stated, ...options } = {}) {
      const budgetUsd =
        settingsFrom({ budgetUsd: stated ?? options.limits?.maxCostUsd }).budgetUsd ?? undefined;
      const share = budgetUsd !== undefined && { maxCostUsd: budgetUsd * searchShare(log.state.job) };
      await search.resume({ ...options, limits: { ...options.limits, ...share } });
      request = {
        table: log.state.job.table,
        ...request,
        ...options,
        budgetUsd: budgetUsd ?? request?.budgetUsd,
      };
      started = undefined;
    },
  } satisfies Partial<RunHandle>);
}
