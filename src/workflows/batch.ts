/** Many runs under one budget. Each is a child workflow, so none can take the others down. */
import {
  CancellationScope,
  continueAsNew,
  isCancellation,
  rootCause,
  TemporalFailure,
} from '@temporalio/workflow';
import type { BatchInput, BatchLedger, OpenedBatch } from '../core/batch-protocol.js';
import { type BatchOutcome, PAGE_SIZE } from '../core/batch.js';
import type { Ref } from '../core/protocol.js';
import { bookkeeping, refOf } from './activities.js';
import { JobPool } from './job-pool.js';

export async function batch(input: BatchInput): Promise<BatchOutcome> {
  const ref = refOf(input.execution);
  const opened = await CancellationScope.nonCancellable(() =>
    bookkeeping('Read the manifest').openBatch({
      ...ref,
      schedule: input.schedule,
      isContinued: !!input.ledger,
    }),
  );
  const { spentMicros, jobsRun } = opened;
  const ledger = input.ledger ?? { next: 0, done: 0, spentMicros, jobsRun, accountFailures: 0, warnings: [] };
  const pool = new JobPool(ref, opened, ledger);

  await startJobs(ref, opened, ledger, pool).catch((error: unknown) => {
    if (!(error instanceof TemporalFailure)) throw error;
    if (!isCancellation(error)) pool.halt(`No more jobs were started: ${rootCause(error) ?? error.message}`);
  });
  // A child cannot be handed to the next execution, so all of them end first.
  await pool.drain();

  const cancelled = CancellationScope.current().consideredCancelled;
  if (!cancelled && !pool.isHalted && ledger.next < opened.jobs) {
    await continueAsNew<typeof batch>({ execution: ref.execution, ledger });
  }
  return CancellationScope.nonCancellable(async () => {
    // Deliveries come before the result, so that a crash repeats them and the result can tell of their failure.
    const end = { ...ref, status: cancelled ? ('cancelled' as const) : undefined, warnings: ledger.warnings };
    const warn = (error: unknown): number => end.warnings.push(rootCause(error) ?? 'A delivery failed.');
    if (opened.hasOut) await bookkeeping('Write the output folder').writeOut(end).catch(warn);
    if (opened.hasWebhook) await bookkeeping('Call the webhook').callWebhook(end).catch(warn);
    return bookkeeping('Store the result').finishBatch(end);
  });
}

async function startJobs(
  ref: Ref,
  { jobs, pace }: OpenedBatch,
  ledger: BatchLedger,
  pool: JobPool,
): Promise<void> {
  const stopAt = Math.min(jobs, ledger.next + pace.jobsPerExecution);
  while (ledger.next < stopAt && !pool.isHalted) {
    const from = ledger.next;
    const to = Math.min(stopAt, from + PAGE_SIZE);
    const planned = await bookkeeping(`Plan jobs ${from + 1} to ${to}`).planJobs({ ...ref, from, to });
    ledger.done += to - from - planned.length;
    for (const job of planned) await pool.offer(job);
    ledger.next = to;
  }
}
