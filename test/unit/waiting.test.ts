import { expect, it } from 'vitest';
import { resultRecord } from '../../src/core/job/summary.js';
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
