/** One run: ask the model, act on its stop reason, and go on until it has finished or a limit says no. */
import { CancellationScope, continueAsNew, patched } from '@temporalio/workflow';
import { decide } from '../core/conversation/decide.js';
import { limitAhead } from '../core/conversation/loop-state.js';
import type { ResearchInput, RunOutcome } from '../core/protocol.js';
import type { AbortReason, Ending } from '../core/job/result.js';
import { researchDeeply } from './deep.js';
import { endingFrom, failIfFailed } from './failures.js';
import { Run } from './run.js';
import { doTask } from './side-runs.js';

export async function research(input: ResearchInput): Promise<RunOutcome> {
  const run = await CancellationScope.nonCancellable(() => Run.open(input));
  if (run.settings.stored) return failIfFailed(run.settings.stored);

  const { clock } = run;
  const ending: Ending = input.cancel
    ? { status: 'cancelled' }
    : await clock.bound(() => carryOut(run)).catch((error: unknown) => endingFrom(error, clock.ranOut));
  return failIfFailed(await CancellationScope.nonCancellable(() => run.finish(ending)));
}

/** A 0.1.0 worker on the same queue knows none of these settings, and what it did has to replay. */
async function carryOut(run: Run): Promise<Ending> {
  const { writeUp: endingAfterWriteUp, isDeep, tasks } = run.settings;
  if (endingAfterWriteUp && patched('write-up')) return writeUp(run, endingAfterWriteUp);

  const ending = isDeep && patched('side-runs') ? await researchDeeply(run) : await converse(run);
  if (ending.status === 'completed' && tasks && patched('side-runs'))
    for (const task of tasks) await doTask(run, task);
  return ending;
}

async function converse(run: Run): Promise<Ending> {
  for (;;) {
    const next = decide(run.loop, run.settings.policy);
    if (next.ending) return next.ending;

    const limit = limitAhead(run.loop, run.settings.limits);
    if (limit) return stopAt(limit, run);

    if (run.historyIsLong)
      await continueAsNew<typeof research>({ execution: run.ref.execution, deadline: run.clock.deadline });

    const outcomes = await run.runTools(next.calls);
    if (outcomes.includes('needs_approval')) return { status: 'needs_approval' };

    // Lost attempts can use up a limit between retries, where only the activity sees it.
    const limitWhileRetrying = await run.request(next.ask);
    if (limitWhileRetrying) return stopAt(limitWhileRetrying, run);
  }
}

async function stopAt(reason: AbortReason, run: Run): Promise<Ending> {
  if (run.settings.policy.wrapUp && reason !== 'wall_budget') await run.wrapUp();
  return { status: 'aborted', reason };
}

async function writeUp(run: Run, ending: Ending): Promise<Ending> {
  // An open Message Batch is collected first, in place of what was asked for.
  if (run.settings.ordered) await run.wrapUp();
  await run.wrapUp();
  return ending;
}
