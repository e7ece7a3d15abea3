import { cpSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { createWorker } from '../src/worker.js';
import { webhook } from './support/batches.js';
import { shapeOf } from './support/checks.js';
import { eventually, terminal } from './support/cli.js';
import { QUICK } from './support/library.js';
import { purchases, researcher, rowAsked } from './support/rows.js';
import { costing, createWorld, gate, uniqueId } from './support/world.js';

const researchIn = (requests) => purchases(requests).filter((line) => line.startsWith('research'));

it('offers a repair that helps under a spent budget, and that outlives a kill', async () => {
  let [isFirstNight, held] = [true, undefined];
  const model = researcher((row) => ({
    'Its staff': 44,
    ...(isFirstNight && { Wrong: { says: { 'Its staff': 70 } }, Down: { plays: 'down' } }[row]),
  }));
  const script = (request) => {
    if (!shapeOf(request)) return { ...model(request), ...costing(0.3) };
    return { ...model(request), ...(held && rowAsked(request) === 'Down' && { midStream: held }) };
  };
  const { api, cli, start, file } = await terminal({}, { script });
  const list = file('list.csv', 'company\nGood\nWrong\nDown\n');
  const batch = ['batch', list, '--template', 'Facts about {{company}}', '--key', 'company', '--check'];
  const first = await cli([
    ...batch,
    '--column',
    'staff (number): Its staff',
    '--budget',
    '1',
    '--concurrency',
    '1',
    '--json',
  ]);
  const { id, counts } = first.json();
  expect(counts).toEqual({ completed: 3 });
  const offered = [...new Set(first.stderr.match(/(?<=longhaul )repair .*/g))];
  expect(offered).toEqual([`repair ${id} --budget 2`]);

  const [before, { reached, midStream }] = [api.requests.length, gate()];
  [isFirstNight, held] = [false, midStream];
  const killed = start(offered[0].split(' '));
  await reached;
  await killed.kill();
  expect(killed.stderr).toContain('Repairing 2 cells of "staff".');
  held = undefined;
  const repaired = await cli([...offered[0].split(' '), '--json']);
  expect(researchIn(api.requests.slice(before))).toEqual([
    'research Down: Its staff',
    'research Wrong: Its staff',
  ]);
  expect(
    repaired.json().jobs.map(({ cells: { staff } }) => [staff.value, staff.verdict, staff.earlier?.value]),
  ).toEqual([
    [44, 'supported', undefined],
    [44, 'supported', 70],
    [44, 'supported', null],
  ]);
  expect([repaired.code, repaired.stderr.includes('Needs attention')]).toEqual([0, false]);

  const { stdout } = await cli([
    ...batch,
    '--column',
    'people (number): Its staff',
    '--column',
    'city: Its city',
    '--dry-run',
  ]);
  expect(stdout).toMatch(
    /people +3 +0 +0 +0\ncity +0 +0 +3 +0\n[^]*Cells of reused rows come on top: up to about \$/,
  );
  expect((await cli(['repair', id, '--column', 'size'])).code).toBe(2);
});

/** A client and a long-running worker. */
async function served(script, prepare = () => {}) {
  const world = await createWorld({ script });
  prepare(world);
  const taskQueue = uniqueId('cells');
  const longhaul = await connect({ env: world.env });
  const worker = await createWorker({ env: world.env, taskQueue, timings: QUICK });
  void worker.run();
  onTestFinished(() => Promise.all([world.api.close(), worker.stop(), longhaul.close()]));
  return { ...world, longhaul, taskQueue };
}

it('finishes a repair on resume, and does not extend it to the rows that it researches', async () => {
  const model = researcher(() => ({}));
  const { api, longhaul, taskQueue } = await served((request) => ({
    ...model(request),
    ...costing(shapeOf(request) ? 0.001 : 0.4),
  }));
  const jobs = ['Acme', 'Bolt', 'Cask'].map((id) => ({
    id,
    prompt: `Facts about ${id}`,
    columns: { ceo: 'Its head' },
  }));
  const batch = await longhaul.batch(jobs, { taskQueue, first: 2, concurrency: 1 });
  const researchedBy = async (command) => {
    await batch.result();
    const before = api.requests.length;
    await command();
    await batch.result();
    return researchIn(api.requests.slice(before));
  };
  expect(await researchedBy(() => batch.repair({ budgetUsd: 1 }))).toEqual(['research Acme: Its head']);
  expect(await researchedBy(() => batch.resume({ budgetUsd: 9 }))).toEqual([
    'research Bolt: Its head',
    'research Cask: Its head',
  ]);
  expect(await researchedBy(() => batch.resume())).toEqual([]);
  expect(await researchedBy(() => batch.repair())).toEqual(['research Cask: Its head']);
});

it("repairs within a schedule's night, through Message Batches", async () => {
  let requests = 0;
  const { api, longhaul, taskQueue } = await served(
    researcher(() => (requests++ === 0 ? { plays: 'down' } : { 'Its head': 'Ann' })),
  );
  const [name, { posts, url }] = [uniqueId('nightly'), await webhook()];
  const jobs = [{ prompt: 'Facts about Acme', columns: { ceo: 'Its head' }, repair: true }];
  await longhaul.schedules.add(name, { jobs, cron: '0 4 29 2 *', taskQueue, economy: true, webhook: url });
  await longhaul.schedules.trigger(name);
  await eventually(() => expect(posts).toHaveLength(1));
  await longhaul.schedules.remove(name);
  const night = await (await longhaul.getBatch(posts[0].id)).result();
  expect(night.jobs[0].cells.ceo).toMatchObject({ value: 'Ann', earlier: { value: null } });
  expect(api.requests.map(({ via }) => via)).toEqual(['batch', 'batch', 'batch', 'batch']);
});

it('buys by the cell from what 0.2.0 stored', async () => {
  const model = researcher(() => ({ 'Its city': 'Oslo' }));
  const { api, longhaul, taskQueue } = await served(model, ({ store }) =>
    cpSync('test/golden/0.2.0/store', store, { recursive: true }),
  );
  const cellsWith = async (columns) => {
    const jobs = [{ prompt: 'Staff of {{name}}', vars: { name: 'Acme' }, columns, check: true }];
    const handle = await longhaul.batch(jobs, { reuse: 'table', taskQueue });
    return (await handle.result()).jobs[0].cells;
  };
  const { people } = await cellsWith({ people: 'How many' });
  expect([people.value, people.verdict, people.asOf.slice(0, 10), api.requests]).toEqual([
    '10',
    'supported',
    '2026-12-26',
    [],
  ]);
  const added = await cellsWith({ people: 'How many', city: 'Its city' });
  expect([added.people, added.city.value, researchIn(api.requests).length]).toEqual([people, 'Oslo', 1]);
});
