/**
 * A command whose run or batch is already running joins it. If it asks for more than that work does, it waits and then
 * does the rest.
 */
import { LonghaulError } from '../core/errors.js';
import { hasAnswer } from '../core/job/research-rules.js';
import { termsOfJob } from '../queries/job-terms.js';
import { addsTask } from '../series/carry-on.js';
import type { BatchLog, Log, RunLog, Store } from '../store/store.js';
import type { Start } from './begin.js';
import type { Context } from './context.js';
import { awaitEnd } from './follow.js';
import { liveStatus } from './temporal/liveness.js';
import { startOrJoin, type StartOptions } from './start.js';

export interface Prepared {
  start: Start;
  options: StartOptions;
}

/** `prepare` is asked again after each wait, since what is left to do will have changed. */
export async function startInTurn(
  context: Context,
  prepare: () => Prepared | Promise<Prepared>,
): Promise<void> {
  for (;;) {
    const { start, options } = await prepare();
    const outcome = await startOrJoin(context, start, options);
    if (outcome !== 'joined' || !(await asksForMore(context.store, start))) return;
    await waitFor(context, start.log);
  }
}

/** For a command that can only work on what has ended. */
async function waitIfRunning(context: Context, log: Log): Promise<void> {
  if ((await liveStatus(context, await log.sync())) === 'running') await waitFor(context, log);
}

async function waitFor(context: Context, log: Log): Promise<void> {
  if (context.neverWaits)
    throw new LonghaulError(
      `${log.state.id} is running, and does less than this asks. Ask again when it has ended.`,
    );
  context.config.onInfo(`Waiting for ${log.state.id} to end. This command will then do the rest.`);
  await awaitEnd(context, log);
}

/**
 * Whether the command wants jobs or tasks that the running execution lacks. Different limits alone are no reason to
 * wait.
 */
async function asksForMore(store: Store, start: Start): Promise<boolean> {
  if (start.kind === 'run') {
    const { execution } = start.log.state;
    return (
      execution !== undefined &&
      (addsTask(start.terms, execution) || (!!start.terms.wrapUp && !execution.wrapUp))
    );
  }
  const { log, terms, manifest } = start;
  const { plan } = log.state;
  if (plan.tasksOnly && !terms.tasksOnly) return true;
  if ((terms.first ?? Infinity) > (plan.first ?? Infinity)) return true;
  for await (const entry of store.jobsOf(log))
    if (addsTask(termsOfJob(terms, manifest?.entries[entry.index] ?? entry), termsOfJob(plan, entry)))
      return true;
  return false;
}

/** For a command that adds a task to a run: waits for one that is running, and refuses one that has no answer. */
export async function untilAnswered(context: Context, log: RunLog, verb: string): Promise<void> {
  await waitIfRunning(context, log);
  const run = log.state;
  const status = run.result?.outcome.status ?? 'unfinished';
  if (!hasAnswer(run))
    throw new LonghaulError(
      `Only an answer can be ${verb}, and ${run.id} is ${status}. See: longhaul show ${run.id}`,
    );
}

/** For a command that adds a task to a batch: waits for one that is running, and refuses one that was interrupted. */
export async function untilEnded(context: Context, log: BatchLog, verb: string): Promise<void> {
  await waitIfRunning(context, log);
  const { id, plan, result } = log.state;
  if (!result && !plan.tasksOnly && (await context.liveStatus(log)) !== 'running')
    throw new LonghaulError(
      `${id} has not ended. ${verb} it when it has, or stop it first: longhaul cancel ${id}`,
    );
}
