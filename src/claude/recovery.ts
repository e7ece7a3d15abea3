/** What to do after an attempt has failed, judged from the run's log. */
import { isThinking } from '../core/conversation/blocks.js';
import { isLost } from '../core/conversation/lost-attempts.js';
import type { Provider } from '../core/conversation/providers.js';
import type { Attempt, FailureRecord } from '../core/log/conversation-records.js';
import type { DroppedFeature } from '../core/job/notes.js';
import type { RunState } from '../core/log/run-state.js';
import { type Fault, settingNamesOf } from './errors.js';
import { mediaToDrop } from './media.js';
import { hasDropped, type PlannedRequest, planRequest } from './request.js';
import { ownEffortFor } from './short-calls.js';

const MAX_LOST_ATTEMPTS = 5;
const MAX_TRIES_UNREACHED = 4;
const MAX_CONTAINER_ERRORS = 3;

type Dropped = Pick<FailureRecord, 'concession' | 'media' | 'isGuess' | 'tooLarge'>;

/** The part of the request to do without from now on, if the fault points to one. */
export function dropAfter(run: RunState, attempt: Attempt, fault: Fault): Dropped {
  if (fault.errorClass === 'server_error' && attempt.container)
    return keepsFailing(run, attempt) && !planRequest(run, attempt.ask).awaitsCode
      ? { concession: 'container' }
      : {};
  if (fault.retry || !fault.answered) return {};

  const planned = planRequest(run, attempt.ask);
  const media = mediaToDrop(run, planned.wholeMessages, fault);
  if (media) return { concession: 'media', ...media };
  return {
    concession: unservedSetting(run, attempt, fault, planned) ?? featureToDrop(run, attempt, fault, planned),
  };
}

/**
 * A setting that a cloud or a gateway may lack. Each reports that with its own status and wording, so several are
 * matched.
 */
function unservedSetting(
  run: RunState,
  { ask }: Attempt,
  { errorClass, message }: Fault,
  { params }: PlannedRequest,
): DroppedFeature | undefined {
  if (!['invalid_request', 'not_found', 'permission'].includes(errorClass)) return undefined;
  if (
    params.output_config?.format &&
    /output_(config|format)(?!\.effort)|structured.outputs?|schema/i.test(message)
  )
    return 'output_format';
  if (ownEffortFor(run.job, ask) && !hasDropped(run, 'effort') && /effort|output_config/i.test(message))
    return 'effort';
  const blamesModel =
    errorClass !== 'invalid_request' || /model (id|name)|(invalid|unknown) model/i.test(message);
  return blamesModel && run.job.fallbackModel && !hasDropped(run, 'model') ? 'model' : undefined;
}

function keepsFailing(run: RunState, attempt: Attempt): boolean {
  const before = run.conversation.attemptsAtNext
    .filter((other) => other !== attempt)
    .slice(1 - MAX_CONTAINER_ERRORS);
  const alike = before.filter(
    ({ container, failure }) => container && failure?.errorClass === 'server_error',
  );
  return alike.length + 1 >= MAX_CONTAINER_ERRORS;
}

function featureToDrop(
  run: RunState,
  attempt: Attempt,
  fault: Fault,
  { params, ownMark }: PlannedRequest,
): DroppedFeature | undefined {
  if (!['invalid_request', 'not_found', 'request_too_large'].includes(fault.errorClass)) return undefined;
  const mentions = (words: RegExp): boolean => words.test(`${fault.code ?? ''} ${fault.message}`);
  const hasThinking = params.messages.some(
    ({ content }) => Array.isArray(content) && content.some(isThinking),
  );

  if (ownMark && mentions(/cache_control/)) return ownMark;
  if (attempt.container && mentions(/container/i)) return 'container';
  if (attempt.byToken) return 'token';
  if (hasThinking && mentions(/thinking/i) && mentions(/signature|binding|bound|modified|invalid `?data/i))
    return 'thinking';
  if (run.job.resumption && !hasDropped(run, 'resumption') && mentions(/resumption/i)) return 'resumption';
  if (run.job.compaction && !hasDropped(run, 'compaction') && mentions(/compact|context_management/i))
    return 'compaction';
  return undefined;
}

/** Why no further attempt should be made at the next segment, if there is a reason. */
export function reasonToGiveUp(
  run: RunState,
  worker: { hasReached: boolean; provider: Provider },
): { reason: string; error: string } | undefined {
  const attempts = run.conversation.attemptsAtNext.filter(
    ({ execution }) => execution === run.execution?.token,
  );
  const last = attempts.findLast(({ failure }) => failure)?.failure?.error ?? 'the worker died';

  // Only one wrap-up call was held back from the limit.
  if (attempts.some((attempt) => attempt.ask === 'wrap_up' && isLost(attempt)))
    return { reason: 'wrap_up', error: last };
  if (attempts.filter(isLost).length >= MAX_LOST_ATTEMPTS) {
    return {
      reason: 'lost_attempts',
      error: `${MAX_LOST_ATTEMPTS} responses in a row broke off, and each may have been billed. The last: ${last}. Resume the run to try again.`,
    };
  }
  const hasReached =
    worker.hasReached ||
    run.conversation.segments.length > 0 ||
    [...run.conversation.unstored.values()].some(
      (attempt) => isLost(attempt) || attempt.failure?.errorClass !== 'connection',
    );
  if (!hasReached && attempts.length >= MAX_TRIES_UNREACHED) {
    return {
      reason: 'unreachable',
      error: `The API could not be reached: ${last}. Check the network and ${settingNamesOf(worker.provider).address}, then resume the run.`,
    };
  }
  return undefined;
}
