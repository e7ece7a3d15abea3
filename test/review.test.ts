// Corrections and audits, through the sheets that a batch writes. How a value is read is in unit/typed-values.test.ts.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { readXlsx } from 'hucre/xlsx';
import { beforeEach, expect, it } from 'vitest';
import { workbookOf } from './fixtures/workbooks.js';
import { webhook } from './support/batches.js';
import { eventually, terminal } from './support/cli.js';
import { historiesOf, library, readable } from './support/library.js';
import { purchases, researcher } from './support/rows.js';
import { csvIn, linesIn, textIn } from './support/tables.js';
import { tempFolder, uniqueId } from './support/world.js';

const COLUMNS = {
  staff: { type: 'number', description: 'Its staff' },
  ceo: 'Its head',
  listed: { type: 'boolean', description: 'Its listing' },
};

let web;
beforeEach(() => void (web = {}));
const script = researcher((row) => ({
  'Its staff': 44,
  'Its head': 'Ann',
  'Its listing': false,
  ...web[row],
}));
const { longhaul, api, notices } = await library({ simulator: { script } });

const jobsOf = (names, file, settings = {}) =>
  names.map((id) => ({
    id,
    prompt: `Facts about {{id}} in ${file}`,
    vars: { id },
    row: { Company: id },
    columns: COLUMNS,
    ...settings,
  }));

/** Each call of `night` researches every row again, into the same folder. */
function table(names) {
  const [file, out] = [`${uniqueId('table')}.csv`, tempFolder()];
  async function night(options = {}, settings = {}) {
    const batch = await longhaul.batch(jobsOf(names, file, settings), { file, out, again: true, ...options });
    const { jobs } = await batch.result();
    return { batch, jobs, ...Object.fromEntries(jobs.map((job) => [job.key, job])) };
  }
  return { night, out };
}

const recordsIn = (path) => parse(readFileSync(path), { bom: true, columns: true });

/** A copy of a CSV sheet, after `edit` has changed its records or returned others. */
function edited(path, edit, to = join(tempFolder(), 'edited.csv')) {
  const records = recordsIn(path);
  const result = edit(records);
  writeFileSync(to, stringify(Array.isArray(result) ? result : records, { header: true }));
  return to;
}

const typing = (out, cells) =>
  edited(join(out, 'results.csv'), (rows) => rows.map((row) => ({ ...row, ...cells[row.Company] })));

const staffIn = (out) => recordsIn(join(out, 'results.csv')).map(({ staff }) => staff);

it('takes the edits of a sheet however it was rearranged, all or none', async () => {
  const { night, out } = table(['Acme', 'Bolt', 'Crane']);
  const { batch } = await night();
  const bought = api.requests.length;
  const [csv, xlsx] = [join(out, 'results.csv'), join(out, 'results.xlsx')];
  for (const untouched of [csv, xlsx]) expect(await batch.correct(untouched)).toEqual({ corrections: [] });
  const stale = join(tempFolder(), 'stale.xlsx');
  copyFileSync(xlsx, stale);

  await expect(batch.correct(typing(out, { Acme: { ceo: 'Zoe' }, Bolt: { staff: 'lots' } }))).rejects.toThrow(
    /line 3 \(Bolt\), column "staff": "lots" is not a number.\nNothing was corrected/,
  );
  expect(linesIn(out)[0].cells.ceo.value).toBe('Ann');

  const sheet = edited(csv, ([acme, , crane]) =>
    [
      { ...crane, listed: 'Yes', ceo: '' },
      { ...crane, Company: 'Dune', staff: '5' },
      { ...acme, staff: '1,200' },
    ].map((row) => ({ mine: 'x', ...row })),
  );
  expect((await batch.correct(sheet)).corrections).toEqual([
    { key: 'Crane', column: 'ceo', was: 'Ann', value: null },
    { key: 'Crane', column: 'listed', was: false, value: true },
    { key: 'Acme', column: 'staff', was: 44, value: 1200 },
  ]);
  expect(notices.at(-1)).toMatch(/not rows of .*: row 3/);
  expect(linesIn(out)[0].cells.staff).toEqual({
    value: 1200,
    evidence: [],
    verdict: null,
    asOf: expect.any(String),
    corrected: { was: 44, at: expect.any(String) },
  });

  // Neither the same sheet again nor a colleague's older copy changes anything.
  for (const again of [sheet, csv, xlsx, stale])
    expect(await batch.correct(again)).toEqual({ corrections: [] });
  expect(notices.at(-1)).toContain('has an earlier value in 3 corrected cells');

  expect((await batch.correct(typing(out, { Acme: { staff: '44' } }))).corrections).toEqual([
    { key: 'Acme', column: 'staff', was: 1200, value: 44 },
  ]);
  expect(linesIn(out)[0].cells.staff).toMatchObject({ value: 44, evidence: { length: 1 } });
  expect((await batch.history('Acme')).map(({ cells, corrected }) => [cells.staff.value, corrected])).toEqual(
    [
      [44, ['staff']],
      [1200, ['staff']],
      [44, undefined],
    ],
  );
  expect(api.requests).toHaveLength(bought);
});

it('keeps a correction until research agrees with it, through repairs, bad nights, a rename and a prune', async () => {
  const names = ['Same', 'Gone', 'Agrees', 'Third', 'Down'];
  const { night, out } = table(names);
  const first = await night();
  await first.batch.correct(typing(out, Object.fromEntries(names.map((name) => [name, { staff: '98765' }]))));

  web = {
    Gone: { 'Its staff': undefined },
    Agrees: { 'Its staff': 98_765 },
    Third: { 'Its staff': 60 },
    Down: { plays: { content: [], stop: 'refusal' } },
  };
  const second = await night({ since: 'last' });
  expect(second.jobs.map(({ change }) => change)).toEqual([
    'unchanged',
    'unchanged',
    'unchanged',
    'changed',
    'unknown',
  ]);
  expect(staffIn(out)).toEqual(names.map(() => '98765'));
  expect(second.Agrees.cells.staff).toMatchObject({ evidence: { length: 1 } });
  expect(second.Third.cells.staff).toMatchObject({ doubt: 'conflict', found: 60, corrected: { was: 44 } });
  expect(second.Third.cells.staff).toMatchObject({ evidence: [], foundBy: { evidence: { length: 1 } } });
  expect(
    linesIn(out)
      .map(({ warnings }) => warnings.length)
      .slice(0, 4),
  ).toEqual([0, 0, 0, 1]);
  expect(textIn(out, 'report.html')).toContain('later research found 60');
  expect(readable(await historiesOf(second.Same.id))).not.toMatch(/\b98765\b/);

  const bought = api.requests.length;
  await second.batch.repair();
  await second.batch.result();
  const job = await longhaul.getRun(second.Gone.id);
  await job.repair();
  await job.result();
  expect(purchases(api.requests.slice(bought))).toEqual([]);

  web = { Third: { 'Its staff': 60 }, Down: web.Down };
  const { staff: people, ...others } = COLUMNS;
  const third = await night({ since: 'last' }, { columns: { people, ...others } });
  expect(third.jobs.map(({ change, cells }) => [change, cells.people.value])).toEqual([
    ['unchanged', 98_765],
    ['unchanged', 98_765],
    ['changed', 44],
    ['unchanged', 98_765],
    ['unknown', 98_765],
  ]);

  await third.batch.correct(typing(out, { Third: { people: '60' } }));
  expect(linesIn(out)[3].cells.people).toMatchObject({ value: 60, evidence: { length: 1 } });

  for (const { batch } of [third, second, first]) await longhaul.prune({ ids: [batch.id] });
  const last = await night();
  expect(staffIn(out)).toEqual(['98765', '98765', '44', '60', '98765']);
  expect((await last.batch.history('Same')).map(({ batch, cells }) => [batch, cells.staff.value])).toEqual([
    [last.batch.id, 98_765],
    [first.batch.id, 98_765],
  ]);
});

it('takes a correction to another tag by the option that it offers, which buys nothing and ends the warning', async () => {
  const { night, out } = table(['Acme']);
  await (await night()).batch.correct(typing(out, { Acme: { staff: '7' } }));
  const { warnings } = await (await night({}, { tag: 'legal' })).batch.result();
  const bought = api.requests.length;
  const [, reuse] = /leaves out 1 correction.* --reuse (\S+)/.exec(warnings[0]);
  const { batch, Acme } = await night({ again: false, reuse }, { tag: 'legal' });
  expect([Acme.cells.staff.value, (await batch.result()).warnings]).toEqual([7, []]);
  expect(api.requests).toHaveLength(bought);
});

it.each(['out', 'clientOut'])(
  'shows in %s a correction that came after the files and before the result',
  async (kind) => {
    let answer;
    const { posts, url } = await webhook(new Promise((resolve) => (answer = resolve)));
    const [file, out] = [`${uniqueId('table')}.csv`, tempFolder()];
    const batch = await longhaul.batch(jobsOf(['Acme'], file), { file, [kind]: out, webhook: url });
    const ended = kind === 'out' ? batch.ended() : batch.deliver(out, batch.ended());
    await eventually(() => expect(posts).toHaveLength(1));
    await batch.correct(typing(out, { Acme: { staff: '7' } }));
    answer(200);
    await ended;
    expect(staffIn(out)).toEqual(['7']);
  },
);

it.each(['=Fir', "'=Fir"])('knows the row %s in a CSV sample, whose formulas are guarded', async (name) => {
  const { batch } = await table([name]).night();
  const csv = join(tempFolder(), 'sample.csv');
  await batch.sample({ sample: 1, out: csv });
  const { columns } = await batch.audit(
    edited(csv, (lines) => lines.map((line) => ({ ...line, right: 'yes' }))),
  );
  expect(columns[0]).toMatchObject({ right: 1, lowerBound: 0.05 });
});

it('audits a sample, and a table of known values', async () => {
  web = {
    Acme: { says: { 'Its staff': 45 } },
    Dune: { 'Its staff': undefined },
    Elm: { 'Its staff': 1_200_000 },
  };
  const { night, out } = table(['Acme', 'Bolt', 'Crane', 'Dune', 'Elm']);
  const { batch } = await night({}, { check: true });
  const [csv, xlsx] = ['sample.csv', 'sample.xlsx'].map((name) => join(tempFolder(), name));

  await batch.sample({ sample: 2, out: xlsx });
  const [{ rows, dataValidations, cells }] = (await readXlsx(readFileSync(xlsx))).sheets;
  expect(rows[0]).toEqual(['key', 'column', 'value', 'quote', 'link', 'right', 'correct value']);
  expect([rows.length, dataValidations[0].values]).toEqual([7, ['yes', 'no']]);
  expect(cells.get('1,4').hyperlink.target).toMatch(/^https:\/\/example.com\/\w+#:~:text=Of/);

  expect((await batch.sample({ sample: 4, out: csv })).columns[0]).toEqual({
    column: 'staff',
    drawn: 4,
    filled: 4,
  });
  expect(readFileSync(csv, 'utf8')).not.toMatch(/supported|contradicted/);
  const judged = edited(csv, (lines) => {
    for (const line of lines) line.right = ' Y';
    Object.assign(lines[0], { right: 'No', 'correct value': '44' });
    lines[1].column = 'Staff.';
    lines[4].column = 'boss';
    lines[8].right = 'perhaps';
    return lines.toReversed();
  });
  const result = await batch.audit(judged);
  expect(result).toMatchObject({
    columns: [
      { column: 'staff', judged: 4, right: 3, lowerBound: 0.2486, notFound: 0 },
      { column: 'ceo', judged: 3, right: 3, lowerBound: null },
      { column: 'listed', judged: 3, right: 3, lowerBound: null },
    ],
    wrong: [{ key: 'Acme', column: 'staff', value: 45, expected: 44 }],
    undecided: [{ column: 'listed', given: 'perhaps' }],
    marked: { wrong: 1, right: 0 },
  });
  expect(notices.at(-1)).toMatch(/passed over.*: row 9/);
  const about = (await readXlsx(readFileSync(join(out, 'results.xlsx')))).sheets[2].rows;
  expect(about.find(([title]) => title === 'staff')[2]).toContain('3 of 4 right; at least 24% of the column');

  expect((await batch.correct(judged)).corrections).toEqual([
    { key: 'Acme', column: 'staff', was: 45, value: 44 },
  ]);
  expect(await batch.audit(judged)).toEqual(result);

  const known = join(tempFolder(), 'known.csv');
  writeFileSync(
    known,
    'company;Staff;CEO\nacme;44; ANN\nBolt;;Dr Ann\nCrane;44;Bea\nDune;7;\nElm;1.2m;\nFir;1;Ann\n',
  );
  expect(await batch.audit(known)).toMatchObject({
    columns: [
      { column: 'staff', judged: 3, right: 2, lowerBound: null, notFound: 1 },
      { column: 'ceo', judged: 2, right: 1, lowerBound: null, notFound: 0 },
    ],
    wrong: [
      { key: 'Acme', column: 'staff', value: 45, expected: 44 },
      { key: 'Crane', column: 'ceo', value: 'Ann', expected: 'Bea' },
    ],
    undecided: [{ key: 'Bolt', column: 'ceo', given: 'Dr Ann' }],
  });
});

it("offers to correct from a workbook that it keeps aside, and the file's schedule has the correction", async () => {
  const { cli, worker, file, cwd } = await terminal({}, { script });
  const [name, queue, out] = [uniqueId('nightly'), uniqueId('queue'), join(cwd, 'my table')];
  const list = [
    file('list.csv', 'Company\nAcme\nBolt\n'),
    '--template',
    'Facts about {{company}}',
    '--column',
    'staff (number): Its staff',
  ];
  await cli(['batch', ...list, '--out', out]);
  const [header, acme, bolt] = csvIn(out);
  writeFileSync(join(out, 'results.xlsx'), await workbookOf([header, bolt.with(1, 1200), acme]));

  const [, id, path] = /longhaul correct (\S+) '(.*)'/.exec(
    (await cli(['batch', ...list, '--out', out, '--again'])).stderr,
  );
  const corrected = await cli(['correct', id, path, '--json']);
  expect(corrected.json()).toEqual({ corrections: [{ key: '2', column: 'staff', was: 44, value: 1200 }] });
  expect(staffIn(out)).toEqual(['44', '1200']);

  await cli([
    'schedule',
    'add',
    name,
    ...list,
    '--cron',
    '0 2 29 2 *',
    '--out',
    'nights',
    '--task-queue',
    queue,
  ]);
  await worker(['--task-queue', queue]);
  await cli(['schedule', 'trigger', name]);
  const latest = join(cwd, 'nights', 'latest');
  await eventually(() => expect(staffIn(latest)).toEqual(['44', '1200']));

  const drawn = await cli(['audit', name, '--sample', '30', '--out', 'my sample.csv']);
  const [, night, sample] = /longhaul audit (\S+) '(.*)'/.exec(drawn.stderr);
  edited(
    join(cwd, 'my sample.csv'),
    (lines) => lines.map((line) => ({ ...line, right: 'yes' })),
    join(cwd, 'my sample.csv'),
  );
  expect((await cli(['audit', night, sample])).stdout).toContain(
    'staff: 2 of 2 right; at least 22% of the column. With no error, a new sample of 29 would show 90%, and one of 59',
  );
});
