// A table that is kept night after night under a budget, through column edits, corrections, a repair, a prune and kills.
// For a whole month: MONTH_ROWS=200 MONTH_NIGHTS=30 MONTH_SEED=7 npx vitest run test/month.test.ts
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'csv-stringify/sync';
import { expect, it } from 'vitest';
import { DEFAULT_MODEL } from '../src/jobs/models.js';
import { shapeOf } from './support/checks.js';
import { spawnCli } from './support/cli.js';
import { library } from './support/library.js';
import { columnsAsked, researcher, rowAsked } from './support/rows.js';
import { TableModel } from './support/table-model.js';
import { blind, csvIn } from './support/tables.js';
import { age, costing, gate, tempFolder } from './support/world.js';

const { MONTH_ROWS = 12, MONTH_NIGHTS = 14, MONTH_SEED = 1 } = process.env;
const KEYS = Array.from({ length: MONTH_ROWS }, (_, index) => `Firm${index + 1}`);
const FACTS = ['Its staff', 'Its offices', 'Its brands', 'Its patents', 'Its owners'];
const MAX_AGE_DAYS = 4.5;
const CONCURRENCY = 3;
/** Research has another price each night, so the budget covers from all of the rows down to an eighth. */
const BUDGET_USD = KEYS.length * 0.05;
const PRICES_USD = [0.04, 0.1, 0.2, 0.4];
const SIDE_RUN_USD = 0.001;
const EVENTS = [
  'add',
  'add',
  'remove',
  'rename',
  'redefine',
  'correct',
  'correct',
  'correct',
  'repair',
  'kill',
  'kill',
];

let draws = 0;
const below = (limit) =>
  createHash('sha256')
    .update(`${MONTH_SEED} ${(draws += 1)}`)
    .digest()
    .readUInt32BE() % limit;
const oneOf = (choices) => choices[below(choices.length)];

/** Few values, so that research often finds an earlier one again, or a person's. */
const someValue = () => oneOf([1, 2, 3, 4, undefined]);
const web = new Map(
  KEYS.map((key) => [
    key,
    {
      facts: Object.fromEntries(FACTS.map((fact) => [fact, someValue()])),
      volunteers: FACTS.filter(() => below(2)),
    },
  ]),
);
const research = researcher((key) => ({ ...web.get(key).facts, volunteers: web.get(key).volunteers }));
/** Every fifth row's own research fails on two nights of three. That for some of its cells gets through. */
const isDown = (request) =>
  !shapeOf(request) &&
  !request.prompt.includes('Research only these columns') &&
  KEYS.indexOf(rowAsked(request)) % 5 === 1 &&
  model.today % 3 < 2;
const priceOf = (request) => (shapeOf(request) ? SIDE_RUN_USD : tonight.priceUsd);
const tonight = { priceUsd: 0, held: undefined };

function script(request) {
  const { held } = tonight;
  const isHeld = held && (held.requests -= 1) === 0;
  const reply = isDown(request) ? blind() : research(request);
  return { ...reply, ...costing(priceOf(request)), ...(isHeld && { midStream: held.midStream }) };
}

const settings = { LONGHAUL_CHEAP_MODEL: DEFAULT_MODEL };
const { open, api, store, env } = await library({ simulator: { script }, env: settings });
const file = join(tempFolder(), 'firms.json');
const model = new TableModel(KEYS, MAX_AGE_DAYS);
let columns = FACTS.slice(0, 3).map((description, index) => ({ name: `c${index}`, description }));
const money = { billedUsd: 0, prunedUsd: 0 };
const seen = new Set();

const unusedFact = () =>
  oneOf(FACTS.filter((fact) => !columns.some(({ description }) => description === fact)));
const EDITS = {
  add: () => [{ name: `added${draws}`, description: unusedFact() }, ...columns],
  remove: () => columns.toSpliced(below(columns.length), 1),
  rename: () => columns.toReversed().map((column) => ({ ...column, name: `${column.name}_new` })),
  redefine: () => columns.with(0, { ...columns[0], description: unusedFact() ?? columns[0].description }),
};

/** Tells the model what has been served since the last time, and returns its cost. */
function replay({ isRepair = false } = {}) {
  let costUsd = 0;
  for (const request of api.requests.splice(0).filter(({ outcome }) => outcome === 'served')) {
    const [key, shape] = [rowAsked(request), shapeOf(request)];
    if (isDown(request) && model.rows.get(key).downSince !== undefined) seen.add('retry');
    if (shape === undefined)
      model.research(key, columnsAsked(request), { ...web.get(key), isDown: isDown(request) }, isRepair);
    if (shape === 'cells') model.fill(key, columnsAsked(request));
    costUsd += priceOf(request);
  }
  money.billedUsd += costUsd;
  return costUsd;
}

async function killedNight(longhaul) {
  tonight.held = { ...gate(), requests: 1 + below(6) };
  const flags = [
    '--since',
    'last',
    '--max-age',
    `${MAX_AGE_DAYS}d`,
    '--budget',
    `${BUDGET_USD}`,
    '--concurrency',
    '1',
  ];
  const command = spawnCli(['batch', file, ...flags], { env: { ...env, ...settings } });
  await Promise.race([tonight.held.reached.then(() => seen.add('kill')), command.done]);
  await command.kill();
  tonight.held = undefined;
  return longhaul.getBatch((await longhaul.list()).find(({ kind }) => kind === 'batch').id);
}

async function correctSome(batch) {
  const folder = tempFolder();
  await batch.report(folder);
  const [header, ...rows] = csvIn(folder);
  const expected = [];
  for (const row of rows.filter(() => below(3) === 0)) {
    const [key, { name, description }, value] = [row[0], oneOf(columns), 1 + below(4)];
    const cell = model.cell(key, description);
    if (
      !model.rows.get(key).cells.has(description) ||
      value === cell.value ||
      (cell.doubt && value === cell.was)
    )
      continue;
    row[header.indexOf(name)] = String(value);
    model.correct(key, description, value);
    expected.push({ key, column: name, was: cell.value, value });
  }
  writeFileSync(join(folder, 'edited.csv'), stringify([header, ...rows.toReversed()]));
  const { corrections } = await batch.correct(join(folder, 'edited.csv'));
  expect(new Set(corrections)).toEqual(new Set(expected));
}

const ledgerOf = async (longhaul) => (await longhaul.spend()).reduce((sum, { costUsd }) => sum + costUsd, 0);

/** A cell as the model would put it. */
function plainCell({ value, doubt, asOf, corrected, found } = { value: null, doubt: 'not_filled' }) {
  if (corrected) return { value, was: corrected.was, doubt, found };
  return doubt
    ? { value, doubt }
    : { value, day: model.today - Math.round((Date.now() - Date.parse(asOf)) / 86_400_000) };
}

async function expectAgreement(longhaul, batch, when) {
  const { jobs } = (await batch.details()).result;
  const tableOf = (cellOf) =>
    Object.fromEntries(
      jobs.flatMap((job) =>
        columns.map((column) => [`${job.key}: ${column.description}`, cellOf(job, column)]),
      ),
    );
  const table = tableOf(({ cells }, { name }) => plainCell(cells?.[name]));
  expect(table, when).toEqual(tableOf(({ key }, { description }) => model.cell(key, description)));
  expect((await ledgerOf(longhaul)) + money.prunedUsd, when).toBeCloseTo(money.billedUsd, 6);
  for (const { lastAnswer, change } of jobs) seen.add(lastAnswer ? 'last answer' : change);
  for (const { was } of Object.values(table)) if (was !== undefined) seen.add('correction');
}

it(
  `keeps ${KEYS.length} rows as the rules say for ${MONTH_NIGHTS} nights, with seed ${MONTH_SEED}`,
  { timeout: 3_600_000 },
  async () => {
    const calendar = Array.from({ length: MONTH_NIGHTS }, () => []);
    for (const event of EVENTS) calendar[1 + below(MONTH_NIGHTS - 1)].push(event);
    calendar[Math.floor(MONTH_NIGHTS * 0.75)].push('prune');
    const batches = new Set();

    for (const [day, events] of calendar.entries()) {
      const when = `night ${day} (${events.join(', ')})`;
      const longhaul = await open();
      for (const { facts } of web.values()) facts[oneOf(FACTS)] = someValue();
      for (const event of events) columns = EDITS[event]?.() ?? columns;
      Object.assign(model, { today: day, columns: columns.map(({ description }) => description) });
      tonight.priceUsd = oneOf(PRICES_USD);
      const written = Object.fromEntries(
        columns.map(({ name, description }) => [name, { description, type: 'number' }]),
      );
      const jobs = KEYS.map((id) => ({ id, prompt: `Facts about ${id}`, columns: written }));
      writeFileSync(file, JSON.stringify(jobs));

      const { due } = model;
      let batch = events.includes('kill') ? await killedNight(longhaul) : undefined;
      // Some killed nights lie until the next.
      const isLeft = batch && events.length === 1 && below(2) === 0;
      if (!isLeft) {
        const options = {
          file,
          since: 'last',
          maxAge: `${MAX_AGE_DAYS}d`,
          budgetUsd: BUDGET_USD,
          concurrency: CONCURRENCY,
        };
        batch = await longhaul.batch(jobs, options);
        await batch.result();
      }
      const costUsd = replay();
      await expectAgreement(longhaul, batch, when);

      const daysOf = (isBought) =>
        [...due].flatMap(([key, since]) => ((model.rows.get(key).day === day) === isBought ? since : []));
      expect(Math.max(...daysOf(true)), `${when}: the oldest go first`).toBeLessThanOrEqual(
        Math.min(...daysOf(false)),
      );
      expect(costUsd, `${when}: the budget holds`).toBeLessThanOrEqual(
        BUDGET_USD + CONCURRENCY * tonight.priceUsd,
      );
      const isWholeNight = !events.includes('kill') && !batches.has(batch.id);
      if (isWholeNight && costUsd < BUDGET_USD - 1.1 * tonight.priceUsd)
        expect(model.unfinished, when).toEqual([]);
      batches.add(batch.id);

      for (const event of events) if (event === 'correct') await correctSome(batch);
      if (events.includes('repair')) {
        await batch.repair({ budgetUsd: null });
        const { jobs: repaired } = await batch.result();
        if (replay({ isRepair: true }) > 0) seen.add('repair');
        const completed = repaired.filter(({ status }) => status === 'completed');
        expect(
          completed.flatMap(({ key }) => model.toRepair(model.rows.get(key))),
          when,
        ).toEqual([]);
      }
      if (events.includes('prune')) {
        const before = await ledgerOf(longhaul);
        if ((await longhaul.prune({ olderThan: '1h' })).length > 0) seen.add('prune');
        money.prunedUsd += before - (await ledgerOf(longhaul));
      }
      if (events.length > 0) await expectAgreement(longhaul, batch, `after ${when}`);
      await longhaul.close();
      age(store, 24);
    }
    const cases = ['kept', 'changed', 'last answer', 'correction', 'repair', 'prune', 'kill', 'retry'];
    if (process.env.MONTH_SEED === undefined) expect([...seen]).toEqual(expect.arrayContaining(cases));
  },
);
