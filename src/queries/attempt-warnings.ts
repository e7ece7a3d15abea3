import type { Outcome } from '../core/job/result.js';
import { spendingOf } from '../core/job/spending.js';
import type { DroppedFeature } from '../core/log/conversation-records.js';
import type { RunState } from '../core/log/run-state.js';
import { dollars, plural } from '../core/text.js';

const DROPPED_FEATURES: Record<DroppedFeature, string> = {
  container: 'The code container had expired or kept failing, so the run went on without it and its files',
  token: 'A resumption token was refused, so a plain continuation was used',
  resumption: 'The API refused resumption, so the run went on without it',
  compaction: 'The API refused compaction, so the run went on without it',
  media: 'The API refused an image or a document, so the model was given a note in its place',
  thinking: "The API refused the model's earlier thinking, so the run went on without it",
  cache_mark: 'The API refused a second cache mark, so the run went on with one',
  cache: 'The API refused prompt caching, so the run went on without it',
};

/** What went wrong with a run's requests, or makes its cost uncertain. */
export function* attemptWarnings(run: RunState, outcome: Outcome): Generator<string> {
  const { attempts, estimatedCostUsd } = outcome.lost;
  if (attempts > 0) {
    yield `${plural(attempts, 'attempt')} gave no segment and may have been billed. Limits count ${dollars(estimatedCostUsd)} for that.`;
  }
  for (const { failure } of run.conversation.unstored.values()) {
    if (failure?.concession) yield `${DROPPED_FEATURES[failure.concession]} (${failure.error}).`;
  }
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
