/** Holds what Longhaul says of a night against the simulator's record of its requests, and against a calm night. */
import { isDeepStrictEqual } from 'node:util';
import { pricesWith } from '../../../src/jobs/prices.js';
import { judgeLook } from './judge-look.js';
import { OUTPUT_TOKENS, SHAPES, tagIn } from './jobs.js';
import { timings } from './timings.js';

const PRICES = pricesWith({});
const ROUNDING_USD = 1e-6;

/** Returns the violations, each as `[promise, what happened]`. `calm` is what `endingsOf` gave for a calm batch. */
export function judge(night, calm) {
  const turns = turnsOf(night.requests, night.runs);
  const found = {
    ending: night.batches.flatMap((batch) => wrongEndings(batch, calm)),
    'bought again': [...turns.flatMap(boughtAgain), ...night.unexpected],
    ledger: [
      ...turns.flatMap(unaccounted),
      ...wrongTotals(night, turns),
      ...night.looks.flatMap((look) => wrongCap(look, night)),
    ],
    budget: [
      ...night.batches.flatMap((batch) => overspending(batch, night.requests)),
      ...night.looks.flatMap((look) => pastCap(look, night)),
    ],
    files: [
      ...night.halves.map((name) => `${name} was half written`),
      ...night.batches.flatMap((batch) => wrongFiles(batch, calm)),
    ],
  };
  const violations = Object.entries(found).flatMap(([promise, all]) => all.map((what) => [promise, what]));
  return [...violations, ...night.looks.flatMap(judgeLook)];
}

/** What each job of a batch has left in the output folder, without all that faults may rightly change. */
export function endingsOf({ keys, files }) {
  const lines = linesOf(files['results.jsonl'] ?? '');
  return keys.map((key) => {
    const line = lines.find((each) => each?.key === key) ?? {};
    const { status, reason, stopReason, segments, answer, text, partial, claims, sources, branches } = line;
    const ending = {
      result: { status, reason, stopReason, segments, answer, text, partial, claims, sources },
      branches: branches?.map(({ question, status }) => ({ question, status })),
      files: [files[`${key}.md`], files[`${key}.partial.md`]],
    };
    return { key, ...JSON.parse(JSON.stringify(ending).replaceAll(key, 'the job')) };
  });
}

/** The two ways in which faults alone may end a run, by docs/costs.md and docs/durability.md. */
export function isDocumentedStop({ status, reason, ended, attempts }) {
  const last = attempts.filter(({ turn }) => turn === Math.max(...attempts.map((each) => each.turn)));
  if (status !== 'failed') return false;
  // An attempt counts as lost until its worker says otherwise, which may be after the run has given up.
  // The log has only the later time of the result. A worker that was replaced can speak between the two.
  const wasLost = (attempt) =>
    attempt.outcome === 'lost' ||
    attempt.ended > ended ||
    attempt.ended - attempt.began > timings.heartbeatTimeoutMs;
  if (reason === 'lost_attempts') return last.filter(wasLost).length >= 5;
  return reason === 'unreachable' && last.filter(({ error }) => error === 'connection').length >= 4;
}

export function isHalfWritten(name, text, jobs = text.trimEnd().split('\n').length) {
  if (name === 'results.jsonl') return linesOf(text).filter(Boolean).length !== jobs;
  // A ZIP archive ends with the record that locates its directory.
  if (name.endsWith('.xlsx')) return !text.slice(-22).includes('PK\x05\x06');
  return name.endsWith('.html') ? !text.trimEnd().endsWith('</html>') : !text.endsWith('\n');
}

function linesOf(text) {
  return text.split('\n').map((line) => {
    try {
      return JSON.parse(line);
    } catch {
      return undefined;
    }
  });
}

/** Each response that was wanted, with the requests that the simulator got for it and the attempts in the ledger. */
function turnsOf(requests, runs) {
  const turns = new Map();
  const turnOf = (prompt, turn) => {
    const key = `${turn} ${prompt}`;
    const name = `turn ${turn} of ${JSON.stringify(prompt.slice(0, 120))}`;
    return turns.get(key) ?? turns.set(key, { name, requests: [], attempts: [] }).get(key);
  };
  for (const request of requests) turnOf(request.prompt, request.turn).requests.push(request);
  for (const { prompt, attempts } of runs) {
    const isUnanswered = !attempts.some(({ outcome }) => outcome === 'stored');
    for (const attempt of attempts) turnOf(prompt, attempt.turn).attempts.push({ ...attempt, isUnanswered });
  }
  return [...turns.values()];
}

const calmFor = (calm, key) => calm.find((each) => tagIn(each.key).shape === tagIn(key).shape);
/** How far such a job gets depends on what its lost attempts cost. */
const isEndless = (key) => tagIn(key).shape === 'endless';
/** A deep run goes on without a branch that has stopped. */
const lacksBranch = ({ runs }, key) =>
  tagIn(key).shape === 'deep' && runs.some((run) => tagIn(run.prompt).tag === key && isDocumentedStop(run));

function wrongEndings(batch, calm) {
  return endingsOf(batch).flatMap(({ key, result, branches }, index) => {
    const { id, status, reason } = batch.result.jobs[index];
    const expected = calmFor(calm, key);
    const isRight = isEndless(key)
      ? reason === 'max_cost' ||
        (status === 'not_started' && index >= batch.concurrency) ||
        batch.runs.some((run) => run.id === id && isDocumentedStop(run))
      : isDeepStrictEqual([status, result, branches], [result.status, expected.result, expected.branches]);
    return isRight || lacksBranch(batch, key) ? [] : `${key} ended as ${status}: ${JSON.stringify(result)}`;
  });
}

/** A rival attempt that was under way at the commit may still send its request after it. */
function boughtAgain({ name, requests, attempts }) {
  const [stored, ...again] = attempts.filter(({ outcome }) => outcome === 'stored');
  if (!stored) return [];
  if (again.length > 0) return `${name} is stored in ${again.length + 1} runs`;
  // The results of a Message Batch wait to be collected, so none is ever lost.
  if (requests.filter((request) => isServed(request) && request.via === 'batch').length > 1)
    return `${name} was served by two Message Batches`;
  const late = requests.filter(({ sentAt }) => sentAt > stored.ended);
  const rivals = attempts.filter(
    ({ outcome, began, ended = Infinity, error }) =>
      outcome !== 'stored' && error !== 'overtaken' && began <= stored.ended && ended >= stored.ended,
  );
  return late.length > rivals.length ? `${name} was requested after it was stored` : [];
}

/** A stream that began may be billed. An attempt whose worker died has no ids, so it answers for any one request. */
function unaccounted({ name, requests, attempts }) {
  const counted = attempts.filter(({ outcome }) => outcome !== 'rejected');
  const isFor = (attempt, request) =>
    attempt.messageId ? attempt.messageId === request.messageId : attempt.requestId === request.requestId;
  const unknown = requests.filter((request) => request.usage && !counted.some((one) => isFor(one, request)));
  const nameless = counted.filter(({ messageId, requestId }) => !messageId && !requestId);
  return [
    ...(unknown.length > nameless.length ? [`${name} has a response that is in no ledger`] : []),
    ...requests.flatMap(({ invalid }) => (invalid ? `${name} was an invalid request: ${invalid}` : [])),
  ];
}

const priceOf = ({ model, via }) =>
  ((PRICES[model].output * OUTPUT_TOKENS) / 1e6) * (via === 'batch' ? 0.5 : 1);
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const billFor = (requests) => sum(requests.filter(isServed).map(priceOf));

/** Stored responses are charged exactly, and the estimate for lost ones covers the rest of the bill. */
function wrongTotals({ results }, turns) {
  const stored = sum(results.map(({ costUsd, lost }) => costUsd - lost.costUsd));
  const counted = stored + sum(results.map(({ lost }) => lost.estimatedCostUsd));
  const isStored = ({ attempts }) => attempts.some(({ outcome }) => outcome === 'stored');
  const due = sum(
    turns.filter(isStored).map(({ requests }) => billFor(requests.filter(isServed).slice(0, 1))),
  );
  // A run that never got a segment has nothing sure to estimate by, even if another batch's run has got its turn.
  const estimable = ({ requests, attempts }) => {
    const blind = attempts.filter(
      (each) => each.outcome === 'lost' && each.isUnanswered && each.lacksEstimate,
    );
    return requests.filter(isServed).slice(blind.length);
  };
  const bill = billFor(
    turns.filter((turn) => isStored(turn) || turn.requests[0]?.turn > 0).flatMap(estimable),
  );
  return [
    ...(Math.abs(stored - due) > ROUNDING_USD ? [`responses worth $${due} are charged at $${stored}`] : []),
    ...(counted < bill - ROUNDING_USD ? [`the bill is $${bill}, and $${counted} is counted`] : []),
  ];
}

const isServed = ({ outcome }) => outcome === 'served';

/** A job can pass its limit by one request, and a batch its budget by one for each job that runs at once. */
function overspending({ keys, budgetUsd, concurrency }, requests) {
  if (!budgetUsd) return [];
  const request = Math.max(...requests.map(priceOf));
  const limits = [
    ['the batch', requests, budgetUsd + concurrency * request],
    ...keys.map((key) => [
      key,
      requests.filter(({ prompt }) => tagIn(prompt).tag === key),
      SHAPES.endless.job.limits.maxCostUsd + request,
    ]),
  ];
  return limits.flatMap(([name, own, most]) =>
    billFor(own) > most + ROUNDING_USD ? `${name} was billed $${billFor(own)}, over $${most}` : [],
  );
}

/** With no process left, nothing is reserved. The month covers the bill, and counts no more than its runs do. */
function wrongCap({ when, at, cap, countedUsd }, { requests, runs }) {
  if (!cap) return [];
  const unanswered = runs.filter(
    ({ attempts }) => !attempts.some((one) => one.outcome === 'stored' && one.ended <= at),
  );
  const least = billUntil(at, requests) - unestimated(at, unanswered) * dearestOf(requests);
  const isRight =
    cap.reservedUsd === 0 && cap.spentUsd > least - ROUNDING_USD && cap.spentUsd < countedUsd + ROUNDING_USD;
  return isRight
    ? []
    : `${when}, $${least} is billed, the runs count $${countedUsd}, and the cap ${JSON.stringify(cap)}`;
}

/** All responses are of one size, so a cap is passed by one, and by those that were lost with nothing to estimate them by. */
function pastCap({ when, at, cap }, { requests, runs }) {
  if (!cap) return [];
  const [bill, most] = [
    billUntil(at, requests),
    cap.capUsd + (1 + unestimated(at, runs)) * dearestOf(requests),
  ];
  return bill > most + ROUNDING_USD ? `${when}, the bill is $${bill}, over $${most}` : [];
}

const billUntil = (at, requests) => billFor(requests.filter(({ sentAt }) => sentAt <= at));
const dearestOf = (requests) => Math.max(0, ...requests.map(priceOf));
const unestimated = (at, runs) =>
  runs
    .flatMap(({ attempts }) => attempts)
    .filter(({ outcome, began, lacksEstimate }) => outcome === 'lost' && lacksEstimate && began <= at).length;

function wrongFiles(batch, calm) {
  const missing = ['report.html', 'results.jsonl'].filter((name) => !(name in batch.files));
  const differing = endingsOf(batch).filter(
    ({ key, files }) =>
      !isEndless(key) && !lacksBranch(batch, key) && !isDeepStrictEqual(files, calmFor(calm, key).files),
  );
  return [...missing.map((name) => `${name} is missing`), ...differing.map(({ key }) => `${key}.md differs`)];
}
