import { setMaxListeners } from 'node:events';
import { expect, it, onTestFinished, vi } from 'vitest';
import { resultRecord } from '../../src/core/job/summary.js';
import { awaitEnd } from '../../src/lifecycle/follow.js';
import { wait } from '../../src/lifecycle/wait.js';
import { Store } from '../../src/store/store.js';
import { memoryStorage, recordsOf } from '../fixtures/logs.js';

it.each([
  ['its worker is writing the folder', { out: '/results', workflow: 'RUNNING', isServed: true }, 'timeout'],
  ['the folder is written', { out: '/results', workflow: 'COMPLETED', isServed: true }, 'ended'],
  ['no worker is there to write it', { out: '/results', workflow: 'RUNNING', isServed: false }, 'ended'],
  ['it has no folder', { workflow: 'RUNNING', isServed: true }, 'ended'],
])('waits for a run that has its result, when %s', async (_, { out, workflow, isServed }, outcome) => {
  const store = new Store(memoryStorage());
  const log = store.run('run');
  for (const record of recordsOf([{ stop: 'end_turn' }]))
    await log.append(() => (record.type === 'execution' ? { ...record, out } : record));
  await log.append((run) => resultRecord(run, { status: 'completed' }));
  const client = {
    withAbortSignal: (_, call) => call(),
    withDeadline: (_, call) => call(),
    workflow: { getHandle: () => ({ describe: async () => ({ status: { name: workflow }, raw: {} }) }) },
  };
  const context = {
    store,
    clientIfUp: async () => client,
    isServed: async () => isServed,
    owns: () => false,
  };
  expect(await wait(context, log, { timeout: '0s' })).toBe(outcome);
});

it('checks on 1,000 runs some 20 times a second in all, and hears of their ends at once', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const store = new Store(memoryStorage());
  const logs = Array.from({ length: 1000 }, (_, index) => store.run(`run-${index}`));
  for (const log of logs)
    for (const record of recordsOf([{ stop: 'end_turn' }])) await log.append(() => record);
  let end;
  const ended = new Promise((resolve) => (end = resolve));
  const describe = vi.fn(async () => ({
    status: { name: 'RUNNING' },
    raw: { workflowExecutionInfo: { firstRunId: 'first' } },
  }));
  const client = {
    withAbortSignal: (signal, call) =>
      Promise.race([call(), new Promise((_, reject) => signal.addEventListener('abort', reject))]),
    withDeadline: (_, call) => call(),
    workflow: { getHandle: () => ({ describe, result: () => ended }) },
  };
  const context = {
    closed: new AbortController().signal,
    releases: new Map(),
    temporal: async () => ({ client }),
    isServed: async () => true,
    owns: () => false,
  };
  setMaxListeners(0, context.closed);

  const following = Promise.all(logs.map((log) => awaitEnd(context, log)));
  await vi.advanceTimersByTimeAsync(120_000);
  expect(describe.mock.calls.length).toBeGreaterThanOrEqual(logs.length);
  expect(describe.mock.calls.length).toBeLessThanOrEqual(120 * 20);

  for (const log of logs) await log.append((run) => resultRecord(run, { status: 'completed' }));
  end();
  // The clock stands still from here.
  await following;
});
