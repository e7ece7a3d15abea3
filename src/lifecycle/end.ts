/** How an execution ends, whether its workflow asks for that or is gone. */
import { ignoreUnreadable } from '../core/errors.js';
import type { Note } from '../core/job/notes.js';
import { type Ending, lacksWorker } from '../core/job/result.js';
import { hasAnswer } from '../core/job/research-rules.js';
import { endingFields, resultRecord, summaryOf } from '../core/job/summary.js';
import { isOpen } from '../core/log/executions.js';
import type { RunState } from '../core/log/run-state.js';
import { distinct } from '../core/mapping.js';
import type { ExecutionEnd } from '../core/pool/protocol.js';
import { logfmt } from '../core/text.js';
import { type JobView, readJobs } from '../queries/batch-jobs.js';
import { addJob, type BatchSummary, emptySummary, viewOf } from '../queries/batch-summary.js';
import type { Reader } from '../queries/reader.js';
import { outlineOf } from '../render/read-report.js';
import { correctionsOf } from '../store/corrections.js';
import { type Outline, Outlines } from '../store/outlines.js';
import type { BatchLog, Log, RunLog, Store } from '../store/store.js';
import { rowOf } from '../tasks/cells/result.js';
import type { Context } from './context.js';
import { closeTasks } from './side-runs.js';

export type Stop = Extract<Ending, { status: 'cancelled' | 'failed' }>;

interface RunEnd {
  /** The token of the execution to end. */
  execution: string;
  ending: Ending;
  notes?: Note[];
}

/** Counts a run's side runs and stores its summary, unless the execution has ended or been replaced. Says whether it did. */
export async function endRun(
  store: Store,
  log: RunLog,
  { execution, ending, notes = [] }: RunEnd,
): Promise<boolean> {
  const { state: run } = log;
  const all = isOpen(run, execution) ? [...(await closeTasks(store, log)), ...notes] : notes;
  if (isOpen(run, execution)) await confirmCorrections(store, run);
  // A run that waits for approval has no open execution, and can be cancelled all the same.
  const cancelsWait = (): boolean =>
    ending.status === 'cancelled' &&
    run.execution?.token === execution &&
    run.result?.outcome.status === 'needs_approval';
  return log.append(() =>
    isOpen(run, execution) || cancelsWait() ? resultRecord(run, ending, all) : undefined,
  );
}

/** Stores a run's result again with more notes, unless it has them or another execution has begun. */
export async function addToResult(
  log: RunLog,
  { execution, notes: added = [] }: ExecutionEnd,
): Promise<void> {
  await log.append((run) => {
    if (!run.result || run.execution?.token !== execution) return undefined;
    const notes = distinct([...run.result.notes, ...added]);
    if (notes.length === run.result.notes.length) return undefined;
    return { ...summaryOf(run, 'interrupted'), type: 'result', outcome: run.result.outcome, notes };
  });
}

/** Once research has found a person's value, the cell is an ordinary one, whatever later research finds. */
async function confirmCorrections(store: Store, run: RunState): Promise<void> {
  const { corrections, columns = run.job.columns, paidBy: id = run.header?.batch } = run.execution ?? {};
  if (!corrections || !hasAnswer(run)) return;
  const found = rowOf(run, { columns, corrections }).flatMap(({ cell, correction }) =>
    correction && !correction.confirmedAt && !cell.corrected ? { ...correction, asOf: cell.asOf } : [],
  );
  if (found.length === 0) return;
  const batch = await store.begunBatch(id);
  if (!batch) return;
  const log = await correctionsOf(store, batch.state);
  await log.append(({ all }) => {
    // A reused run that is resumed by its own id can carry the corrections of another series.
    const open = found.filter(({ number, at }) => all[number]?.at === at && !all[number].confirmedAt);
    const edits = open.map(({ number, asOf }) => ({ number, asOf }));
    return edits.length > 0 ? { type: 'confirmations', edits } : undefined;
  });
}

/** Ends an execution of a batch, unless it has ended or been replaced. Says whether it did. */
export async function endBatch(reader: Reader, log: BatchLog, end: ExecutionEnd): Promise<boolean> {
  if (!isOpen(log.state, end.execution)) return false;
  const { summary, atWork } = await outlineJobs(reader, log);
  const { result, overview } = await viewOf(reader, log, summary, end);
  const { jobs, ...outcome } = result;
  const unfinished = jobs.flatMap(({ status, costUsd }, index) =>
    (status === 'completed' || status === 'not_started') && !atWork.has(index) ? [] : { index, costUsd },
  );
  return log.append((batch) =>
    isOpen(batch, end.execution) ? { type: 'result', outcome, overview, unfinished } : undefined,
  );
}

/**
 * Reads every job whole, for the batch's result, and stores what later readers need of it. `atWork` are the positions
 * of the jobs that may yet change: one that is being checked by its own id, or whose lost worker may still answer.
 */
async function outlineJobs(
  reader: Reader,
  log: BatchLog,
): Promise<{ summary: BatchSummary; atWork: Set<number> }> {
  const summary = emptySummary();
  const atWork = new Set<number>();
  const outlines = new Outlines(reader.store.storage, log);
  await outlines.clear();
  for await (const view of readJobs(reader, log, { whole: true, isIdle: true })) {
    addJob(summary, view, log.state.plan);
    if (view.summary?.live || view.run?.conversation.hasUnendedAttempt) atWork.add(view.entry.index);
    const outline = outlineIfAny(reader.store, view, log);
    if (outline && view.run?.result) await outlines.add(view.entry, view.run.result.at, outline);
  }
  await outlines.flush();
  return { summary, atWork };
}

/**
 * An error in showing one job must not keep its batch from ending. The job gets no outline, so `show` reports the
 * error.
 */
function outlineIfAny(store: Store, view: JobView, log: BatchLog): Outline | undefined {
  try {
    return outlineOf(store, view, log.state);
  } catch {
    return undefined;
  }
}

/** Ends an execution whose workflow is gone, or will never run again. Its children have ended with it. */
export async function endExecution(context: Context, log: Log, execution: string, stop: Stop): Promise<void> {
  const { store } = context;
  const endChild = async (id: string): Promise<void> => {
    // A damaged child must not keep its parent from ending. The parent's result reports the damage.
    const child = await store.run(id).sync().catch(ignoreUnreadable);
    if (child) await endExecution(context, child, execution, stop);
  };
  if (log.kind === 'batch') {
    for await (const { row, summary } of readJobs(context, log, { isIdle: true }))
      if (lacksWorker(summary?.live)) await endChild(row.id);
    const notes: Note[] = 'error' in stop ? [{ kind: 'batch_failed', error: stop.error }] : [];
    await endBatch(context, log, { id: log.state.id, execution, status: stop.status, notes });
    return;
  }
  const { state: run } = log;
  if (!isOpen(run, execution)) return;
  for (const { id } of run.sideRuns.all) await endChild(id);
  const hasEndedNow = await endRun(store, log, { execution, ending: stop });
  if (hasEndedNow && run.result && !run.header?.parent)
    context.config.onNotice(logfmt(endingFields(run.result.outcome)));
}
