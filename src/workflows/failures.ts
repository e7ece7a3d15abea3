import {
  ApplicationFailure,
  CancellationScope,
  ChildWorkflowFailure,
  isCancellation,
  rootCause,
  TemporalFailure,
} from '@temporalio/workflow';
import type { RunOutcome } from '../core/protocol.js';
import type { Ending, Outcome } from '../core/job/result.js';

/** How a thrown error ends a run. Anything but a Temporal failure is a bug or a hand-over, and passes through. */
export function endingFrom(error: unknown, outOfTime: boolean): Ending {
  if (!(error instanceof TemporalFailure)) throw error;
  // A call whose worker has died answers a cancellation with a timeout.
  if (outOfTime) return { status: 'aborted', reason: 'wall_budget' };
  if (isCancellation(error) || CancellationScope.current().consideredCancelled)
    return { status: 'cancelled' };
  if (error instanceof ApplicationFailure && error.type === 'spend_cap')
    return { status: 'aborted', reason: 'spend_cap' };
  const reason = error.cause instanceof ApplicationFailure ? error.cause.type : undefined;
  return { status: 'failed', reason: reason ?? 'internal', error: rootCause(error) ?? error.message };
}

/** Ends a run from whichever of its steps meets the monthly cap. */
export function capReached(): ApplicationFailure {
  return ApplicationFailure.nonRetryable('The monthly cap is reached.', 'spend_cap');
}

/** Guards and refusals complete the workflow. Only a real error fails it, once its result is stored. */
export function failIfFailed(outcome: RunOutcome): RunOutcome {
  if (outcome.status !== 'failed') return outcome;
  throw ApplicationFailure.nonRetryable(outcome.error, outcome.reason, outcome);
}

/** The outcome that `failIfFailed` put into a child's failure, if the child got that far. */
export function outcomeIn(error: unknown): Outcome | undefined {
  const cause = error instanceof ChildWorkflowFailure ? error.cause : undefined;
  return cause instanceof ApplicationFailure ? (cause.details?.[0] as Outcome | undefined) : undefined;
}
