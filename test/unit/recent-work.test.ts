import { afterEach, describe, expect, it, vi } from 'vitest';
import { resultRecord } from '../../src/core/job/summary.js';
import { withRuns } from '../../src/core/log/batch.js';
import { beginExecution } from '../../src/lifecycle/begin.js';
import { endBatch } from '../../src/lifecycle/end.js';
import { prune } from '../../src/lifecycle/prune.js';
import { list } from '../../src/queries/list.js';
import { newest } from '../../src/queries/newest.js';
import { spend } from '../../src/queries/spend.js';
import { Store } from '../../src/store/store.js';
import { memoryStorage, recordsOf } from '../fixtures/logs.js';

const DOLLAR = { stop: 'end_turn', micros: 1e6 };
let tick = 0;
const on = (day) => vi.setSystemTime(Date.UTC(2026, 2, day, 1) + 1000 * tick++);
afterEach(() => vi.useRealTimers());

function world() {
  const storage = memoryStorage();
  const reads = [];
  const store = new Store({ ...storage, read: (key) => (reads.push(key), storage.read(key)) });
  const reader = { store, liveStatus: async () => 'interrupted' };
  const write = async (id, records, ending) => {
    const log = await store.run(id).sync();
    for (const record of records) await log.append(() => record);
    if (ending) await log.append((state) => resultRecord(state, ending));
  };
  const run = (id, day) => (on(day), write(id, recordsOf([DOLLAR]), { status: 'completed' }));
  /** Each job costs a dollar, and ends as it is told to. */
  const batch = async (id, day, statuses) => {
    on(day);
    const jobs = statuses.map((_, index) => ({
      key: `${index}`,
      suffix: `${index}`,
      job: { prompt: 'Why?' },
    }));
    const entries = withRuns(id, id, jobs);
    const log = store.batch(id);
    const header = { type: 'batch', fingerprint: id, title: id, date: '2026-03-02', jobs: jobs.length };
    const terms = { manifest: 'm', budgetUsd: 20, concurrency: 1, limits: {}, economy: false };
    const start = { kind: 'batch', log, header, terms, manifest: { entries } };
    await beginExecution(store, start, { token: 'first', taskQueue: 'q' }, () => true);
    for (const [index, status] of statuses.entries()) {
      if (status === 'not_started') continue;
      const { id: runId, ...reference } = entries[index].run;
      const stop = status === 'completed' ? 'end_turn' : 'pause_turn';
      on(day);
      await write(runId, recordsOf([{ ...DOLLAR, stop }], { header: reference }), { status });
    }
    await endBatch(reader, log, { execution: 'first' });
  };
  const logsRead = () => [...new Set(reads.splice(0).map((key) => key.split('/')[1]))].sort();
  const spent = async (within) => (await spend(store, { within }, () => {}))[0]?.costUsd;
  const table = async (count) => {
    const { overviews, hasOlder } = await newest(reader, count);
    return [...overviews.map(({ id }) => id), hasOlder];
  };
  return { objects: storage.objects, store, reader, write, run, batch, logsRead, spent, table };
}

describe('the newest work', () => {
  it('is found without reading the old, or the settled jobs of a batch', async () => {
    const { run, batch, logsRead, table } = world();
    await run('oldest', 1);
    await run('old', 2);
    await run('recent', 3);
    await batch('whole', 4, ['completed', 'completed']);
    await batch('part', 5, ['completed', 'cancelled', 'not_started']);
    logsRead();

    expect(await table(3)).toEqual(['part.1', 'part', 'whole', true]);
    expect(logsRead()).toEqual(['part', 'part.1', 'recent', 'whole']);
  });

  it('is the same in a store from before the index, and holds a run whose id only looks like a job', async () => {
    const { run, batch, objects, table } = world();
    await run('old', 1);
    await batch('part', 2, ['completed', 'cancelled']);
    for (const key of objects.keys()) if (key.startsWith('days/')) objects.delete(key);
    await run('old.2', 3);
    expect(await table(9)).toEqual(['old.2', 'part.1', 'part', 'old', false]);
  });

  it('holds a run whose id begins with that of another, after a prune has shortened the index', async () => {
    const { run, reader, table } = world();
    await run('report', 1);
    await run('report.v2', 1);
    await run('draft', 2);
    await prune(reader, { ids: ['draft'] });
    expect(await table(9)).toEqual(['report.v2', 'report', false]);
  });

  it('shows a batch as completed once its last job has been finished by itself', async () => {
    const { batch, write, reader } = world();
    await batch('part', 1, ['completed', 'cancelled']);
    const [, execution, attempt, segment] = recordsOf([DOLLAR], { token: 'alone' });
    const next = { attempt: 'later' };
    await write('part.1', [execution, { ...attempt, ...next, segment: 2 }, { ...segment, ...next }], {
      status: 'completed',
    });
    expect((await list(reader)).find(({ id }) => id === 'part')).toMatchObject({
      status: 'completed',
      costUsd: 3,
    });
  });
});

describe('what was spent lately', () => {
  it('reads no old run, and counts an old one that went on buying', async () => {
    const { run, batch, write, logsRead, spent } = world();
    const [job, execution, ...purchase] = recordsOf([DOLLAR]);
    await run('old', 1);
    await write('slow', [job, execution]);
    await batch('night', 18, ['completed', 'cancelled']);
    on(19);
    await write('slow', purchase);
    on(20);
    logsRead();

    expect(await spent('7d')).toBe(3);
    expect(logsRead()).toEqual(['night', 'night.0', 'night.1', 'slow']);
    expect(await spent('30d')).toBe(4);
  });

  it('is still whole after a prune, which leaves no id in the index', async () => {
    const { run, reader, objects, spent } = world();
    await run('old', 1);
    await run('kept', 17);
    await run('secret', 18);
    await run('newer', 19);
    on(20);
    await prune(reader, { ids: ['secret'] });

    expect([...objects.keys()].filter((key) => key.includes('secret'))).toEqual([]);
    expect(await spent('7d')).toBe(2);
  });
});
