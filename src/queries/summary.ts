/** A job's summary as it stands now: the stored one, or else one made from its log and those of its side runs. */
import { isDeepStrictEqual } from 'node:util';
import { DamageError } from '../core/errors.js';
import { chargesByExecution } from '../core/job/charges.js';
import type { LiveStatus } from '../core/job/result.js';
import { spendingOf } from '../core/job/spending.js';
import { summaryOf } from '../core/job/summary.js';
import { attemptInFlight } from '../core/job/totals.js';
import type { Stamped } from '../core/log/executions.js';
import type { RunRecord, Summary } from '../core/log/records.js';
import type { RunState } from '../core/log/run-state.js';
import type { SideSpend } from '../core/log/side-runs.js';
import type { RunLog, Store } from '../store/store.js';
import { canGoOn } from '../tasks/task.js';
import { mapInOrder, type Reader } from './reader.js';

export interface SummarisedRun {
  summary: Summary;
  /** Only for reading. It includes what the side runs have spent up to now, which the run's own log may lack. */
  run: RunState;
}

/** The last record, if that is a summary. A run that is under way has none, and nor has one of an earlier format. */
export function storedSummaryIn(last: Stamped<RunRecord> | undefined): Summary | undefined {
  return last?.type === 'result' && 'spending' in last ? last : undefined;
}

/** Reads one record where it can. Undefined for a run that has no record. */
export async function readSummary(reader: Reader, log: RunLog): Promise<Summary | undefined> {
  const last = await log.peek();
  return last && (storedSummaryIn(last) ?? (await summariseRun(reader, await log.sync())).summary);
}

/** For a log that has been synced. */
export async function summariseRun(reader: Reader, log: RunLog): Promise<SummarisedRun> {
  const live = log.state.result ? 'interrupted' : await reader.liveStatus(log);
  const spends = await newSideSpend(reader.store, log.state, live);
  const run = spends.length === 0 ? log.state : await reader.store.readRun(log.state.id);
  run.sideRuns.count(spends);
  return { summary: summaryOf(run, live), run };
}

/**
 * The status and the cost of those side runs that have changed since the parent's log last counted them. With
 * `passOver`, one that is damaged goes there instead of being an error.
 */
export async function newSideSpend(
  store: Store,
  run: RunState,
  live: LiveStatus,
  passOver?: (damage: DamageError) => void,
): Promise<SideSpend[]> {
  const uncounted = run.sideRuns.all.filter(({ spend }) => {
    if (spend && !spend.spending) return true;
    return !run.result && spend?.status !== 'completed' && spend?.status !== 'refused';
  });
  const changes = await mapInOrder(uncounted, async ({ id, spend: before }): Promise<SideSpend[]> => {
    const side = await store.readRun(id).catch((error: unknown): undefined => {
      if (!passOver || !(error instanceof DamageError)) throw error;
      passOver(error);
    });
    if (!side?.execution) return [];
    const inFlight = live === 'running' && !side.result ? attemptInFlight(side, live) : undefined;
    const { usage, costUsd, lost } = side.totals(inFlight);
    const status = side.result?.outcome.status ?? 'interrupted';
    const charges = chargesByExecution(side, inFlight);
    const spend: SideSpend = { id, status, usage, costUsd, lost, spending: spendingOf(side), charges };
    if (status === 'failed' && !canGoOn(side)) spend.isDeadEnd = true;
    const { concessions } = side.conversation;
    if (concessions.length > 0) spend.concessions = concessions;
    return isDeepStrictEqual(spend, before) ? [] : [spend];
  });
  return changes.flat();
}
