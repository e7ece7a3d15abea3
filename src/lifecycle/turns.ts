/** A command that finds its run or batch at work joins it. If that work does less than it asks, it takes its turn after. */
import { LonghaulError } from '../core/errors.js';
import { termsOfJob } from '../queries/job-terms.js';
import { addsTask } from '../series/carry-on.js';
import type { Log, Store } from '../store/store.js';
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
export async function waitIfRunning(context: Context, log: Log): Promise<void> {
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

/** Whether the command wants jobs or tasks that the running execution lacks. Other limits do not count: it keeps its own. */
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
