// A table that is kept by a max age, in each way of running it. The rules themselves are in unit/series.test.ts.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { stringify } from 'csv-stringify/sync';
import { readXlsx } from 'hucre/xlsx';
import { expect, it } from 'vitest';
import { demoScript } from '../src/testing/demo.js';
import { workbookOf } from './fixtures/workbooks.js';
import { eventually, terminal } from './support/cli.js';
import { library } from './support/library.js';
import { csvIn } from './support/tables.js';
import { age, tempFolder, uniqueId } from './support/world.js';

const DAY = 24;
const { open, api, store } = await library({
  simulator: { script: (request) => ({ ...demoScript(request), delayMs: 0 }) },
});

const columns = {
  staff: { type: 'number', description: 'People employed' },
  'first shipment': { type: 'date', description: 'The day it first shipped cells' },
};
const jobsOf = (names, settings) =>
  names.map((id) => ({ id, prompt: `Profile ${id}, a maker of sodium-ion cells.`, columns, ...settings }));
const FIRMS = ['Norvane Cells', 'Halberg Natrium'];

it.for([
  ['deep', { deep: { branches: 2, rounds: 1 } }, {}, 'stream'],
  ['economy', {}, { economy: true }, 'batch'],
])('keeps young %s answers, and buys and compares old ones', async ([name, settings, options, via]) => {
  const file = `${uniqueId(name)}.csv`;
  async function night(names, daysLater) {
    if (daysLater > 0) age(store, daysLater * DAY);
    const longhaul = await open();
    api.requests.splice(0);
    const terms = { file, maxAge: '30d', since: 'last', budgetUsd: 100, ...options };
    const batch = await longhaul.batch(jobsOf(names, settings), terms);
    const { jobs, counts, unfilledCells } = await batch.result();
    const history = await batch.history(FIRMS[0]);
    await longhaul.close();
    expect([counts, unfilledCells]).toEqual([{ completed: names.length }, undefined]);
    return {
      changes: jobs.map(({ change }) => change.replace(/^(un)?changed$/, 'compared')),
      hasCost: jobs.map(({ costUsd }) => costUsd > 0),
      sent: [...new Set(api.requests.map((request) => request.via))],
      answers: history.length,
    };
  }
  await night(FIRMS.slice(0, 1), 0);
  expect(await night(FIRMS, 20)).toEqual({
    changes: ['kept', 'new'],
    hasCost: [false, true],
    sent: [via],
    answers: 1,
  });
  expect(await night(FIRMS, 1)).toEqual({
    changes: ['kept', 'kept'],
    hasCost: [false, false],
    sent: [],
    answers: 1,
  });
  expect(await night(FIRMS, 10)).toEqual({
    changes: ['compared', 'kept'],
    hasCost: [true, false],
    sent: [via],
    answers: 2,
  });
});

it('reads back a sample that was judged as a workbook', async () => {
  const batch = await (await open()).batch(jobsOf(FIRMS));
  const { jobs } = await batch.result();
  const path = join(tempFolder(), 'sample.xlsx');
  await batch.sample({ sample: 2, out: path });
  const [header, ...lines] = (await readXlsx(readFileSync(path))).sheets[0].rows;
  const typed = [['yes'], ['No', 1200], [true], ['no', new Date('2020-03-04')]];
  const judged = lines.map((line, at) => [...line.slice(0, header.indexOf('right')), ...typed[at]]);
  writeFileSync(path, await workbookOf([header, ...judged.toReversed()]));

  const { key, cells } = jobs[1];
  const result = await batch.audit(path);
  expect(result).toMatchObject({
    columns: Object.keys(columns).map((column) => ({ column, judged: 2, right: 1, lowerBound: 0.0253 })),
    undecided: [],
  });
  expect(new Set(result.wrong)).toEqual(
    new Set([
      { key, column: 'staff', value: cells.staff.value, expected: 1200 },
      { key, column: 'first shipment', value: cells['first shipment'].value, expected: '2020-03-04' },
    ]),
  );
  const { corrections } = await batch.correct(path);
  expect(new Set(corrections.map(({ value }) => value))).toEqual(new Set([1200, '2020-03-04']));
});

it("keeps a demo's table and its correction, also through the option that a moved file is offered", async () => {
  const { cli, file, cwd, home } = await terminal({ ANTHROPIC_API_KEY: '' });
  const [list, moved] = [file('list.csv', 'company,country\nNorvane Cells,Sweden\n'), join(cwd, 'moved.csv')];
  const flags = [
    '--file',
    resolve('examples/companies.yaml'),
    '--key',
    'company',
    '--max-age',
    '30d',
    '--out',
    'out',
  ];
  const night = (path, days, ...more) => {
    if (days > 0) age(join(home, 'demo-store'), days * DAY);
    return cli(['batch', path, ...flags, '--demo', '--json', ...more]);
  };
  const first = (await night(list, 0)).json();
  const [header, row] = csvIn(join(cwd, 'out'));
  await cli([
    'correct',
    first.id,
    file('edited.csv', stringify([header, row.with(header.indexOf('city'), 'Lund')])),
  ]);

  renameSync(list, moved);
  const stopped = await night(moved, 20);
  expect(stopped.code).toBe(2);
  const kept = (await night(moved, 0, .../--reuse \S+/.exec(stopped.stderr)[0].split(' '))).json();
  expect(kept).toMatchObject({ costUsd: 0, jobs: [{ reused: true, cells: { city: { value: 'Lund' } } }] });
  const renewed = (await night(moved, 11)).json();
  expect(renewed.costUsd).toBeGreaterThan(0);

  const history = (await cli(['history', renewed.id, 'Norvane Cells', '--json'])).json();
  expect(history.map(({ batch, cells }) => [batch, cells.city.value])).toEqual([
    [renewed.id, 'Lund'],
    [first.id, 'Lund'],
    [first.id, first.jobs[0].cells.city.value],
  ]);
});

it('lists a batch with the cost of a check that one job got by its own id', async () => {
  const longhaul = await open();
  // An answer that is reused from another test belongs to that test's batch.
  const batch = await longhaul.batch(jobsOf(FIRMS), { again: true });
  const before = await batch.result();
  const job = await longhaul.getRun(before.jobs[0].id);
  await job.check();
  await job.result();
  const { costUsd } = await batch.result();
  expect(costUsd).toBeGreaterThan(before.costUsd);
  expect((await longhaul.list()).find(({ id }) => id === batch.id)).toMatchObject({
    status: 'completed',
    costUsd,
  });
});

it('schedules no moved file that would leave a correction behind, and offers a command that brings it', async () => {
  const { api, cli, file, cwd, worker } = await terminal(
    {},
    { script: (request) => ({ ...demoScript(request), delayMs: 0 }) },
  );
  const [name, queue] = [uniqueId('nightly'), uniqueId('queue')];
  const [list, moved, movedAgain] = [
    file('list.csv', `company\n${FIRMS.join('\n')}\n`),
    join(cwd, 'b.csv'),
    join(cwd, 'c.csv'),
  ];
  const flags = ['--key', 'company', '--column', 'city: Its city', '--max-age', '30d', '--json'];
  const { id } = (await cli(['batch', list, ...flags])).json();
  await cli(['correct', id, file('edited.csv', `company,city\n${FIRMS[1]},Lund\n`)]);

  renameSync(list, moved);
  const add = ['schedule', 'add', name, moved, ...flags, '--cron', '0 2 29 2 *', '--task-queue', queue];
  const refused = await cli(add);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('1 correction') });
  const offered = /--reuse \S+ --first 1/.exec(refused.stderr)[0].split(' ');
  const sent = api.requests.length;
  await cli(['batch', moved, ...flags, ...offered]);
  expect(api.requests).toHaveLength(sent);
  expect((await cli(add)).code).toBe(0);

  await worker(['--task-queue', queue]);
  // A trigger does nothing until the workflow of the night before has closed.
  const night = (before) =>
    eventually(async () => {
      await cli(['schedule', 'trigger', name]);
      const result = (await cli(['wait', name, '--json'])).json();
      expect(result.id).not.toBe(before?.id);
      return result;
    });
  const kept = { costUsd: 0, jobs: [{}, { cells: { city: { value: 'Lund' } } }] };
  const first = await night();
  expect(first).toMatchObject(kept);
  renameSync(moved, movedAgain);
  expect((await cli(['schedule', 'update', name, movedAgain])).code).toBe(0);
  expect(await night(first)).toMatchObject(kept);
  await cli(['schedule', 'rm', name]);
});
