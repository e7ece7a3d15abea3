import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Budget } from '../../src/core/pool/budget.js';

it('never lets jobs that keep to their reservations pass the total, in any order of starts and ends', () => {
  const step = fc.record({
    limitMicros: fc.integer({ min: 1, max: 50 }),
    used: fc.nat(100),
    ends: fc.nat(3),
  });
  const holds = fc.property(fc.nat(200), fc.array(step, { size: 'medium' }), (total, steps) => {
    const ledger = { spentMicros: 0, jobsRun: 0 };
    const [budget, running] = [new Budget(total, ledger), []];
    for (const { limitMicros, used, ends } of steps) {
      const job = { limitMicros, spentMicros: 0 };
      const reserved = budget.grant(job, running.length === 0);
      budget.reserve({ heldMicros: reserved ?? 0 });
      if (reserved !== undefined) running.push({ job, reserved, spent: Math.floor((reserved * used) / 100) });
      expect(reserved ?? 0).toBeLessThanOrEqual(limitMicros);
      expect(running.reduce((sum, held) => sum + held.reserved, ledger.spentMicros)).toBeLessThanOrEqual(
        total,
      );
      for (const ended of running.splice(0, ends))
        budget.release(ended.job, { heldMicros: ended.reserved }, ended.spent);
    }
  });
  fc.assert(holds, { seed: 1 });
});

it.each([
  ['its whole limit', 10, false, 5],
  ['nothing beside others, if its limit does not fit', 8, false, undefined],
  ['the remainder when alone, if that covers an average job', 8, true, 4],
  ['nothing when the remainder is under the average', 5, true, undefined],
  ['its whole limit without a budget', null, false, 5],
])('gives a job %s', (_, total, isAlone, granted) => {
  const budget = new Budget(total, { spentMicros: 4, jobsRun: 2 });
  expect(budget.grant({ limitMicros: 7, spentMicros: 2 }, isAlone)).toBe(granted);
});
