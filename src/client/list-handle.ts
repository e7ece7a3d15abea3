/** The handle of a run that finds a list. What it waits for, resumes and cancels includes the list's table. */
import type { RunResult } from '../core/job/result.js';
import type { Context } from '../lifecycle/context.js';
import { resumeFind } from '../lifecycle/find.js';
import { cancelList, startTable, tableOf } from '../lifecycle/list-table.js';
import { queueToResumeOn } from '../lifecycle/runs.js';
import type { RunLog } from '../store/store.js';
import { batchHandle, type BatchHandle } from './batch-handle.js';
import { runHandle, type RunHandle } from './run-handle.js';

/** `place` is where the table is started. Only a handle that has started or resumed the search has one. */
export function listHandle(context: Context, log: RunLog, place?: { taskQueue?: string }): RunHandle {
  const search = runHandle(context, log);

  const searched = async (): Promise<RunResult> => {
    const result = await search.result();
    const { id } = await tableOf(context.store, log);
    return id === undefined ? result : { ...result, table: id };
  };
  const start = async (): Promise<BatchHandle | undefined> => {
    if (!(await log.sync()).state.result) return undefined;
    if (place) await startTable(context, log, place.taskQueue);
    const { id } = await tableOf(context.store, log);
    return id === undefined ? undefined : batchHandle(context, await context.store.batch(id).sync());
  };

  return Object.assign(runHandle(context, log), {
    table: { searched, start },
    async result() {
      await search.result();
      await (await start())?.ended();
      return searched();
    },
    async resume(options = {}) {
      const taskQueue = queueToResumeOn((await log.sync()).state.execution, options);
      await resumeFind(context, log, options);
      place = { taskQueue };
    },
    cancel: () => cancelList(context, log).then(searched),
  } satisfies Partial<RunHandle>);
}
