/** Many runs under one budget. Each is a child workflow, so none can take the others down. */
import {
  CancellationScope,
  continueAsNew,
  defineQuery,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import {
  type ExecutionEnd,
  type BatchInput,
  type OpenedBatch,
  type PlannedJob,
  type PoolProgress,
  PROGRESS_QUERY,
} from '../core/pool/protocol.js';
import type { BatchOutcome } from '../core/log/batch.js';
import type { Ref } from '../core/protocol.js';
import { dollars } from '../core/text.js';
import { toUsd } from '../core/usage.js';
import { refOf, storing } from './activities.js';
import { deliver } from './deliver.js';
import { JobPool } from './job-pool.js';
import { batchSettingsFrom, ledgerFrom, plannedJobsFrom } from './older-histories.js';

export async function batch(input: BatchInput): Promise<BatchOutcome> {
  const ref = refOf(input.execution);
  // Whoever starts a workflow could pass any ledger, so it is used only after a continue-as-new.
  const carried = workflowInfo().continuedFromExecutionRunId ? input.ledger : undefined;
  const opened = batchSettingsFrom(
    await CancellationScope.nonCancellable(() =>
      storing('Read the manifest').openBatch({
        ...ref,
        schedule: input.schedule,
        isContinued: !!carried,
      }),
    ),
  );
  const pool = new JobPool(opened, {
    execution: ref.execution,
    ledger: carried && ledgerFrom(carried),
    originOf: ({ index, isSecondTurn }, maxCostMicros) => ({
      batch: ref.id,
      index,
      maxCostMicros,
      isSecondTurn,
    }),
    onJobEnd: ({ done, spentMicros }) =>
      setCurrentDetails(`${done} of ${opened.jobs} jobs done · ${dollars(toUsd(spentMicros))} spent`),
  });
  setHandler(defineQuery<PoolProgress>(PROGRESS_QUERY), () => ({ jobs: opened.jobs, ...pool.progress }));

  await pool.run(jobsWithWork(ref, opened, pool));

  const { ledger } = pool;
  if (!CancellationScope.current().consideredCancelled && !pool.isHalted) {
    if (ledger.next < opened.jobs) await continueAsNew<typeof batch>({ execution: ref.execution, ledger });
    await pool.runSecondTurns();
  }
  const cancelled = CancellationScope.current().consideredCancelled;
  return CancellationScope.nonCancellable(async () => {
    // Deliveries come before the result, so that a crash repeats them and the result can tell of their failure.
    const { notes = [] } = ledger;
    const end: ExecutionEnd = { ...ref, status: cancelled ? 'cancelled' : undefined, notes };
    const onDelivery = await deliver(end, opened);
    return storing('Store the result').finishBatch({ ...end, notes: [...notes, ...onDelivery] });
  });
}

/** The manifest's jobs that have work left, until there are no more or the history is nearly full. */
async function* jobsWithWork(ref: Ref, opened: OpenedBatch, pool: JobPool): AsyncGenerator<PlannedJob> {
  const { jobs, pageSize, fullAt } = opened;
  const { ledger } = pool;
  const skipTo = (position: number): void => {
    ledger.done += position - ledger.next;
    ledger.next = position;
  };
  const stopAt = Math.min(jobs, ledger.next + (fullAt.jobs ?? Infinity));
  while (ledger.next < stopAt && !pool.isHalted) {
    const [from, to] = [ledger.next, Math.min(stopAt, ledger.next + pageSize)];
    const page = await storing(`Plan jobs ${from + 1} to ${to}`).planJobs({ ...ref, from, to });
    for (const job of plannedJobsFrom(page)) {
      skipTo(job.turn ?? job.index);
      ledger.next += 1;
      yield job;
      if (isHistoryFull(fullAt)) return;
    }
    skipTo(to);
  }
}

function isHistoryFull({ events = Infinity, bytes = Infinity }: OpenedBatch['fullAt']): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength >= events || historySize >= bytes;
}
