/** What to do after an attempt has failed, judged from the run's ledger. */
import { isLost } from '../core/ledger.js';
import type { DroppedFeature } from '../core/records.js';
import type { Attempt, RunState } from '../core/run-state.js';
import type { Fault } from './errors.js';

const MAX_LOST_ATTEMPTS = 5;
const MAX_TRIES_UNREACHED = 4;
const MAX_CONTAINER_ERRORS = 3;

/** The optional part of the request to do without from now on, if the fault points to one. */
export function featureToDrop(
  run: RunState,
  attempt: Attempt,
  fault: Fault,
  awaitsCode: boolean,
): DroppedFeature | undefined {
  if (fault.errorClass === 'server_error' && attempt.container && !awaitsCode) {
    const before = run.attemptsAtNext.filter((other) => other !== attempt).slice(1 - MAX_CONTAINER_ERRORS);
    const alike = before.filter(
      ({ container, failure }) => container && failure?.errorClass === 'server_error',
    );
    return alike.length + 1 >= MAX_CONTAINER_ERRORS ? 'container' : undefined;
  }
  if (fault.retry || !['invalid_request', 'not_found', 'request_too_large'].includes(fault.errorClass))
    return undefined;

  const mentions = (words: RegExp): boolean => words.test(`${fault.code ?? ''} ${fault.message}`);
  const isNew = (concession: DroppedFeature): boolean =>
    ![...run.unstored.values()].some(({ failure }) => failure?.concession === concession);
  if (attempt.container && mentions(/container/i)) return 'container';
  if (attempt.byToken) return 'token';
  if (run.job.resumption && isNew('resumption') && mentions(/resumption/i)) return 'resumption';
  if (run.job.compaction && isNew('compaction') && mentions(/compact|context_management/i))
    return 'compaction';
  return undefined;
}

/** Why no further attempt should be made at the next segment, if there is a reason. */
export function reasonToGiveUp(run: RunState): { reason: string; error: string } | undefined {
  const attempts = run.attemptsAtNext.filter(({ execution }) => execution === run.execution?.token);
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
    run.segments.length > 0 ||
    [...run.unstored.values()].some(({ failure }) => failure?.errorClass !== 'connection');
  if (!hasReached && attempts.length >= MAX_TRIES_UNREACHED) {
    return {
      reason: 'unreachable',
      error: `The API could not be reached: ${last}. Check the network and ANTHROPIC_BASE_URL, then resume the run.`,
    };
  }
  return undefined;
}
