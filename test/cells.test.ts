import { beforeEach, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { claimsIn, json, shapeOf } from './support/checks.js';
import { library } from './support/library.js';
import { purchases, researcher, rowAsked } from './support/rows.js';
import { csvIn, linesIn, textIn } from './support/tables.js';
import { tempFolder, uniqueId } from './support/world.js';

const staff = { type: 'number', description: 'Its staff' };
const [ceo, city] = ['Its head', 'Its city'];

let web;
let interfere;
beforeEach(() => void ([web, interfere] = [{}, () => undefined]));
const model = researcher((row) => ({ 'Its staff': 44, 'Its head': 'Ann', 'Its city': 'Oslo', ...web[row] }));
const { longhaul, api } = await library({
  simulator: { script: (request) => interfere(request) ?? model(request) },
});

/** Runs something on a batch or a run, and gives its result, its cells by row, and what it bought. */
async function spending(start) {
  const before = api.requests.length;
  const handle = await start();
  const result = await handle.result();
  const sent = api.requests.slice(before);
  expect(sent.flatMap(({ invalid }) => invalid ?? [])).toEqual([]);
  const cells = result.cells ?? Object.fromEntries(result.jobs.map(({ key, cells }) => [key, cells]));
  return { ...result, handle, result, cells, sent, bought: purchases(sent) };
}

function table(rows) {
  const file = `${uniqueId('table')}.csv`;
  return (columns, options = {}, settings = {}) => {
    const jobs = rows.map((id) => ({
      id,
      prompt: `Facts about {{id}} in ${file}`,
      vars: { id },
      columns,
      ...settings,
    }));
    return spending(() => longhaul.batch(jobs, { file, ...options }));
  };
}

const valuesOf = (cells) =>
  Object.fromEntries(Object.entries(cells).map(([name, { value }]) => [name, value]));

it('says of a cell no more than is known', async () => {
  web = { Lazy: { plays: 'lazy' }, Silent: { 'Its staff': undefined } };
  interfere = (request) =>
    shapeOf(request) === 'cells' && rowAsked(request) === 'Slip'
      ? json({ cells: [{ column: 'staff', value: 44_000_000, claims: [1] }] })
      : undefined;
  const out = tempFolder();
  const { cells, sent } = await table(['Plain', 'Slip', 'Lazy', 'Silent'])(
    { staff },
    { out },
    { check: true },
  );

  expect(cells.Plain.staff).toMatchObject({ value: 44, verdict: 'supported' });
  // The checker approves "staff: 44000000", and the page has no such number.
  expect(cells.Slip.staff).toMatchObject({ value: 44_000_000, verdict: 'unchecked' });
  const checks = sent.filter((request) => shapeOf(request) === 'verdicts');
  expect(
    Object.fromEntries(checks.map((request) => [rowAsked(request), claimsIn(request).slice(1)])),
  ).toEqual({
    Plain: [],
    Slip: ['staff: 44000000'],
  });
  expect(linesIn(out)[1].warnings).toEqual([expect.stringContaining('"staff"')]);
  expect(cells.Lazy.staff).toMatchObject({ value: null, doubt: 'did_not_look' });
  expect(cells.Silent.staff).toEqual({
    value: null,
    evidence: [],
    verdict: null,
    asOf: expect.stringMatching(/^\d{4}-.*Z$/),
  });
  const [header, ...rows] = csvIn(out);
  expect(rows.map((row) => row[header.indexOf('staff')])).toEqual([
    '44',
    '44000000',
    'did not look',
    'not found',
  ]);
});

it("lets the research fetch a page that only a column's description names", async () => {
  const url = 'https://example.org/prices';
  web = { Acme: { plays: { content: [blocks.fetch(url), blocks.text('It is not there.')] } } };
  const { cells, warnings } = await spending(() =>
    longhaul.start({ prompt: 'Facts about Acme', columns: { price: `As on ${url}` } }),
  );
  expect([cells.price.doubt, warnings]).toEqual([undefined, []]);
});

it('compares each cell with its last known value, through bad nights, trials and pruning', async () => {
  const night = table(['Acme']);
  const since = { since: 'last', again: true };
  const shown = async ({ handle }) => {
    const out = tempFolder();
    await handle.report(out);
    return textIn(out, 'changes.md');
  };
  web = { Acme: { 'Its staff': 4870 } };
  const first = await night({ staff, ceo });
  web = { Acme: { plays: 'down' } };
  const down = await night({ staff, ceo }, { again: true });
  web = { Acme: { plays: 'lazy' } };
  const lazy = await night({ staff, ceo }, since);
  web = { Acme: { 'Its staff in Germany': 300 } };
  const trial = await night({ staff: { ...staff, description: 'Its staff in Germany' }, boss: ceo }, since);
  expect([lazy.jobs[0].change, trial.jobs[0].change]).toEqual(['unknown', 'unknown']);

  await longhaul.prune({ ids: [first.id, down.id] });
  web = { Acme: { 'Its staff': 5930 } };
  const usual = await night({ staff, ceo }, since);
  expect(usual.jobs[0].change).toBe('changed');
  expect(await shown(usual)).toMatch(/\| staff \| 4870 .*\| 5930 /);
  expect(await shown(usual)).not.toContain('ceo');

  const added = await night({ staff, ceo, city }, since);
  expect([added.jobs[0].change, added.bought.length]).toEqual(['unchanged', 2]);
});

it('compares an answer with the last one that read something', async () => {
  const night = table(['Acme']);
  web = { Acme: { volunteers: ['Its staff'] } };
  await night(undefined);
  web = { Acme: { plays: 'lazy' } };
  interfere = (request) =>
    shapeOf(request) === 'changed' ? json({ changed: false, summary: 'No.' }) : undefined;
  expect((await night(undefined, { since: 'last', again: true })).jobs[0].change).toBe('unknown');
  web = { Acme: { volunteers: ['Its staff'] } };
  const { jobs, sent } = await night(undefined, { since: 'last', again: true });
  expect(jobs[0].change).toBe('unchanged');
  expect(sent.at(-1).prompt).toMatch(/<earlier_answer>[^<]*is 44/);
});

it('buys by the cell, and leaves the earlier batch as it was', async () => {
  const batch = table(['Holds', 'Lacks', 'Nowhere']);
  web = { Holds: { volunteers: [city] }, Nowhere: { [city]: undefined } };
  const checked = { check: true };
  const first = await batch({ staff, ceo }, {}, checked);

  const edited = await batch({ people: staff }, {}, checked);
  expect([edited.bought, edited.costUsd]).toEqual([[], 0]);
  expect(edited.cells.Holds).toEqual({ people: first.cells.Holds.staff });

  const out = tempFolder();
  const added = await batch({ city, boss: ceo }, { out, economy: true }, checked);
  expect(added.bought).toEqual([
    'cells Holds: Its city',
    'cells Lacks: Its city',
    'cells Lacks: Its city',
    'cells Nowhere: Its city',
    'cells Nowhere: Its city',
    'research Lacks: Its city',
    'research Nowhere: Its city',
    'verdicts Lacks',
  ]);
  expect(added.sent.every(({ via }) => via === 'batch')).toBe(true);
  const { Holds, Lacks, Nowhere } = added.cells;
  expect(Holds.city).toMatchObject({ value: 'Oslo', verdict: 'supported', asOf: Holds.boss.asOf });
  expect(Lacks.city).toMatchObject({
    value: 'Oslo',
    verdict: 'supported',
    evidence: [{ url: 'https://example.com/Lacks' }],
  });
  expect(Lacks.city.asOf > Lacks.boss.asOf).toBe(true);
  expect([Nowhere.city.value, Nowhere.city.doubt]).toEqual([null, undefined]);
  const [header, , lacks] = csvIn(out);
  expect(header.filter((title) => ['city', 'boss', 'staff', 'as of'].includes(title))).toEqual([
    'city',
    'boss',
    'as of',
  ]);
  expect(lacks[header.indexOf('as of')]).toBe(Lacks.boss.asOf.slice(0, 10));

  expect(await first.handle.result()).toEqual(first.result);
  const bill = (await longhaul.list()).filter(({ id }) => first.jobs.some((job) => job.id === id));
  expect(first.costUsd + added.costUsd).toBeCloseTo(
    bill.reduce((sum, { costUsd }) => sum + costUsd, 0),
    6,
  );
  expect((await batch({ staff, ceo, town: city }, {}, checked)).bought).toEqual([]);
});

it("never takes a stored answer's silence for not found, and carries on where it was stopped", async () => {
  const batch = table(['Acme']);
  await batch(undefined);
  interfere = (request) => (shapeOf(request) ? undefined : { error: 400, message: 'No' });
  const failed = await batch({ city });
  expect(failed.cells.Acme.city).toMatchObject({ value: null, doubt: 'not_filled' });
  interfere = () => undefined;
  const again = await batch({ city });
  expect([again.id, again.bought]).toEqual([failed.id, ['cells Acme: Its city', 'research Acme: Its city']]);
  expect(again.cells.Acme.city.value).toBe('Oslo');
});

it('repairs only the cells in doubt, once, and never with something worse', async () => {
  web = {
    Wrong: { says: { 'Its staff': 9917 } },
    Stubborn: { says: { 'Its staff': 9917 } },
    Down: { plays: 'down' },
    Empty: { [ceo]: undefined },
  };
  const first = await table(['Good', 'Wrong', 'Stubborn', 'Down', 'Empty'])(
    { staff, ceo },
    {},
    { check: true },
  );
  const answerOf = async () => (await (await longhaul.getRun(first.jobs[1].id)).result()).markdown;
  const answer = await answerOf();
  const repair = (options) => spending(() => first.handle.repair(options).then(() => first.handle));
  await expect(repair({ columns: ['size'] })).rejects.toThrow('no column "size"');

  web = { Stubborn: { says: { 'Its staff': 70 } }, Empty: { [ceo]: undefined } };
  const some = await repair({ columns: ['Staff'] });
  expect(some.bought.filter((line) => line.startsWith('research'))).toEqual([
    'research Down: Its staff',
    'research Stubborn: Its staff',
    'research Wrong: Its staff',
  ]);
  expect(JSON.stringify(some.sent.map(({ body }) => body))).not.toContain('9917');
  expect(some.cells.Wrong.staff).toMatchObject({
    value: 44,
    verdict: 'supported',
    earlier: { value: 9917, verdict: 'contradicted' },
  });
  expect(some.cells.Wrong.ceo).toEqual(first.cells.Wrong.ceo);
  expect([some.cells.Stubborn, some.cells.Good]).toEqual([first.cells.Stubborn, first.cells.Good]);
  expect(await answerOf()).toBe(answer);

  const rest = await repair();
  expect(rest.bought.filter((line) => line.startsWith('research'))).toEqual([
    'research Down: Its head',
    'research Empty: Its head',
  ]);
  expect([valuesOf(rest.cells.Down), rest.cells.Empty]).toEqual([
    { staff: 44, ceo: 'Ann' },
    first.cells.Empty,
  ]);
  expect((await repair()).bought).toEqual([]);
});

it('tells of what a repair finds, in the same night or after it', async () => {
  const night = table(['Acme']);
  await night({ staff });
  const downOnce = () => {
    let isDown = true;
    interfere = (request) =>
      isDown && !shapeOf(request)
        ? ((isDown = false), researcher(() => ({ plays: 'down' }))(request))
        : undefined;
  };
  downOnce();
  web = { Acme: { 'Its staff': 50 } };
  const repairing = await night({ staff }, { since: 'last', again: true }, { repair: true });
  expect([repairing.jobs[0].change, repairing.cells.Acme.staff.value]).toEqual(['changed', 50]);

  downOnce();
  web = { Acme: { 'Its staff': 60 } };
  const { jobs, handle } = await night({ staff }, { since: 'last', again: true });
  expect(jobs[0].change).toBe('unknown');
  await handle.repair();
  expect((await handle.result()).jobs[0].change).toBe('changed');
});

it('repairs a deep run with one plain run, and tells each of its side runs only its own job', async () => {
  interfere = (request) => {
    if (shapeOf(request) === 'questions') return json({ questions: ['Facts about Acme, in part'] });
    return shapeOf(request) || request.body.tools?.length
      ? undefined
      : { content: [blocks.text('The report.')] };
  };
  const first = await spending(() =>
    longhaul.start({ prompt: 'Facts about Acme, deeply', columns: { staff }, deep: { rounds: 0 } }),
  );
  const told = first.sent.slice(0, 3).map(({ body }) => JSON.stringify(body));
  expect(told.map((body) => body.includes('Its staff'))).toEqual([true, false, true]);
  expect(told.map((body) => body.match(/Today's date/g).length)).toEqual([1, 1, 1]);

  const repaired = await spending(() => first.handle.repair().then(() => first.handle));
  expect(repaired.bought).toEqual(['cells Acme: Its staff', 'research Acme: Its staff']);
  expect(repaired).toMatchObject({
    answer: first.answer,
    cells: { staff: { value: 44, earlier: { value: null } } },
  });
});
