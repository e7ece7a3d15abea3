/** One run: ask the model, act on its stop reason, and go on until it has finished or a limit says no. */
import { CancellationScope, continueAsNew } from '@temporalio/workflow';
import { decide } from '../core/decide.js';
import type { ResearchInput } from '../core/protocol.js';
import type { AbortReason, Ending, Outcome } from '../core/result.js';
import { limitAhead } from '../core/loop-state.js';
import { endingFrom, failIfFailed } from './failures.js';
import { Run } from './run.js';
import { WallClock } from './wall-clock.js';

export async function research(input: ResearchInput): Promise<Outcome> {
  const run = await CancellationScope.nonCancellable(() => Run.open(input));
  if (run.settings.stored) return failIfFailed(run.settings.stored);

  const clock = new WallClock(run.settings, input.deadline);
  const ending: Ending = input.cancel
    ? { status: 'cancelled' }
    : await clock
        .bound(() => converse(run, clock))
        .catch((error: unknown) => endingFrom(error, clock.ranOut));
  return failIfFailed(await CancellationScope.nonCancellable(() => run.finish(ending)));
}

async function converse(run: Run, clock: WallClock): Promise<Ending> {
  for (;;) {
    const next = decide(run.loop, run.settings.policy);
    if (next.ending) return next.ending;

    const limit = limitAhead(run.loop, run.settings.limits);
    if (limit) return stopAt(limit, run);

    if (run.historyIsLong)
      await continueAsNew<typeof research>({ execution: run.ref.execution, deadline: clock.deadline });

    const outcomes = await run.runTools(next.calls);
    if (outcomes.includes('needs_approval')) return { status: 'needs_approval' };

    // Lost attempts can use up a limit between retries, where only the activity sees it.
    const limitWhileRetrying = await run.request(next.ask);
    if (limitWhileRetrying) return stopAt(limitWhileRetrying, run);
  }
}

async function stopAt(reason: AbortReason, run: Run): Promise<Ending> {
  if (run.settings.policy.wrapUp) await run.wrapUp();
  return { status: 'aborted', reason };
}
