// The real pool, with a clock and children of this file's own in the place of Temporal.
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { HALT_RULES } from '../../src/core/pool/halt.js';
import { SHARE_RULES } from '../../src/core/pool/shares.js';
import { toMicros, toUsd } from '../../src/core/usage.js';
import { JobPool } from '../../src/workflows/job-pool.js';

const world = vi.hoisted(() => ({ waiters: new Set(), executeRun: undefined }));
vi.mock('@temporalio/workflow', () => ({
  CancellationScope: { nonCancellable: (perform) => perform() },
  condition: (holds) =>
    holds() ? Promise.resolve() : new Promise((resolve) => world.waiters.add({ holds, resolve })),
}));
vi.mock('../../src/workflows/child-run.js', () => ({ executeRun: (...args) => world.executeRun(...args) }));
vi.mock('../../src/workflows/run-visibility.js', () => ({ attributesAtStart: () => undefined }));

/** Each job needs its cost in requests of `request` dollars, which take one tick each. */
async function night(costs, { budget, concurrency = 8, limit = 5, request = 0.05, job = {}, shares = true }) {
  const jobs = costs.map((cost) => ({ cost: toMicros(cost), spent: 0, turns: 0 }));
  const running = new Set();
  const order = [];
  let mostAtOnce = 0;
  world.executeRun = (_, { index, maxCostMicros }) =>
    new Promise((resolve) => {
      order.push(index);
      jobs[index].turns += 1;
      running.add({ state: jobs[index], maxCostMicros, resolve });
    });
  const tick = () => {
    mostAtOnce = Math.max(mostAtOnce, running.size);
    for (const run of running) {
      const { state, maxCostMicros, resolve } = run;
      state.spent = Math.min(state.cost, state.spent + toMicros(request));
      if (state.spent < Math.min(state.cost, maxCostMicros)) continue;
      const ending =
        state.spent === state.cost ? { status: 'completed' } : { status: 'aborted', reason: 'max_cost' };
      running.delete(run);
      resolve({
        ...ending,
        costUsd: toUsd(state.spent),
        lost: { attempts: 0, costUsd: 0, estimatedCostUsd: 0 },
      });
    }
  };
  const pool = new JobPool(
    {
      budgetMicros: toMicros(budget),
      concurrency,
      spentMicros: 0,
      jobsRun: 0,
      sharing: shares ? { jobs: jobs.length, rules: SHARE_RULES } : undefined,
      rules: { halt: HALT_RULES, maxNotes: 20 },
    },
    { originOf: ({ index }, maxCostMicros) => ({ index, maxCostMicros }) },
  );
  const planned = jobs.map((_, index) => ({
    index,
    id: `${index}`,
    limitMicros: toMicros(limit),
    spentMicros: 0,
    ...job,
  }));
  let hasEnded = false;
  const ended = pool
    .run(planned)
    .then(() => pool.runSecondTurns())
    .finally(() => (hasEnded = true));
  while (!hasEnded) {
    await new Promise(setImmediate);
    const due = [...world.waiters].filter(({ holds }) => holds());
    for (const waiter of due) {
      world.waiters.delete(waiter);
      waiter.resolve();
    }
    if (due.length === 0) tick();
  }
  await ended;
  return {
    jobs,
    order,
    mostAtOnce,
    done: pool.ledger.done,
    notes: (pool.ledger.notes ?? []).map(({ kind }) => kind),
    finished: jobs.filter(({ cost, spent }) => spent === cost).length,
    spentUsd: toUsd(jobs.reduce((sum, { spent }) => sum + spent, 0)),
  };
}

const times = (count, cost) => Array(count).fill(cost);

describe('a job that runs away', () => {
  it.each([0, 2, 9])('at position %i leaves the others their turn, and goes on last', async (position) => {
    const result = await night(times(10, 0.1).with(position, 100), { budget: 2 });
    expect(result).toMatchObject({ finished: 9, spentUsd: 2, done: 10 });
    expect(result.order.at(-1)).toBe(position);
  });

  it('starves the others in a history that has no sharing', async () => {
    const result = await night(times(10, 0.1).with(2, 100), { budget: 2, shares: false });
    expect(result).toMatchObject({ finished: 2, order: [0, 1, 2] });
  });

  it('is not tried again once it is at its own limit', async () => {
    expect((await night([100, 0.1], { budget: 50 })).order).toEqual([0, 1]);
  });
});

it('finishes a costly job at the end, with what the others left', async () => {
  const result = await night(times(10, 0.1).with(2, 1), { budget: 2 });
  expect(result).toMatchObject({ finished: 10, notes: [], done: 10 });
  expect(result.jobs[2].turns).toBe(2);
});

it.each([10, 100])('runs %i jobs at full concurrency under $20', async (count) => {
  expect(await night(times(count, 0.15), { budget: 20 })).toMatchObject({
    mostAtOnce: 8,
    finished: count,
    notes: [],
  });
});

it('keeps the whole limit for jobs that plan by it', async () => {
  const result = await night(times(6, 0.1), { budget: 20, job: { needsWholeLimit: true } });
  expect(result).toMatchObject({ mostAtOnce: 4, notes: ['budget_limits_concurrency'] });
});

describe('a budget that cannot cover every job', () => {
  it.each([
    [2, 0.6],
    [2, 1.5],
    [8, 3],
    [20, 0.4],
    [20, 3],
    [50, 1.2],
  ])('of $%s finishes nearly as many jobs of $%s as it could', async (budget, cost) => {
    const { finished, notes } = await night(times(100, cost), { budget, request: 0.1 });
    expect(finished).toBeGreaterThanOrEqual(Math.max(1, Math.floor((0.7 * budget) / cost)));
    expect(notes).toEqual(['budget_ran_out']);
  });

  it('starts no more jobs than it can pay for, when each is one costly request', async () => {
    expect(await night(times(6, 1), { budget: 3, request: 1 })).toMatchObject({
      order: [0, 1, 2],
      spentUsd: 3,
    });
  });
});

it('passes the budget by no more than a request for each running job, and finishes all that it covers', async () => {
  const costs = fc.array(
    fc.integer({ min: 1, max: 30 }).map((tenths) => tenths / 10),
    { minLength: 1, maxLength: 12 },
  );
  const holds = fc.asyncProperty(
    costs,
    fc.integer({ min: 1, max: 25 }),
    fc.integer({ min: 1, max: 8 }),
    async (each, budget, concurrency) => {
      const result = await night(each, { budget, concurrency, request: 0.1 });
      expect(result.spentUsd).toBeLessThanOrEqual(budget + concurrency * 0.1);
      expect(result.done).toBe(each.length);
      expect(Math.max(...result.jobs.map(({ turns }) => turns))).toBeLessThanOrEqual(2);
      if (each.reduce((sum, cost) => sum + cost, 3) <= budget) expect(result.finished).toBe(each.length);
    },
  );
  await fc.assert(holds, { seed: 1, numRuns: 300 });
});
