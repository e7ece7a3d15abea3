import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { table } from '../../src/cli/views/table.js';
import { FAULTS } from './faults.js';
import { judge } from './judge.js';
import { openLane } from './lane.js';
import { TURNS } from './story.js';

const KINDS = Object.keys(FAULTS);
const COUNT = Number(process.env.CHAOS_CRASHES ?? KINDS.length);
const SEED = process.env.CHAOS_SEED ?? '1';

/** The seed fixes where each fault strikes. What else is in flight at that moment is up to the machine. */
const plan = Array.from({ length: COUNT }, (_, index) => {
  const [first, second] = createHash('sha256').update(`${SEED} ${index}`).digest();
  return { kind: KINDS[index % KINDS.length], turn: first % TURNS, coin: second % 2 === 0 };
});

async function strike(kind) {
  const lane = await openLane({ hasOwnServer: kind === 'kill the server' });
  const undisturbed = await (await lane.startRun()).handle.result();
  expect(undisturbed.status).toBe('completed');
  for (const fault of plan.filter((planned) => planned.kind === kind)) {
    // The last victim is still recovering, and is struck wherever it is. Five such blows would rightly end it.
    await lane.runs.at(-2)?.handle.result();
    await FAULTS[kind](lane, fault);
  }
  const victims = lane.runs.slice(1);
  await Promise.all(victims.map(({ handle }) => handle.result()));
  await lane.worker.kill('SIGTERM');
  return Promise.all(
    victims.map(async ({ handle, requests }) => {
      const run = { kind, details: await handle.details(), requests: requests() };
      return { ...run, broken: judge(run, undisturbed) };
    }),
  );
}

const evidenceOf = ({ kind, broken, details, requests }) => ({
  kind,
  broken,
  attempts: details.attempts,
  requests: requests.map(({ turn, at, outcome, requestId }) => ({ turn, at, outcome, requestId })),
});

function figuresOf(runs) {
  const requests = runs.flatMap((run) => run.requests);
  const attempts = runs.flatMap(({ details }) => details.attempts);
  const count = (items, outcome) => items.filter((item) => item.outcome === outcome).length;
  return {
    faults: runs.length,
    completed: runs.filter(({ details }) => details.status === 'completed').length,
    requests: requests.length,
    served: count(requests, 'served'),
    stored: count(attempts, 'stored'),
    duplicate: count(attempts, 'duplicate'),
    unsent: count(attempts, 'rejected'),
    lost: count(attempts, 'lost'),
    violations: runs.flatMap(({ broken }) => broken).length,
  };
}

test(
  `every promise holds through ${COUNT} crashes at exact points, with seed ${SEED}`,
  { timeout: 420_000 + COUNT * 10_000 },
  async () => {
    const lanes = await Promise.all(KINDS.map(strike));
    const runs = lanes.flat();
    const total = figuresOf(runs);
    const rows = lanes.map((lane, index) => [KINDS[index], ...Object.values(figuresOf(lane))]);
    console.log(table([[`seed ${SEED}`, ...Object.keys(total)], ...rows, ['all', ...Object.values(total)]]));

    expect(runs.filter(({ broken }) => broken.length > 0).map(evidenceOf)).toEqual([]);
    expect(total.completed).toBe(COUNT);
    // These show that the faults struck where they were aimed.
    const figures = (kind) => figuresOf(lanes[KINDS.indexOf(kind)]);
    for (const kind of ['kill before sending', 'kill mid-stream', 'kill before commit'])
      expect(figures(kind).lost, kind).toBeGreaterThanOrEqual(figures(kind).faults);
    const overtaken = figures('freeze before sending');
    expect(overtaken.unsent).toBeGreaterThanOrEqual(overtaken.faults);
    const overlaps = figures('freeze and thaw');
    expect(overlaps.requests - overlaps.stored).toBeGreaterThanOrEqual(overlaps.faults);
  },
);

describe('the judge', () => {
  const at = (ms) => new Date(ms).toISOString();
  const undisturbed = { answer: 'Yes.', text: 'Hm. Yes.' };
  const served = (requestId, ms) => ({ requestId, at: ms, turn: 0, outcome: 'served' });
  const attempt = (outcome, requestId, ms) => ({ segment: 1, outcome, requestId, startedAt: at(ms) });
  /** A run whose one segment was asked for at 100 and stored at 200. */
  const verdictOn = ({ requests = [], attempts = [], ...details }) =>
    judge(
      {
        requests: [served('a', 110), ...requests],
        details: {
          status: 'completed',
          result: undisturbed,
          segments: [{ number: 1, startedAt: at(100), durationMs: 100 }],
          attempts: [attempt('stored', 'a', 100), ...attempts],
          ...details,
        },
      },
      undisturbed,
    );

  test.each([
    ['a response whose worker died', { requests: [served('b', 10)], attempts: [attempt('lost', null, 0)] }],
    [
      'a rival that began in time',
      { requests: [served('b', 201)], attempts: [attempt('duplicate', 'b', 199)] },
    ],
  ])('accepts %s', (_, run) => expect(verdictOn(run)).toEqual([]));

  test.each([
    ['a run that did not complete', { status: 'interrupted' }, 'lost'],
    ['another answer', { result: { ...undisturbed, answer: 'No.' } }, 'answerDiffers'],
    ['a response that is in no ledger', { requests: [served('b', 10)] }, 'unaccounted'],
    [
      'two responses behind one lost attempt',
      { requests: [served('b', 10), served('c', 20)], attempts: [attempt('lost', null, 0)] },
      'unaccounted',
    ],
    [
      'a stored response that was bought again',
      { requests: [served('b', 310)], attempts: [attempt('duplicate', 'b', 300)] },
      'requestedAgain',
    ],
  ])('rejects %s', (_, run, promise) => expect(verdictOn(run)).toEqual([promise]));
});
