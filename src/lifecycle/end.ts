/** How a batch's execution ends, and a run's when no worker will finish it. */
import type { BatchEnd } from '../core/pool/protocol.js';
import { isOpen } from '../core/log/executions.js';
import { endingFields, resultRecord } from '../core/job/outcome.js';
import type { Ending } from '../core/job/result.js';
import { logfmt } from '../core/text.js';
import { readJobs } from '../queries/batch-jobs.js';
import { readBatch } from '../queries/batch-summary.js';
import type { Reader } from '../queries/reader.js';
import type { BatchLog, Log } from '../store/store.js';
import type { Context } from './context.js';
import { closeTasks } from './side-runs.js';

export type Stop = Extract<Ending, { status: 'cancelled' | 'failed' }>;

/** Stores the result of an execution whose workflow is gone, or will never run again. */
export async function endExecution(context: Context, log: Log, token: string, stop: Stop): Promise<void> {
  if (log.kind === 'batch') {
    // The runs in flight ended with their parent.
    for await (const { row } of readJobs(context, log, { isIdle: true })) {
      if (row.status === 'interrupted')
        await endExecution(context, await context.store.run(row.id).sync(), token, stop);
    }
    await endBatch(context, log, {
      id: log.state.id,
      execution: token,
      status: stop.status,
      warnings: 'error' in stop ? [stop.error] : [],
    });
    return;
  }
  const { state: run } = log;
  if (!isOpen(run, token)) return;
  for (const { id } of run.sideRuns.all)
    await endExecution(context, await context.store.run(id).sync(), token, stop);
  const warnings = await closeTasks(context.store, log);
  if (
    (await log.append(() => (isOpen(run, token) ? resultRecord(run, stop, warnings) : undefined))) &&
    run.result &&
    !run.header?.parent
  )
    context.config.onNotice(logfmt(endingFields(run.result.outcome)));
}

/** Ends an execution of a batch, unless it has ended or been replaced. Says whether it did. */
export async function endBatch(reader: Reader, log: BatchLog, end: BatchEnd): Promise<boolean> {
  const { result, overview } = await readBatch(reader, log, { end });
  const { jobs, ...outcome } = result;
  return log.append((batch) =>
    isOpen(batch, end.execution) ? { type: 'result', outcome, overview } : undefined,
  );
}
