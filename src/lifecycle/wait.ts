/** Waiting for work that another process does, without ever taking it over. */
import { setTimeout as delay } from 'node:timers/promises';
import { isRpcError, LonghaulError } from '../core/errors.js';
import { durationMs } from '../jobs/duration.js';
import { hasDied, isAlive } from '../local/process.js';
import { isOwed } from '../store/owed.js';
import type { Log, RunLog } from '../store/store.js';
import type { Context } from './context.js';
import { lookAfter } from './follow.js';
import { startTable, tableOf } from './list-table.js';
import { ifNightIsDue, STARTING_MS } from './schedules/due-nights.js';
import { describeSchedule, runningNightOf } from './schedules/temporal-copy.js';
import { noteOutage } from './store-outage.js';
import {
  isOwnerAtWork,
  isWorkflowRunning,
  promptly,
  unservedNotice,
  warnIfUnserved,
} from './temporal/liveness.js';

const FIRST_LOOK_MS = 100;
const LONGEST_LOOK_MS = 1000;

export interface WaitOptions {
  /** Such as `90s` or `2h`. @default no limit */
  timeout?: string;
  /** @internal When the timeout began to run, if that was before this call. */
  from?: number;
}

/** `interrupted` means that the process which had the work is gone, so that only `resume` can carry it on. */
export type WaitOutcome = 'ended' | 'timeout' | 'interrupted';

export function wait(context: Context, log: Log, options: WaitOptions = {}): Promise<WaitOutcome> {
  return keepLooking(context, options, () => look(context, log));
}

/** Temporal starts a night, but the store has it only once a worker has begun it. Until then its name means the last one. */
export function awaitNight(
  context: Context,
  name: string,
  options: WaitOptions,
): Promise<'stored' | 'timeout'> {
  let serverDownAt = -Infinity;
  return keepLooking(context, options, async () => {
    const client = await context.clientIfUp();
    if (!client) serverDownAt = Date.now();
    // A server that has just come back may not have got to the night yet.
    const due = Date.now() - serverDownAt < STARTING_MS && (await ifNightIsDue(context.store, name));
    if (due) {
      if (!client) context.noteOnce(unservedNotice(due.taskQueue));
      return undefined;
    }
    const schedule = client && (await promptly(client, () => describeSchedule(client, name)));
    const id = schedule && runningNightOf(schedule);
    if (!schedule || id === undefined || (await context.store.batch(id).sync()).state.execution)
      return 'stored';
    await warnIfUnserved(context, schedule.action);
    return undefined;
  });
}

async function keepLooking<Outcome>(
  context: Context,
  { timeout, from = Date.now() }: WaitOptions,
  lookOnce: () => Promise<Outcome | undefined>,
): Promise<Outcome | 'timeout'> {
  const deadline = timeout === undefined ? Infinity : from + durationMs(timeout, 'The timeout');
  for (let lookMs = FIRST_LOOK_MS; ; lookMs = Math.min(lookMs * 1.5, LONGEST_LOOK_MS)) {
    const outcome = await lookOnce().catch((error: unknown) => noteOutage(context, error));
    if (outcome) return outcome;
    if (Date.now() >= deadline) return 'timeout';
    await delay(Math.min(lookMs, deadline - Date.now()));
    context.closed.throwIfAborted();
  }
}

async function look(context: Context, log: Log): Promise<WaitOutcome | undefined> {
  const { execution, result } = (await log.sync()).state;
  if (result && log.kind === 'batch') return 'ended';
  if (result && log.kind === 'run') {
    const finishing = execution?.out ? await finishingOf(context, log) : 'done';
    if (finishing === 'done') return lookAtTable(context, log);
    return finishing === 'interrupted' ? finishing : undefined;
  }
  if (execution && !execution.owner) {
    await lookAfter(context, log, execution);
    return undefined;
  }
  if ((await context.liveStatus(log)) !== 'interrupted') return undefined;
  // The worker may have exited because the work has just ended, so read the log once more.
  return (await log.sync()).state.result ? look(context, log) : 'interrupted';
}

/** A list has ended when its table has. */
async function lookAtTable(context: Context, log: RunLog): Promise<WaitOutcome | undefined> {
  const { execution } = log.state;
  if (execution && context.owns(execution)) await startTable(context, log);
  const { id, isDue } = await tableOf(context.store, log);
  if (!isDue) return id === undefined ? 'ended' : look(context, context.store.batch(id));
  const willStart = execution?.owner
    ? isAlive(execution.owner)
    : (await finishingOf(context, log)) === 'running';
  // The process that starts the table may have done so just now, and then exited.
  return willStart || !(await tableOf(context.store, log)).isDue ? undefined : 'interrupted';
}

/** After it has stored a run's result, a worker writes `out` and starts a list's table. Whoever waits needs both. */
async function finishingOf(context: Context, log: RunLog): Promise<'running' | 'interrupted' | 'done'> {
  const { id, execution, result } = log.state;
  if (!execution) return 'done';
  // A worker exits just after its workflow ends, so its death is looked for first.
  const wasDead = hasDied(execution.owner);
  const lacksFolder = result?.outcome.status !== 'cancelled' && (await isOwed(context.store, log, 'folder'));
  if (wasDead && lacksFolder) return 'interrupted';

  const workflow = await workflowStateOf(context, id, execution.taskQueue);
  if (wasDead) return workflow === 'served' || workflow === 'unserved' ? 'interrupted' : 'done';
  // If it has died while Temporal was asked, the next look tells what it has left undone.
  if (workflow === 'served' || hasDied(execution.owner)) return 'running';
  // A worker on this machine starts Temporal again, and polls it a little later.
  const willWrite = lacksFolder && workflow !== 'closed' && (await isOwnerAtWork(context.store, log));
  return willWrite ? 'running' : 'done';
}

async function workflowStateOf(
  context: Context,
  id: string,
  taskQueue: string,
): Promise<'served' | 'unserved' | 'closed' | 'unknown'> {
  try {
    const client = await context.clientIfUp();
    if (!client) return 'unknown';
    if (!(await isWorkflowRunning(client, id))) return 'closed';
    return (await context.isServed(taskQueue)) ? 'served' : 'unserved';
  } catch (error) {
    // The result is worth having even when Temporal does not answer.
    if (error instanceof LonghaulError || isRpcError(error)) return 'unknown';
    throw error;
  }
}
