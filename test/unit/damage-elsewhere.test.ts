// Damage to one file must not block work that can do without it.
import { expect, it } from 'vitest';
import { LIST_PRICES } from '../../src/core/prices.js';
import { cancel } from '../../src/lifecycle/cancel.js';
import { settleUnended } from '../../src/lifecycle/left-behind.js';
import { unreadPdfNotes } from '../../src/lifecycle/side-run-shares.js';
import { Store } from '../../src/store/store.js';
import { memoryStorage, recordsOf } from '../fixtures/logs.js';
import { series } from '../fixtures/series.js';

const withoutServer = (context) => ({ ...context, clientIfUp: async () => undefined });

it('a new night begins although a job of the interrupted night before is damaged', async () => {
  const { context, run, plan, wait, damage } = series();
  await run(['a', 'b'], { since: 'last' });
  wait(24);
  const before = await run(['a', 'b'], { since: 'last', ends: { b: 'interrupted' } });
  damage(new RegExp(`^runs/${before.id}\\.1`));
  wait(24);

  const { log, planned, request } = await plan(['a', 'b'], { since: 'last' });
  await settleUnended(withoutServer(context), planned, request);
  expect(log.state.id).not.toBe(before.id);
  expect((await before.log.sync()).state.result.overview.status).toBe('cancelled');
});

it('a run can end although one of its side runs is damaged', async () => {
  const { context, store, damage } = series();
  const planned = { type: 'side_runs', task: 'check', runs: [{ id: 'run.check-1-0000', label: 'Check' }] };
  const [log, side] = [store.run('run'), store.run('run.check-1-0000')];
  const [job, execution, ...answer] = recordsOf([{ stop: 'end_turn' }]);
  for (const record of [job, { ...execution, tasks: [{ task: 'check' }] }, ...answer, planned])
    await log.append(() => record);
  for (const record of recordsOf([])) await side.append(() => record);
  damage(/^runs\/run\.check/);

  expect(await unreadPdfNotes({ store, prices: LIST_PRICES }, log.state)).toEqual([]);
  await cancel(withoutServer(context), log);
  expect(log.state.result).toMatchObject({
    outcome: { status: 'completed' },
    notes: [{ kind: 'side_runs_unreadable' }],
  });
});

it("the month's spending is read from the whole ledger if its snapshot is damaged", async () => {
  const storage = memoryStorage();
  const { spendCaps } = new Store(storage);
  await spendCaps.settings.append(() => ({ type: 'cap', tag: null, micros: 1000 }));
  for (let count = 0; count < 110; count += 1) await spendCaps.charge(`a${count}`, { tag: null, micros: 1 });
  const snapshots = [...storage.objects.keys()].filter((key) => key.includes('/snapshots/'));
  expect(snapshots).toHaveLength(1);
  storage.objects.set(snapshots[0], Buffer.from('{'));

  expect(await new Store(storage).spendCaps.standingsFor(null)).toMatchObject([{ spentMicros: 110 }]);
});

it("a run's result counts what the siblings of a damaged side run have spent", async () => {
  const { context, store, damage } = series();
  const runs = [1, 2, 3].map((number) => ({ id: `run.check-${number}-0000`, label: 'Check' }));
  const log = store.run('run');
  const [job, execution, ...answer] = recordsOf([{ stop: 'end_turn', micros: 1e6 }]);
  const planned = { type: 'side_runs', task: 'check', runs };
  for (const record of [job, { ...execution, tasks: [{ task: 'check' }] }, ...answer, planned])
    await log.append(() => record);
  for (const side of runs.map(({ id }) => store.run(id)))
    for (const record of recordsOf([{ stop: 'end_turn', micros: 2e6 }])) await side.append(() => record);
  damage(/^runs\/run\.check-2/);

  await cancel(withoutServer(context), log);
  expect(log.state.result).toMatchObject({
    outcome: { costUsd: 5 },
    notes: [{ kind: 'side_runs_unreadable', error: expect.stringContaining('run.check-2') }],
  });
});
