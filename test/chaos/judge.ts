/**
 * Holds what Longhaul says of a run (`details`, as `show --json` prints it) against the simulator's own record of
 * its `requests`. Returns the broken promises.
 */
export function judge({ details, requests }, undisturbed) {
  const broken = {
    lost: details.status !== 'completed',
    requestedAgain: details.segments.some((segment) => wasRequestedAgain(segment, details, requests)),
    unaccounted: requests.some(({ turn }) => hasUnaccounted(turn, details, requests)),
    answerDiffers: ['answer', 'text'].some((field) => details.result?.[field] !== undisturbed[field]),
  };
  return Object.keys(broken).filter((promise) => broken[promise]);
}

/** A rival attempt that began before the commit may still reach the API just after it. */
function wasRequestedAgain({ number, startedAt, durationMs }, { attempts }, requests) {
  const storedAt = Date.parse(startedAt) + durationMs;
  const beganInTime = ({ requestId }) =>
    attempts.some((attempt) => attempt.requestId === requestId && Date.parse(attempt.startedAt) <= storedAt);
  return requests.some(
    (request) => request.turn === number - 1 && request.at > storedAt && !beganInTime(request),
  );
}

/** An attempt whose worker died has no request id, so each such attempt can answer for one response. */
function hasUnaccounted(turn, { attempts }, requests) {
  const billed = attempts.filter(({ segment, outcome }) => segment === turn + 1 && outcome !== 'rejected');
  const unknown = requests.filter(
    (request) =>
      request.turn === turn &&
      request.outcome === 'served' &&
      !billed.some(({ requestId }) => requestId === request.requestId),
  );
  return unknown.length > billed.filter(({ outcome, requestId }) => outcome === 'lost' && !requestId).length;
}
