import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { resultRecord } from '../../src/core/job/summary.js';
import { withRuns } from '../../src/core/log/batch.js';
import { StoreError } from '../../src/core/errors.js';
import { beginExecution } from '../../src/lifecycle/begin.js';
import { readBatch } from '../../src/queries/batch-summary.js';
import { list } from '../../src/queries/list.js';
import { detailsOf } from '../../src/queries/run-details.js';
import { Store } from '../../src/store/store.js';
import { memoryStorage, recordsOf } from '../fixtures/logs.js';

/** A batch of three: one job completed, one begun by `token`, and one not started. */
async function night(token = 'first') {
  const store = new Store(memoryStorage());
  const entries = withRuns(
    'night',
    'all',
    ['1', '2', '3'].map((key) => ({ key, suffix: key, job: { prompt: key } })),
  );
  const log = store.batch('night');
  const header = { type: 'batch', fingerprint: 'all', title: 'Night', date: '2026-03-02', jobs: 3 };
  const terms = { manifest: 'm', budgetUsd: 20, concurrency: 1, limits: {}, economy: false };
  await beginExecution(
    store,
    { kind: 'batch', log, header, terms, manifest: { entries } },
    { token: 'first', taskQueue: 'q' },
    () => true,
  );
  for (const [index, stop] of ['end_turn', 'pause_turn'].entries()) {
    const { id, ...reference } = entries[index].run;
    const run = store.run(id);
    for (const record of recordsOf([{ stop, micros: 1e6 }], { header: reference, token }))
      await run.append(() => record);
    if (index === 0) await run.append((state) => resultRecord(state, { status: 'completed' }));
  }
  const reader = { store, liveStatus: async ({ kind }) => (kind === 'run' ? 'running' : 'interrupted') };
  const statuses = async (query) =>
    (await readBatch(reader, log, query)).result.jobs.map(({ status, reason }) => reason ?? status);
  return { objects: store.storage.objects, reader, log, statuses };
}

describe('a batch', () => {
  it('lends its state only to the jobs that it started itself', async () => {
    expect(await (await night()).statuses()).toEqual(['completed', 'interrupted', 'not_started']);
    expect(await (await night('alone')).statuses()).toEqual(['completed', 'running', 'not_started']);
  });

  it.each(['spend_cap', 'wall_budget', 'a kill'])(
    'the list and the job itself agree that a job which %s stopped unasked has not started',
    async (reason) => {
      const { reader, log, statuses } = await night();
      const { id, ...header } = (await reader.store.manifestOf(log).draft(3)).entries[2].run;
      const run = reader.store.run(id);
      const [first, execution] = recordsOf([], { header });
      await run.append(() => first);
      if (reason !== 'a kill') {
        await run.append(() => execution);
        await run.append((state) => resultRecord(state, { status: 'aborted', reason }));
      }
      const isListed = async (filter) => (await list(reader, filter)).some((each) => each.id === id);
      expect([(await statuses())[2], await isListed({ all: true })]).toEqual(['not_started', false]);
      expect(await isListed({ withUnstarted: true })).toBe(true);
      expect(detailsOf(run.state, 'interrupted').status).toBe('not_started');
    },
  );

  it('is read without writing anything', async () => {
    const { objects, reader, log } = await night();
    const before = new Map(objects);
    expect((await readBatch(reader, log)).result).toMatchObject({ costUsd: 2, counts: { completed: 1 } });
    expect([(await list(reader)).length, objects]).toEqual([3, before]);
  });

  it('flags the one job with a damaged record, whichever record and whatever the damage', async () => {
    const damage = fc.oneof(fc.constantFrom('', 'null', '{}', '{"v":99}', undefined), fc.string());
    const holds = fc.asyncProperty(fc.integer({ min: 1, max: 4 }), damage, async (number, content) => {
      const { objects, statuses, reader } = await night();
      const key = `runs/night.1/00000${number}.json`;
      if (content === undefined) objects.delete(key);
      else objects.set(key, Buffer.from(content));
      expect(await statuses({ whole: true })).toEqual(['damaged', 'interrupted', 'not_started']);
      expect(await list(reader)).toHaveLength(3);
    });
    await fc.assert(holds, { seed: 1, numRuns: 40 });
  });

  it('does not take another run with the same id for its job', async () => {
    const { reader, statuses } = await night();
    const stranger = reader.store.run('night.3');
    for (const record of recordsOf([{ stop: 'end_turn' }])) await stranger.append(() => record);
    await stranger.append((state) => resultRecord(state, { status: 'completed' }));
    expect((await statuses())[2]).toBe('damaged');
  });

  it('does not take a store that is away for damage', async () => {
    const { reader, statuses } = await night();
    reader.store.storage.list = () => Promise.reject(new StoreError('Away'));
    await expect(statuses()).rejects.toThrow('Away');
  });
});

it('gives back every large input of a job as it was written, from one blob', async () => {
  const holds = fc.asyncProperty(
    fc.string({ unit: 'binary', minLength: 1 }),
    fc.constantFrom('text', 'base64'),
    async (text, type) => {
      const store = new Store(memoryStorage());
      const long = text.repeat(16_000 / text.length + 1);
      const record = {
        type: 'job',
        job: { source: { type, data: long }, system: type === 'text' ? long : '' },
      };
      for (const id of ['a', 'b']) await store.run(id).append(() => record);
      expect((await new Store(store.storage).run('b').sync()).state.job).toEqual(record.job);
      expect((await store.storage.list('blobs')).length).toBeLessThanOrEqual(1);
    },
  );
  await fc.assert(holds, { seed: 1, numRuns: 30 });
});

it('replaces a damaged blob when it is given the same content again', async () => {
  const store = new Store(memoryStorage());
  const sha256 = await store.blobs.put(Buffer.from('Shared'), 'runs/a');
  store.storage.objects.set(`blobs/${sha256}/content`, Buffer.alloc(0));
  await expect(store.blobs.get(sha256)).rejects.toThrow('is altered');
  await store.blobs.put(Buffer.from('Shared'), 'runs/b');
  expect(String(await store.blobs.get(sha256))).toBe('Shared');
});
