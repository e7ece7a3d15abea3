import type { Outcome } from '../core/job/result.js';
import { spendingOf } from '../core/job/spending.js';
import type { RunState } from '../core/log/run-state.js';
import { dollars, plural } from '../core/text.js';
import { describeNote } from '../render/notes.js';

/** What went wrong with a run's requests, or makes its cost uncertain. */
export function* attemptWarnings(run: RunState, outcome: Outcome): Generator<string> {
  const { attempts, estimatedCostUsd } = outcome.lost;
  if (attempts > 0) {
    yield `${plural(attempts, 'attempt')} gave no segment and may have been billed. Limits count ${dollars(estimatedCostUsd)} for that.`;
  }
  yield* run.conversation.concessions.map(describeNote);
  const lastError = run.conversation.attemptsAtNext.findLast(
    ({ failure }) => failure && failure.errorClass !== 'cancelled',
  );
  if (lastError?.failure && outcome.status !== 'failed') {
    yield `The last ${lastError.ask === 'wrap_up' ? 'wrap-up call' : 'request'} failed: ${lastError.failure.error}`;
  }
  if (run.conversation.openMessageBatch) {
    yield `The Message Batch ${run.conversation.openMessageBatch.messageBatchId ?? ''} may still be running. Resuming the run collects it.`;
  }

  for (const model of spendingOf(run).unpriced) {
    yield `There is no price for the model ${model}, so it was charged at the most expensive known rates. See LONGHAUL_PRICES.`;
  }
}
