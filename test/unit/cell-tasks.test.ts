import { beforeEach, describe, expect, it } from 'vitest';
import { dryRun } from '../../src/lifecycle/costs/dry-run.js';
import { endRun } from '../../src/lifecycle/end.js';
import { repairOfRun } from '../../src/queries/repair-step.js';
import { commandOf } from '../../src/render/next-step.js';
import { buyingNotice } from '../../src/render/notices.js';
import { cellsToBuy } from '../../src/series/cells-to-buy.js';
import { correctionsOf } from '../../src/store/corrections.js';
import { comparisonOf } from '../../src/tasks/compare/task.js';
import { blocks } from '../../src/testing/index.js';
import { desk } from '../fixtures/desk.js';
import { FILE, series } from '../fixtures/series.js';
import { json, shapeOf } from '../support/checks.js';
import { researcher } from '../support/rows.js';

const staff = { type: 'number', description: 'Its staff' };
const [ceo, city] = ['Its head', 'Its city'];
const REFUSAL = { content: [blocks.text('No.')], stop: 'refusal' };

let web, interfere, store, execute;
beforeEach(() => {
  [web, interfere] = [{}, () => undefined];
  const model = researcher(() => ({ 'Its staff': 44, [ceo]: 'Ann', [city]: 'Oslo', ...web }));
  ({ store, execute } = desk((request) => interfere(request) ?? model(request)));
});

const acme = (columns, settings) => ({ prompt: 'Facts about Acme', columns, ...settings });
const cellsSaid = (cell) => (request) => (shapeOf(request) === 'cells' ? json({ cells: [cell] }) : undefined);

describe('a value that is no plain copy', () => {
  const verdictOf = async (value, ofValue) => {
    const quote = 'Of Acme, "Its staff" is 44.';
    const verdicts = [
      { claim: 1, verdict: 'supported', quote },
      { claim: 2, verdict: ofValue, quote },
    ];
    interfere = (request) =>
      shapeOf(request) === 'verdicts'
        ? json({ verdicts })
        : cellsSaid({ column: 'staff', value, claims: [1] })(request);
    const type = typeof value === 'number' ? 'number' : 'boolean';
    return (await execute('run', acme({ staff: { ...staff, type } }, { check: true }))).cells.staff.verdict;
  };

  it.each([
    [44, 'contradicted', 'supported'],
    [44_000_000, 'contradicted', 'contradicted'],
    [44_000_000, 'supported', 'unchecked'],
    [true, 'supported', 'supported'],
    [false, 'contradicted', 'contradicted'],
  ])('%j, which the checker calls %s, is %s', async (value, said, verdict) => {
    expect(await verdictOf(value, said)).toBe(verdict);
  });
});

describe('an added column', () => {
  it('is researched when the answer gives a value and no evidence', async () => {
    await execute('run', acme({ staff }));
    interfere = (request) =>
      request.prompt.includes('"Its city" is')
        ? undefined
        : cellsSaid({ column: 'city', value: 'Rome', claims: [] })(request);
    const { cells, bought } = await execute('run', acme({ staff, city }));
    expect([cells.city.value, bought.length]).toEqual(['Oslo', 3]);
  });

  it('is not filled if its research is refused, and that is not asked again', async () => {
    await execute('run', acme({ staff }));
    interfere = (request) => (shapeOf(request) ? undefined : REFUSAL);
    expect((await execute('run', acme({ city }))).cells.city).toMatchObject({
      value: null,
      doubt: 'not_filled',
    });
    expect((await execute('run', acme({ city }, { repair: true }))).bought).toEqual([]);
  });

  it('has the doubt of its own research', async () => {
    await execute('run', acme({ staff }));
    web = { plays: 'lazy' };
    expect((await execute('run', acme({ city }))).cells.city.doubt).toBe('did_not_look');
  });

  it('leaves the old definition of its name as it was', async () => {
    const first = await execute('run', acme({ staff }));
    web = { 'Its staff in Germany': 3 };
    const trial = await execute('run', acme({ staff: { ...staff, description: 'Its staff in Germany' } }));
    const usual = await execute('run', acme({ staff }));
    expect([trial.cells.staff.value, usual.cells, usual.bought]).toEqual([3, first.cells, []]);
  });
});

describe('a repair', () => {
  it('checks its value if an earlier check disputed the old one', async () => {
    web = { says: { 'Its staff': 70 } };
    const first = await execute('run', acme({ staff }, { check: true }));
    web = { says: { 'Its staff': 80 } };
    const { cells, bought } = await execute('run', acme({ staff }, { repair: true }));
    expect([cells, bought.at(-1)]).toEqual([first.cells, 'verdicts Acme']);
  });

  it('is reached by a later check, which repairs nothing itself', async () => {
    web = { [ceo]: undefined, says: { 'Its staff': 70 } };
    await execute('run', acme({ staff, ceo }));
    web = {};
    await execute('run', acme({ staff, ceo }, { repair: true }));
    const { cells, bought } = await execute('run', acme({ staff, ceo }, { check: true }));
    expect([cells.staff.verdict, cells.ceo.verdict]).toEqual(['contradicted', 'supported']);
    expect(bought).toEqual(['verdicts Acme', 'verdicts Acme']);
  });

  it('is offered until it has been tried, with the limit that it needs', async () => {
    web = { [ceo]: undefined };
    const job = acme({ staff, ceo }, { limits: { maxCostUsd: 0.002 } });
    expect(commandOf(repairOfRun((await execute('run', job)).run))).toMatch(
      /^longhaul repair run --max-cost [\d.]+$/,
    );
    const { run, notes } = await execute('run', acme({ staff, ceo }, { repair: true }));
    expect([repairOfRun(run), notes]).toEqual([
      undefined,
      [{ kind: 'repair_found_nothing', columns: ['ceo'] }],
    ]);
  });

  it.each([0, 1, 2, 3, 4, 5, 6, 7])(
    'buys nothing twice if it is killed after %i requests',
    async (killAfter) => {
      const job = acme({ staff, city }, { check: true, repair: true });
      const results = [];
      for (const options of [{}, { killAfter }]) {
        const id = `run-${results.length}`;
        web = { says: { 'Its staff': 70 } };
        await execute(id, acme({ staff }, { check: true }));
        web = {};
        const before = await execute(id, job, options);
        const after = await execute(id, job);
        results.push([
          [...before.bought, ...after.bought].sort(),
          after.cells.staff.value,
          after.cells.city.value,
        ]);
      }
      expect(results[1]).toEqual(results[0]);
      expect([results[0][0].length, ...results[0].slice(1)]).toEqual([7, 44, 'Oslo']);
    },
  );
});

describe('a comparison', () => {
  async function night(id, since, facts, job = acme({ staff })) {
    web = facts;
    const { run, view } = await execute(id, job, { since });
    const { kind, differences } = comparisonOf(run, view) ?? { differences: [] };
    return [kind, ...differences.map(({ before, after }) => `${before.text} > ${after.text}`)];
  }

  it('goes by the last known value, however many bad nights lie between', async () => {
    await night('1', undefined, { 'Its staff': 4870 });
    expect(await night('2', '1', { plays: 'down' })).toEqual(['unknown']);
    expect(await night('3', '2', { plays: 'lazy' })).toEqual(['unknown']);
    expect(await night('4', '3', { 'Its staff': 5930 })).toEqual(['changed', '4870 > 5930']);
    expect(await night('5', '4', { 'Its staff': 5930 })).toEqual(['unchanged']);
  });

  it('passes over a trial with a redefined column', async () => {
    await night('1', undefined, {});
    const trial = acme({ staff: { ...staff, description: 'Its staff in Germany' } });
    expect(await night('2', '1', { 'Its staff in Germany': 3 }, trial)).toEqual(['new']);
    expect(await night('3', '2', {})).toEqual(['unchanged']);
  });

  it('follows a renamed column', async () => {
    await night('1', undefined, {});
    expect(await night('2', '1', { 'Its staff': 45 }, acme({ people: staff }))).toEqual([
      'changed',
      '44 > 45',
    ]);
  });
});

it('counts the cells of reused rows in the cost and the ceiling of a dry run', async () => {
  const { run, context } = series();
  await run(['a', 'b']);
  const jobs = ['a', 'b'].map((name) => ({
    id: name,
    prompt: 'About {{name}}',
    vars: { name },
    columns: { city },
  }));
  const { toBuy, cellsUpToUsd, limitsUsd, buying } = await dryRun(context, jobs, { file: FILE });
  expect([toBuy, limitsUsd, buying.columns[0].fromAnswer]).toEqual([0, 8, 2]);
  expect(cellsUpToUsd).toBeGreaterThan(0);
});

it('says before it spends what it keeps and buys of each column', async () => {
  web = { [ceo]: undefined };
  await execute('run', acme({ staff, ceo }));
  const job = acme({ people: staff, ceo, city }, { repair: true });
  const columns = await cellsToBuy(store, [
    { job, reused: true, run: { id: 'run', fingerprint: 'run' } },
    { job },
  ]);
  expect(columns).toEqual([
    { name: 'people', kept: 1, withRow: 1, fromAnswer: 0, repaired: 0 },
    { name: 'ceo', kept: 0, withRow: 1, fromAnswer: 0, repaired: 1 },
    { name: 'city', kept: 0, withRow: 1, fromAnswer: 1, repaired: 0 },
  ]);
  const line = buyingNotice({ maxAgeMs: 1000, done: 0, reused: 1, from: ['a'], toBuy: { new: 1 }, columns });
  expect(line).toMatch(/of a\. Filling 1 cell of "city" .* Repairing 1 cell of "ceo"\. Buying 1 job/);
});

it("confirms a correction only in the series that has it, and never damages another's", async () => {
  const { run } = await execute('acme', acme({ ceo }));
  const batch = store.batch('firms');
  await batch.append(() => ({ type: 'batch', fingerprint: 'firms', file: FILE }));
  await batch.append(() => ({ type: 'execution', token: 'first', taskQueue: 'queue' }));
  const series = await correctionsOf(store, batch.state);
  const edit = {
    row: { subject: 'acme' },
    column: run.job.columns[0],
    value: 'Ann',
    was: 'Bob',
    asOf: '2026',
  };
  async function endWith(token, correction) {
    const log = await store.run('acme').sync();
    await log.append(() => ({
      ...run.execution,
      token,
      tasks: [],
      paidBy: 'firms',
      corrections: [correction],
    }));
    await endRun(store, log, { execution: token, ending: { status: 'completed' } });
  }

  await endWith('foreign', { ...edit, number: 0, at: '2026-01-01T00:00:00.000Z' });
  expect((await series.sync()).length).toBe(0);
  await series.append(() => ({ type: 'edits', batch: 'firms', edits: [edit] }));
  await endWith('own', { ...series.state.all[0] });
  expect((await series.sync()).state.all[0].confirmedAt).toEqual(expect.any(String));
});
