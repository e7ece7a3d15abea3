/** One run: ask the model, act on its stop reason, and go on until it has finished or a limit says no. */
import { CancellationScope, continueAsNew, patched } from '@temporalio/workflow';
import { decide } from '../core/decide.js';
import type { ResearchInput, RunOutcome } from '../core/protocol.js';
import type { AbortReason, Ending } from '../core/result.js';
import { limitAhead } from '../core/loop-state.js';
import { endingFrom, failIfFailed } from './failures.js';
import { Run } from './run.js';

export async function research(input: ResearchInput): Promise<RunOutcome> {
  const run = await CancellationScope.nonCancellable(() => Run.open(input));
  if (run.settings.stored) return failIfFailed(run.settings.stored);

  const { clock } = run;
  const ending: Ending = input.cancel
    ? { status: 'cancelled' }
    : await clock.bound(() => converse(run)).catch((error: unknown) => endingFrom(error, clock.ranOut));
  return failIfFailed(await CancellationScope.nonCancellable(() => run.finish(ending)));
}

async function converse(run: Run): Promise<Ending> {
  // A 0.1.0 worker on the same queue does not know `writeUp`, and what it did has to replay.
  if (run.settings.writeUp && patched('write-up')) return writeUp(run, run.settings.writeUp);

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
