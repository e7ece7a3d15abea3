import { expect, it, vi } from 'vitest';
import { warnIfUnserved } from '../../src/lifecycle/temporal/liveness.js';

async function noticesWhen(isServed) {
  const noteOnce = vi.fn();
  await warnIfUnserved({ isServed, noteOnce }, { taskQueue: 'research' });
  return noteOnce.mock.calls.flat();
}

it('warns of a queue without a worker only when Temporal says that it has none', async () => {
  const unavailable = Object.assign(new Error('14 UNAVAILABLE'), { code: 14, details: 'No connection' });
  expect(await noticesWhen(async () => false)).toEqual([expect.stringContaining('--task-queue research')]);
  expect(await noticesWhen(async () => true)).toEqual([]);
  expect(await noticesWhen(() => Promise.reject(unavailable))).toEqual([]);
  await expect(noticesWhen(() => Promise.reject(new Error('a bug')))).rejects.toThrow('a bug');
});
