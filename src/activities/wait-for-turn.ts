/** A run's wait for its turn at the API. It is short, so that it holds no slot for long: the workflow waits the rest. */
import { cancellationSignal } from '@temporalio/activity';
import type { Permit } from '../claude/model-queue.js';
import type { Step } from '../core/protocol.js';
import type { RunState } from '../core/log/run-state.js';
import type { Hold } from '../core/log/spend-cap.js';
import type { Dependencies } from './dependencies.js';
import type { Heartbeat } from './heartbeat.js';
import { countWait } from './metrics.js';

/** The share of its wall budget that a job can lose by waiting here before its first request. */
const BUDGET_SHARE = 0.1;
/**
 * The workflow sleeps for this share of the time that the run has waited so far. That keeps the history of a long wait
 * short.
 */
const AWAY_SHARE = 0.1;
/** The longest wait for another run's response to begin. */
const CACHE_WAIT_MS = 20_000;

/** Lets one of the runs that share an opening go ahead. That one gets a function to tell the others when to follow. */
export async function waitForCacheEntry(
  { pacer }: Dependencies,
  run: RunState,
): Promise<((hasBegun: boolean) => void) | undefined> {
  const { job, conversation } = run;
  const isHeldBack = pacer.queueFor(job.params.model).waitReason !== undefined;
  if (!job.shared || job.cache === 'none' || conversation.segments.length > 0 || isHeldBack) return undefined;
  const longestMs = Math.min(CACHE_WAIT_MS, wallBudgetOf(run) * BUDGET_SHARE);
  return pacer.cacheWarmer.takePlace(job, { longestMs, signal: cancellationSignal() });
}

export async function waitForTurn(
  { pacer, timings }: Dependencies,
  run: RunState,
  heartbeat: Heartbeat,
): Promise<Permit | undefined> {
  const queue = pacer.queueFor(run.job.params.model);
  const place = {
    isUnderWay: run.conversation.segments.length > 0,
    failures: run.conversation.attemptsAtNext.length,
    waitingSince: run.lastRecordAt,
  };
  const longestMs = Math.min(timings.turnWaitMs, wallBudgetOf(run) * BUDGET_SHARE);
  const began = Date.now();
  let reason = queue.waitReason;
  heartbeat.watch = () => ({ preview: false, waiting: (reason = queue.waitReason ?? reason) });
  try {
    return await queue.enter(place, longestMs, cancellationSignal());
  } finally {
    heartbeat.watch = undefined;
    if (reason) countWait(reason, Date.now() - began);
  }
}

/** Waits for other requests to give back what they hold of the monthly cap. The workflow then asks again. */
export async function waitForCap(
  deps: Dependencies,
  run: RunState,
  hold: Hold,
  heartbeat: Heartbeat,
): Promise<Step> {
  // What is held for Message Batches can stay so for hours, so the workflow's timer does the waiting.
  if (run.execution?.economy) return { outcome: 'waiting' };
  const began = Date.now();
  heartbeat.watch = () => ({ preview: false, waiting: 'spend_cap' });
  const longestMs = Math.min(deps.timings.turnWaitMs, wallBudgetOf(run) * BUDGET_SHARE);
  await deps.capKeeper.waitForRoom(hold, longestMs, cancellationSignal());
  countWait('spend_cap', Date.now() - began);
  return stepWithoutTurn(deps, run);
}

/** What the workflow is told when the turn has not come. */
export function stepWithoutTurn({ pacer, timings }: Dependencies, run: RunState): Step {
  const waitedMs = Math.max(0, Date.now() - run.lastRecordAt);
  const isUnsent = hasSentNothing(run);
  // The wall clock of a run that has sent nothing has not started, so only this ends its wait. A batch's jobs count the
  // whole outage, so that the batch waits it out once, and not once for each job.
  const outageMs = pacer.queueFor(run.job.params.model).outage?.lastedMs ?? 0;
  const sufferedMs = run.header?.batch === undefined ? Math.min(outageMs, waitedMs) : outageMs;
  if (isUnsent && sufferedMs >= wallBudgetOf(run))
    return { outcome: 'limit', reason: 'wall_budget', lost: run.conversation.loop.lost };

  const waitMs = Math.ceil(Math.min(Math.max(1, waitedMs * AWAY_SHARE), timings.longestLookMs));
  return { outcome: 'waiting', queued: { waitMs, isUnsent } };
}

function hasSentNothing({ execution, conversation: { attempts } }: RunState): boolean {
  const isTakeover = execution?.clockStartedAt !== undefined && attempts.length > 0;
  return !isTakeover && attempts.every((attempt) => attempt.execution !== execution?.token);
}

function wallBudgetOf({ execution }: RunState): number {
  return execution?.limits.wallBudgetMs ?? Infinity;
}
