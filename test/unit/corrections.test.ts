// Which edits of a sheet become corrections, and which cells they reach. The runs are hand-made, so research finds nothing.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { columnsOf } from '../../src/core/job/columns.js';
import { resultRecord } from '../../src/core/job/summary.js';
import { writeOwedFolder } from '../../src/lifecycle/after-result.js';
import { dryRun } from '../../src/lifecycle/costs/dry-run.js';
import { writeResults } from '../../src/lifecycle/delivery.js';
import { readBatch } from '../../src/queries/batch-summary.js';
import { batchShownIn } from '../../src/render/folder/output-folder.js';
import { describeNote } from '../../src/render/notes.js';
import { buyingNotice } from '../../src/render/notices.js';
import { stampText } from '../../src/render/sheet/stamp.js';
import { correct } from '../../src/review/correct.js';
import { historyOf } from '../../src/series/history.js';
import { FILE, series } from '../fixtures/series.js';

function table() {
  const { run, context, store, notices, wait } = series();
  const folder = mkdtempSync(join(tmpdir(), 'corrections-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  let batch;

  async function night(columns, job = {}, options = {}) {
    batch = await run(['a'], { job: { columns, ...job }, ...options });
    const log = await store.run(batch.jobs[0].id).sync();
    return { ...batch, run: log };
  }

  /** Hands back a sheet, always at one path, that was `written` with some values and now has the `typed` ones. */
  async function handBack(typed, written) {
    const path = join(folder, 'sheet.csv');
    const stamp = written && stampText({ key: 'a' }, Object.entries(written));
    const cells = { id: 'a', ...typed, status: 'completed', cost: 1, ...(stamp && { '#stamp': stamp }) };
    writeFileSync(path, `${Object.keys(cells)}\n${Object.values(cells)}\n`);
    await correct(context, batch.log, path);
    return values();
  }

  async function values() {
    const { cells } = (await readBatch(context, batch.log, { whole: true, withCells: true })).result.jobs[0];
    return Object.fromEntries(Object.entries(cells).map(([name, { value }]) => [name, value]));
  }
  return { night, handBack, values, notices, context, folder, wait, run };
}

it('does not take a sheet for its own, and a blank for an edit, because of columns called status and cost', async () => {
  const { night, context, folder } = table();
  const columns = { status: 'Is it open?', cost: 'What does it cost?' };
  const { log, run } = await night(columns);
  const cells = ['closed', '9 euros'].map((value) => ({ value, claims: [] }));
  const findings = { columns: columnsOf(columns), cells };
  await run.append(() => ({ type: 'task', task: 'cells', isWhole: true, findings }));
  await run.append((state) => resultRecord(state, { status: 'completed' }));
  const path = join(folder, 'mine.csv');
  const edits = async (text) => {
    writeFileSync(path, text);
    return (await correct(context, log, path)).corrections.map(({ column, value }) => [column, value]);
  };
  expect(await edits('id,status,cost\na,open,\n')).toEqual([['status', 'open']]);
  expect(await edits('id,status,cost,status (2),cost (2)\na,open,,completed,1\n')).toEqual([['cost', null]]);
});

it.each([
  ['a,,open,9', []],
  ['a,,,', []],
  ['a,,completed,9\nb,,open,9', []],
  ['a,,completed,1\nadded,,,', [null]],
])('takes a blank for an edit only where the statuses are its own: %j', async (rows, values) => {
  const { night, context, folder } = table();
  const columns = { ceo: 'Its head' };
  const { log, run } = await night(columns);
  const findings = { columns: columnsOf(columns), cells: [{ value: 'Ann', claims: [] }] };
  await run.append(() => ({ type: 'task', task: 'cells', isWhole: true, findings }));
  await run.append((state) => resultRecord(state, { status: 'completed' }));
  writeFileSync(join(folder, 'mine.csv'), `id,ceo,status,cost\n${rows}\n`);
  const { corrections } = await correct(context, log, join(folder, 'mine.csv'));
  expect(corrections.map(({ value }) => value)).toEqual(values);
});

it('keeps a correction from a column that had the same description', async () => {
  const { night, handBack, values } = table();
  await night({ ceo: 'Their name', cfo: 'Their name' });
  expect(await handBack({ ceo: 'Ann', cfo: '' })).toEqual({ ceo: 'Ann', cfo: null });

  await night({ cfo: 'Their name' });
  expect(await values()).toEqual({ cfo: null });
  await night({ ceo: 'Who leads it', cfo: 'Their name' });
  expect(await values()).toEqual({ ceo: null, cfo: null });
  await night({ ceo: 'Their name' });
  expect(await values()).toEqual({ ceo: 'Ann' });
});

it.each([
  ['in the same file', () => ({})],
  ['in a file that reuses the batch', (reuse) => ({ file: '/moved/firms.csv', reuse })],
])('gives no value to a column that has once stood beside its own, %s', async (_, optionsAfter) => {
  const { night, handBack, values, wait } = table();
  const name = 'Their name';
  const { run } = await night({ ceo: name });
  const findings = {
    columns: [{ name: 'ceo', type: 'text', description: name }],
    cells: [{ value: 'Researched', claims: [] }],
  };
  await run.append(() => ({ type: 'task', task: 'cells', isWhole: true, findings }));
  await run.append((state) => resultRecord(state, { status: 'completed' }));
  expect(await handBack({ ceo: 'Ann' })).toMatchObject({ ceo: 'Ann' });

  await night({ ceo: name, cfo: name });
  expect(await values()).toEqual({ ceo: 'Ann', cfo: null });
  const options = optionsAfter((await night({ city: 'Its city' })).id);
  await night({ cfo: name }, {}, options);
  expect(await values()).toEqual({ cfo: null });
  wait(24);
  await night({ cfo: name }, {}, { file: options.file ?? FILE });
  expect(await handBack({ cfo: 'Bea' })).toEqual({ cfo: 'Bea' });
  await night({ ceo: name }, {}, { file: options.file ?? FILE });
  expect(await values()).toEqual({ ceo: 'Ann' });
});

it('lets no old sheet undo a correction or bring back an earlier one, wherever it is saved', async () => {
  const { night, handBack, notices } = table();
  const { id } = await night({ ceo: 'Its head' });
  await handBack({ ceo: 'Ann' }, { ceo: null });
  expect(await handBack({ ceo: '' }, { ceo: null })).toEqual({ ceo: 'Ann' });
  expect(notices.at(-1)).toMatch(new RegExp(`in 1 corrected cell.*: longhaul report ${id}$`));
  expect(await handBack({ ceo: '' })).toEqual({ ceo: 'Ann' });

  expect(await handBack({ ceo: 'Bea' }, { ceo: null })).toEqual({ ceo: 'Bea' });
  expect(await handBack({ ceo: 'Ann' }, { ceo: null })).toEqual({ ceo: 'Bea' });
  expect(await handBack({ ceo: 'Ann' })).toEqual({ ceo: 'Bea' });

  expect(await handBack({ ceo: 'Ann' }, { ceo: 'Bea' })).toEqual({ ceo: 'Ann' });
  expect(await handBack({ ceo: '' }, { ceo: 'Ann' })).toEqual({ ceo: null });
});

it("names a sheet's column that has been renamed since, and not one that a person added", async () => {
  const { night, handBack, notices } = table();
  await night({ boss: 'Its head', city: 'Its city' });
  await handBack({ ceo: 'Ann', city: '', mine: '' }, { ceo: null, city: null });
  expect(notices.at(-1)).toMatch(/has no such column: "ceo"\. /);
});

it('says which corrections a changed description leaves out', async () => {
  const { night, handBack } = table();
  await night({ ceo: 'Its head' });
  await handBack({ ceo: 'Ann' });
  expect(buyingNotice((await night({ boss: 'Its head' })).buying)).not.toContain('correction');
  expect(buyingNotice((await night({ ceo: 'Its chief' })).buying)).toContain(
    'Leaving out 1 correction of "ceo"',
  );
});

it('warns of the corrections that a changed column or an edited row without a key leaves out', async () => {
  const { night, context, folder } = table();
  const row = (vars) => ({ id: undefined, vars });
  const { log } = await night({ ceo: 'Its head' }, row({ name: 'a' }));
  await writeResults(context, log, folder);
  const sheet = join(folder, 'results.csv');
  writeFileSync(sheet, readFileSync(sheet, 'utf8').replace(',not filled,', ',Ann,'));
  expect((await correct(context, log, sheet)).corrections).toHaveLength(1);

  const notesAfter = async (columns, vars) => (await night(columns, row(vars))).notes;
  expect(await notesAfter({ boss: 'Its head' }, { name: 'a' })).toEqual([]);
  expect(await notesAfter({ ceo: 'Its chief' }, { name: 'a' })).toEqual([
    { kind: 'corrected_column_changed', column: 'ceo', count: 1 },
  ]);
  expect(await notesAfter({ ceo: 'Its head' }, { name: 'a', owner: 'Bo' })).toEqual([
    { kind: 'corrected_rows_changed', count: 1 },
  ]);
  expect(await notesAfter({ ceo: 'Its head' }, { name: 'a', owner: 'Cy' })).toEqual([]);
});

it('takes corrections along to a file that reuses their batch, once', async () => {
  const { night, handBack, values, wait } = table();
  const columns = { ceo: 'Its head' };
  const { id } = await night(columns);
  await handBack({ ceo: 'Ann' });
  const moved = { file: '/moved/firms.csv', reuse: id };
  wait(24);
  await night(columns, {}, moved);
  expect(await values()).toEqual({ ceo: 'Ann' });

  await handBack({ ceo: '' }, { ceo: 'Ann' });
  wait(24);
  await night(columns, {}, moved);
  expect(await values()).toEqual({ ceo: null });
});

it("gives a copied file the answers and corrections of the original's batch, once it has carried that on", async () => {
  const { night, handBack, values, wait } = table();
  const [columns, file] = [{ ceo: 'Its head' }, '/copy/firms.csv'];
  const { id } = await night(columns);
  expect((await night(columns, {}, { file })).id).toBe(id);
  await handBack({ ceo: 'Ann' });
  wait(24);
  expect((await night(columns, {}, { file, since: 'last' })).baselines).toEqual([id]);
  expect(await values()).toEqual({ ceo: 'Ann' });
  wait(24);
  await night(columns, {}, { file: '/unrelated/firms.csv', again: true });
  expect(await values()).toEqual({ ceo: null });
});

it('stops a moved file that would leave corrections behind, and warns of a copy that would overwrite them', async () => {
  const { night, handBack, values, wait, notices, context, folder } = table();
  const [columns, file] = [{ ceo: 'Its head' }, join(folder, 'firms.csv')];
  const edited = { ...columns, city: 'Its city' };
  writeFileSync(file, '');
  const { id, log } = await night(columns, {}, { file });
  await writeResults(context, log, folder);
  await handBack({ ceo: 'Ann' });
  wait(24);
  await night(edited, {}, { file: '/copy/firms.csv', clientOut: folder });
  expect(notices.at(-1)).toBe(
    `warning: These rows were last run from ${file}. A file at another path begins a new series, without their answers and 1 correction. To take those along, add --reuse ${id} once.`,
  );

  rmSync(file);
  wait(24);
  const moved = { file: '/moved/firms.csv' };
  const refusal = new RegExp(`which is gone.* 1 correction.* add --reuse ${id} once.* Nothing was spent`);
  await expect(night(columns, {}, moved)).rejects.toThrow(refusal);
  await expect(night(edited, {}, { ...moved, out: folder })).rejects.toThrow(refusal);
  await night(columns, {}, { file: '/afresh/firms.csv', again: true });
  expect(notices.at(-1)).toContain(`give --reuse ${id} in place of --again`);

  wait(24);
  await night(columns, {}, { ...moved, reuse: id });
  wait(24);
  await night(edited, {}, { ...moved, out: folder });
  expect(await values()).toEqual({ ceo: 'Ann', city: null });
});

it('brings up to date the folder of a report in which the sheet lies', async () => {
  const { night, handBack, context, folder } = table();
  await writeResults(context, (await night({ ceo: 'Its head' })).log, folder);
  await handBack({ ceo: 'Ann' });
  expect(readFileSync(join(folder, 'results.csv'), 'utf8')).toContain(',Ann,');
});

it('writes a folder that a kill left unwritten, unless a later batch has taken it', async () => {
  const { night, context, folder, wait } = table();
  const logs = [];
  for (const day of [1, 2, 3]) {
    wait(24 * day);
    logs.push((await night({ ceo: 'Its head' }, {}, { clientOut: folder })).log);
  }
  await writeResults(context, logs[1], folder);
  expect(await writeOwedFolder(context, logs[0])).toBeUndefined();
  expect(await batchShownIn(folder)).toBe(logs[1].state.id);
  expect(await writeOwedFolder(context, logs[2])).toBe(join(folder, 'report.html'));
  expect(await batchShownIn(folder)).toBe(logs[2].state.id);
});

it("shows a renamed column under one name in the row's history", async () => {
  const { night, handBack, context, wait } = table();
  await night({ ceo: 'Its head' });
  await handBack({ ceo: 'Ann' });
  wait(24);
  const { log } = await night({ boss: 'Its head' });
  const history = await historyOf(context.store, log, 'a', () => undefined);
  expect(history.map(({ cells, corrected }) => [Object.keys(cells), cells.boss.value, corrected])).toEqual([
    [['boss'], 'Ann', undefined],
    [['boss'], 'Ann', ['boss']],
    [['boss'], null, undefined],
  ]);
});

it('counts no corrected cell as one to buy', async () => {
  const { night, handBack, context } = table();
  const columns = { ceo: 'Its head' };
  const { run } = await night(columns);
  const findings = {
    columns: [{ name: 'ceo', type: 'text', description: 'Its head' }],
    cells: [{ value: null, claims: [] }],
  };
  await run.append(() => ({ type: 'task', task: 'cells', isWhole: true, findings }));
  const jobs = [{ id: 'a', prompt: 'About {{name}}', vars: { name: 'a' }, columns, repair: true }];
  const counts = async () => {
    const { buying, cellsUpToUsd } = await dryRun(context, jobs, { file: FILE, id: 'trial' });
    return [1 - buying.columns[0].kept, cellsUpToUsd > 0];
  };

  expect(await counts()).toEqual([1, true]);
  await handBack({ ceo: 'Ann' });
  expect(await counts()).toEqual([0, false]);
});

it('refuses to repair a batch in which no job has columns', async () => {
  await expect(table().night(undefined, { repair: true })).rejects.toThrow('Only cells can be repaired');
});

it("shows in a row's history a correction whose column has been reworded or removed since", async () => {
  const { night, handBack, context, wait } = table();
  await night({ ceo: 'Its head', city: 'Its city' });
  wait(1);
  await handBack({ ceo: 'Ann', city: '' });
  for (const columns of [{ ceo: 'Its chief', city: 'Its city' }, { city: 'Its city' }]) {
    const [correction, research] = await historyOf(
      context.store,
      (await night(columns)).log,
      'a',
      () => undefined,
    );
    expect(correction).toMatchObject({
      corrected: ['ceo'],
      cells: { ceo: { value: 'Ann', corrected: { was: null } }, city: { value: null } },
    });
    expect(Object.values(research.cells).map(({ value }) => value)).not.toContain('Ann');
  }
});

const NAME = 'Their name';
const GONE = { kind: 'corrected_column_gone', column: 'ceo', count: 1 };

it.each([
  ['its column is renamed, and shares its description', { boss: NAME, cfo: NAME }, {}, GONE],
  ['its column is renamed and reworded', { boss: 'Its head', cfo: NAME }, {}, GONE],
  ['its column is removed', { cfo: NAME }, {}, GONE],
  ['all columns are removed', undefined, {}, GONE],
  [
    'its column is reworded',
    { ceo: 'Its head', cfo: NAME },
    {},
    { ...GONE, kind: 'corrected_column_changed' },
  ],
  [
    'its row gets another key',
    { ceo: NAME, cfo: NAME },
    { id: 'b' },
    { kind: 'corrected_rows_changed', count: 1 },
  ],
])('says once that a correction is out of use when %s', async (_, columns, job, note) => {
  const { night, handBack, wait } = table();
  await night({ ceo: NAME, cfo: NAME });
  await handBack({ ceo: 'Ann', cfo: '' });
  wait(24);
  expect((await night({ ceo: NAME, cfo: NAME })).notes).toEqual([]);
  expect((await night(columns, job)).notes).toEqual([note]);
  wait(24);
  expect((await night(columns, job)).notes).toEqual([]);
});

it('says that a correction is out of use which was made in the sheet of an older batch', async () => {
  const { night, context, folder, wait } = table();
  const { log } = await night({ ceo: 'Its head' });
  await night({ city: 'Its city' });
  writeFileSync(join(folder, 'old.csv'), 'id,ceo\na,Ann\n');
  await correct(context, log, join(folder, 'old.csv'));
  wait(24);
  expect((await night({ city: 'Its city' })).notes).toEqual([GONE]);
});

it('keeps corrections on another task queue', async () => {
  const { night, handBack, values } = table();
  await night({ ceo: 'Its head' }, {}, { taskQueue: 'first' });
  await handBack({ ceo: 'Ann' });
  const { bought, notes } = await night({ ceo: 'Its head' }, {}, { taskQueue: 'second' });
  expect([bought, notes, await values()]).toEqual([['a'], [], { ceo: 'Ann' }]);
});

it.each([
  ['a key', 'a', undefined, 'legal'],
  ['no key', undefined, 'legal', 'sales'],
  ['no key', undefined, 'legal', undefined],
])(
  'says how to bring along the correction of a row with %s (%s) from tag %s to %s',
  async (_, key, from, to) => {
    const { night, values, context, folder, wait } = table();
    const under = (tag, options) => night({ ceo: 'Its head' }, { id: key, tag }, options);
    const { id, log } = await under(from);
    await writeResults(context, log, folder);
    const sheet = join(folder, 'results.csv');
    writeFileSync(sheet, readFileSync(sheet, 'utf8').replace(',not filled,', ',Ann,'));
    await correct(context, log, sheet);

    const { notes } = await under(to);
    expect(notes).toEqual([{ kind: 'corrected_under_other_tag', batch: id, tag: from ?? null, count: 1 }]);
    expect(await values()).toEqual({ ceo: null });
    // Two teams that take turns with one file hear of it once.
    wait(24);
    expect([(await under(from)).notes, (await under(to)).notes]).toEqual([[], []]);

    wait(24);
    const [, reuse] = /--reuse (\S+)/.exec(describeNote(notes[0]));
    expect([(await under(to, { reuse })).notes, await values()]).toEqual([[], { ceo: 'Ann' }]);
  },
);

it('says that --reuse has no row for a correction, and keeps that for when the row is back', async () => {
  const { night, handBack, values, wait, run } = table();
  const [columns, file] = [{ ceo: 'Its head' }, '/moved/firms.csv'];
  const { id } = await night(columns);
  await handBack({ ceo: 'Ann' });
  const notesWithoutRow = async () => (await run(['b'], { job: { columns }, file, reuse: id })).notes;
  expect(await notesWithoutRow()).toEqual([{ kind: 'corrected_rows_changed', count: 1 }]);
  wait(24);
  expect(await notesWithoutRow()).toEqual([]);
  await night(columns, {}, { file });
  expect(await values()).toEqual({ ceo: 'Ann' });
});
