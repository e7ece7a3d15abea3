import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { afterAll, afterEach, expect, it, vi } from 'vitest';
import { CapKeeper } from '../../src/activities/cap-keeper.js';
import { attemptOf, readSpendCaps } from '../../src/queries/spend-caps.js';
import { folderStorage } from '../../src/store/folder.js';
import { Store } from '../../src/store/store.js';
import { recordsOf } from '../fixtures/logs.js';

const scratch = mkdtempSync(join(tmpdir(), 'longhaul-cap-'));
afterAll(() => rmSync(scratch, { recursive: true }));
afterEach(() => vi.useRealTimers());

/** Each call of `worker` stands for another process on the same store. */
async function capped(caps) {
  const storage = folderStorage(join(scratch, randomUUID()));
  const calls = [];
  const counting = (name) => (key, content) => (calls.push(name), storage[name](key, content));
  const counted = { ...storage, read: counting('read'), list: counting('list'), create: counting('create') };
  const worker = () => new Store(counted).spendCaps;
  for (const [tag, micros] of caps) await worker().settings.append(() => ({ type: 'cap', tag, micros }));
  return { worker, calls, storage };
}

async function hold(caps, micros, { tag = null, attempt = randomUUID() } = {}) {
  await caps.exist();
  return caps.hold({ id: attempt, run: attempt, tag, micros });
}

it('racing workers hold no more than the cap', async () => {
  const { worker } = await capped([[null, 100]]);
  const verdicts = await Promise.all(Array.from({ length: 12 }, () => hold(worker(), 30)));
  expect(verdicts.toSorted()).toEqual([...Array(3).fill('send'), ...Array(9).fill('wait')]);
});

it('the remainder goes to one request at a time, until it is spent', async () => {
  const caps = (await capped([[null, 100]])).worker();
  await caps.charge('first', { tag: null, micros: 90 });
  expect([await hold(caps, 30, { attempt: 'last' }), await hold(caps, 30)]).toEqual(['send', 'wait']);
  await caps.charge('last', { tag: null, micros: 10 });
  expect(await hold(caps, 1)).toBe('stop');
});

it("a tag's work counts against its own cap and that of the store", async () => {
  const caps = (await capped(Object.entries({ legal: 10, sales: 1000 }).concat([[null, 100]]))).worker();
  await caps.charge('a', { tag: 'legal', micros: 10 });
  expect([await hold(caps, 1, { tag: 'legal' }), await hold(caps, 1, { tag: 'sales' })]).toEqual([
    'stop',
    'send',
  ]);
  await caps.charge('b', { tag: null, micros: 90 });
  expect(await hold(caps, 1, { tag: 'sales' })).toBe('stop');
});

it('a worker that was thought dead is charged once, whether it wakes before or after', async () => {
  const caps = (await capped([[null, 100]])).worker();
  const abandon = (attempt) =>
    caps.abandon([{ id: attempt, run: attempt, tag: null, micros: 5, isAbandoned: true }]);
  for (const attempt of ['before', 'after']) await hold(caps, 40, { attempt });
  await abandon('after');
  expect(await caps.standingsFor(null)).toMatchObject([{ spentMicros: 5, heldMicros: 40 }]);
  for (const attempt of ['before', 'after']) await caps.charge(attempt, { tag: null, micros: 20 });
  await abandon('before');
  expect(await caps.standingsFor(null)).toMatchObject([{ spentMicros: 40, heldMicros: 0 }]);
});

it.each([
  ['whose stream broke', ['failure', 'segment']],
  ['whose worker died', ['segment']],
  ['whose successor died too, just after it stored the response', []],
])('a first attempt %s is counted once its run has a segment to go by', async (_, charged) => {
  const store = new Store((await capped([[null, 1000]])).storage);
  const reader = { store, liveStatus: async () => 'interrupted' };
  const [keeper, log] = [new CapKeeper(reader), store.run('run')];
  for (const record of recordsOf([{ outcome: 'lost' }, { stop: 'end_turn', micros: 100 }])) {
    const { type, attempt: id } = record;
    if (type === 'attempt') await keeper.hold(log.state, { id, run: 'run', tag: null, micros: 500 });
    if (type !== 'failure' || charged.includes(type))
      await log.append(() => (type === 'attempt' ? { ...record, hold: id } : record));
    if (charged.includes(type)) await keeper.charge(log.state, attemptOf({ id }, log.state));
  }
  expect(await readSpendCaps(reader)).toMatchObject([{ spentUsd: 200e-6, reservedUsd: 0 }]);
});

it.each([true, false])('a charge whose write was not confirmed counts once (held: %s)', async (isHeld) => {
  const { worker, storage } = await capped([[null, 100]]);
  if (isHeld) await hold(worker(), 40, { attempt: 'a' });
  const create = vi.fn(storage.create).mockImplementationOnce(async (...write) => {
    await storage.create(...write);
    throw new Error('No reply');
  });
  const caps = new Store({ ...storage, create }).spendCaps;
  await expect(caps.charge('a', { tag: null, micros: 20 })).rejects.toThrow('No reply');
  await caps.charge('a', { tag: null, micros: 20 });
  expect(await worker().standingsFor(null)).toMatchObject([{ spentMicros: 20, heldMicros: 0 }]);
});

it('a new month begins at nothing, and old ledgers can be deleted', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const { worker, storage } = await capped([[null, 100]]);
  const caps = worker();
  for (const time of ['2027-01-31T23:59:59Z', '2027-02-01T00:00:00Z', '2027-03-01T00:00:00Z']) {
    vi.setSystemTime(time);
    expect(await hold(caps, 1, { attempt: time })).toBe('send');
    await caps.charge(time, { tag: null, micros: 100 });
    expect(await hold(caps, 1)).toBe('stop');
  }
  await caps.forgetOldMonths();
  expect(await storage.list('caps/months')).toEqual(['2027-02', '2027-03']);
});

it('a new process reads a snapshot and the records after it, however long the ledger', async () => {
  const { worker, calls } = await capped([[null, 1000]]);
  const first = worker();
  await hold(first, 7);
  for (let count = 0; count < 310; count += 1) await first.charge(`a${count}`, { tag: null, micros: 1 });
  calls.length = 0;
  expect(await worker().standingsFor(null)).toMatchObject([{ spentMicros: 310, heldMicros: 7 }]);
  expect(calls.length).toBeLessThan(20);
});

it('without a cap, a charge takes one look and writes nothing', async () => {
  const { worker, calls } = await capped([]);
  await worker().charge('a', { tag: null, micros: 1 });
  expect(calls).toEqual(['list']);
});

it('a wait for room ends on time, although memory is collected meanwhile', async () => {
  const { worker, storage } = await capped([[null, 100]]);
  await hold(worker(), 90);
  setFlagsFromString('--expose-gc');
  const collecting = setInterval(runInNewContext('gc'), 20);
  const keeper = new CapKeeper({ store: new Store(storage) });
  const waiting = keeper.waitForRoom({ tag: null, micros: 90 }, 200, new AbortController().signal);
  await expect(waiting.finally(() => clearInterval(collecting))).resolves.toBeUndefined();
});
