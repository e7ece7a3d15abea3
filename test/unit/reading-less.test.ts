import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it, vi } from 'vitest';
import { beginExecution } from '../../src/lifecycle/begin.js';
import { endBatch } from '../../src/lifecycle/end.js';
import { rowNameOf } from '../../src/jobs/row-identity.js';
import { readBatch } from '../../src/queries/batch-summary.js';
import { digested } from '../../src/render/digest.js';
import { digestedReport, reportOf } from '../../src/render/read-report.js';
import { correctionsOf } from '../../src/store/corrections.js';
import { Manifest } from '../../src/store/manifest.js';
import { RecentWrites } from '../../src/store/recent-writes.js';
import { Store } from '../../src/store/store.js';
import { findDamage } from '../../src/workers/find-damage.js';
import { desk } from '../fixtures/desk.js';
import { memoryStorage } from '../fixtures/logs.js';
import { series } from '../fixtures/series.js';
import { researcher } from '../support/rows.js';

const [ceo, city] = ['Its head', 'Its city'];
const FIRMS = ['Acme', 'Bolt', 'Cask'];

/** A checked table that has ended. Since the night before, Bolt's head has changed, and Cask's is stated wrongly. */
async function table() {
  const web = { Acme: {}, Bolt: {}, Cask: {} };
  const { store, execute } = desk(researcher((firm) => ({ [ceo]: 'Ann', [city]: 'Oslo', ...web[firm] })));
  const reader = { store, liveStatus: async () => 'interrupted' };
  const jobOf = (firm, columns = { ceo, city }) => ({ prompt: `Facts about ${firm}`, columns, check: true });
  const buy = (firm, columns) =>
    execute(firm, jobOf(firm, columns), { since: `old-${firm}`, batch: 'night' });
  for (const firm of FIRMS) await execute(`old-${firm}`, jobOf(firm));
  Object.assign(web, { Bolt: { [ceo]: 'Bea' }, Cask: { says: { [ceo]: 'Cy' } } });
  for (const firm of FIRMS) await buy(firm);

  const entries = FIRMS.map((firm) => {
    const old = `old-${firm}`;
    const baseline = { id: old, fingerprint: old, batch: old, since: old };
    return {
      key: firm,
      suffix: firm,
      job: jobOf(firm),
      run: { id: firm, fingerprint: firm, batch: 'night' },
      baseline,
    };
  });
  const log = store.batch('night');
  const header = { type: 'batch', fingerprint: 'all', title: 'Night', date: '2026-03-02', jobs: 3 };
  const terms = { manifest: 'm', budgetUsd: 20, concurrency: 1, limits: {}, economy: false, since: null };
  const start = { kind: 'batch', log, header, terms, manifest: { entries } };
  await beginExecution(store, start, { token: 'first', taskQueue: 'q' }, () => true);
  await endBatch(reader, log, { id: 'night', execution: 'first' });

  const read = vi.spyOn(store.storage, 'read');
  const factsOf = ({ jobs, counts, costUsd, status, nextCommand, digest: { report, ...digest } }) => ({
    jobs,
    counts,
    costUsd,
    status,
    nextCommand,
    digest,
  });
  const readWhole = async () => factsOf(await digested(await reportOf(reader, log, { withCells: true })));

  /** What `show` gives, which must be what `report` gives. `opened` are the runs whose first record it read. */
  async function show() {
    read.mockClear();
    const shown = factsOf(await digestedReport(reader, log, { withCells: true }));
    const opened = FIRMS.filter((firm) =>
      read.mock.calls.some(([key]) => key === `runs/${firm}/000001.json`),
    );
    expect(shown).toEqual(await readWhole());
    expect((await readBatch(reader, log, { withCells: true })).result.jobs).toEqual(shown.jobs);
    return { ...shown, opened, heads: shown.jobs.map(({ cells }) => cells.ceo.value) };
  }
  return { store, reader, log, entries, web, buy, show, readWhole };
}

describe('a batch that has ended', () => {
  it('is shown without its logs, with all that its report says', async () => {
    const { opened, heads, digest } = await (await table()).show();
    expect([opened, heads]).toEqual([[], ['Ann', 'Bea', 'Cy']]);
    expect(digest).toMatchObject({
      verdicts: { supported: 5, contradicted: 1 },
      jobs: [
        { change: 'unchanged', why: '' },
        { change: 'changed' },
        { disputes: [{ verdict: 'contradicted' }], commands: ['longhaul repair night'] },
      ],
    });
  });

  it('reads the log of a row that has been corrected, added to or bought again since', async () => {
    const { store, log, entries, web, buy, show } = await table();
    const column = { name: 'ceo', type: 'text', description: ceo };
    const edit = {
      row: rowNameOf(entries[0]),
      column,
      value: 'Al',
      was: 'Ann',
      asOf: new Date().toISOString(),
    };
    const corrections = await correctionsOf(store, log.state);
    await corrections.append(() => ({ type: 'edits', batch: 'night', file: 'a.csv', edits: [edit] }));
    expect(await show()).toMatchObject({ opened: ['Acme'], heads: ['Al', 'Bea', 'Cy'] });

    await buy('Bolt', { ceo, city, size: 'Its size' });
    for (const id of await store.ids('runs'))
      if (id.startsWith('Cask')) await store.storage.remove(`runs/${id}`);
    web.Cask = { [ceo]: 'Di' };
    await buy('Cask');
    const { opened, heads, jobs } = await show();
    expect([opened, heads, Object.keys(jobs[1].cells)]).toEqual([
      FIRMS,
      ['Al', 'Bea', 'Di'],
      ['ceo', 'city'],
    ]);
  });

  it('does without outlines that are damaged or of another shape', async () => {
    const { store, show } = await table();
    const key = 'batches/night/outlines/0.json.gz';
    const whole = store.storage.objects.get(key);
    const withField = (name, other) => {
      const page = JSON.parse(gunzipSync(whole), (field, value) => (field === name ? other : value));
      return gzipSync(JSON.stringify(page));
    };
    const spoilt = {
      flipped: whole.map((byte, at) => (at === 40 ? byte ^ 1 : byte)),
      cut: whole.subarray(0, 40),
      empty: Buffer.alloc(0),
      null: gzipSync('null'),
    };
    for (const name of ['basis', 'outline', 'cells', 'ceo', 'change', 'digest', 'line', 'disputes', 'check'])
      for (const other of [null, 'text']) spoilt[`${name}: ${other}`] = withField(name, other);
    for (const [how, content] of Object.entries(spoilt)) {
      store.storage.objects.set(key, content);
      expect(await show(), how).toMatchObject({ opened: FIRMS, heads: ['Ann', 'Bea', 'Cy'] });
    }
  });

  it('keeps cells only for a reader that asks for them', async () => {
    const { reader, log } = await table();
    const { jobs } = await digested(await reportOf(reader, log));
    const all = [...jobs, ...(await readBatch(reader, log)).result.jobs];
    expect(all.map((job) => 'cells' in job)).toEqual(Array(6).fill(false));
  });

  it('has any damaged record named by doctor, and that of a job by its report too', async () => {
    const { store, readWhole } = await table();
    const { objects } = store.storage;
    expect(await findDamage(store, Infinity)).toMatchObject([{ status: 'ok' }]);
    const records = [...objects].filter(([key]) => /^(batches|runs\/Acme)[./].*\.json$/.test(key));
    expect(records.length).toBeGreaterThan(20);
    for (const [key, content] of records) {
      objects.set(key, Buffer.from('{'));
      const named = expect.stringContaining(`${key} is not JSON`);
      expect((await findDamage(store, Infinity))[0]).toMatchObject({ status: 'warn', message: named });
      if (key.startsWith('runs/Acme/')) expect((await readWhole()).jobs[0].problem).toEqual(named);
      objects.set(key, content);
    }
  });
});

it('doctor reads the newest logs first, and says how many it had no time for', async () => {
  const { store, run, wait, damage } = series();
  await run(
    Array.from({ length: 40 }, (_, row) => `old${row}`),
    { file: '/lists/a.csv' },
  );
  wait(48);
  await run(['new'], { file: '/lists/z.csv' });
  damage(/^runs\/.*(new|old39)\/000002/);
  const { list } = store.storage;
  // Each run takes a second to read.
  store.storage.list = (folder) => {
    if (folder.startsWith('runs/')) wait(1 / 3600);
    return list(folder);
  };
  const messages = async (ms) => (await findDamage(store, ms)).map(({ message }) => message);
  expect(await messages(500)).toEqual([
    expect.stringContaining('new/000002.json'),
    expect.stringMatching(/^1 file .* the newest \d+ of 43 logs.*doctor --all$/),
  ]);
  expect((await messages(Infinity)).at(-1)).toMatch(/^2 files .* in 43 logs/);
});

describe("a worker's recent writes", () => {
  function worker() {
    const [disk, recent] = [memoryStorage(), new RecentWrites()];
    const storage = recent.around(disk);
    return {
      objects: disk.objects,
      write: (token, key, text) => recent.during(token, () => storage.create(key, Buffer.from(text))),
      read: async (token, key) => (await recent.during(token, () => storage.read(key)))?.toString(),
    };
  }
  const KEY = 'runs/a/000001.json';

  it('are not given to a later run with the same id, nor kept if another writer won', async () => {
    const { objects, write, read } = worker();
    await write('first', KEY, 'old');
    objects.set(KEY, Buffer.from('new'));
    await write('second', KEY, 'lost');
    expect([await read('first', KEY), await read('second', KEY)]).toEqual(['old', 'new']);
  });

  it('take no more than 16 MB, and hold no attachment', async () => {
    const { objects, write, read } = worker();
    const keys = Array.from({ length: 100 }, (_, run) => `runs/${run}/000001.json`);
    for (const key of [...keys, 'blobs/a/content']) await write('first', key, 'x'.repeat(200_000));
    objects.clear();
    const kept = [];
    for (const key of [...keys, 'blobs/a/content']) if (await read('first', key)) kept.push(key);
    expect(kept).toEqual(keys.slice(-79));
  });
});

it('reads each page of a manifest once, however scattered the order in which its jobs start', async () => {
  const [store, rows] = [new Store(memoryStorage()), 10_000];
  const turnOf = (index) => (index * 101) % rows;
  const entries = Array.from({ length: rows }, (_, index) => ({
    key: String(index),
    research: String(index),
    job: { prompt: 'Why?' },
    asOf: new Date(turnOf(index) * 1000).toISOString(),
  }));
  const manifest = () => new Manifest(store, 'batches/night', 'm');
  await manifest().write({ entries });
  const read = vi.spyOn(store.storage, 'read');

  const started = [];
  for (let from = 0; from < rows; from += 100) started.push(...(await manifest().inTurn(from, from + 100)));
  expect(started.every(([{ key }, index], turn) => key === String(index) && turnOf(index) === turn)).toBe(
    true,
  );
  expect(started).toHaveLength(rows);
  expect(read.mock.calls.filter(([key]) => /\d\.json$/.test(key)).length).toBe(100);
});
