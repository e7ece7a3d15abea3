import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { jobMaker, requestCounts, statuses } from './support/batches.js';
import { json, shapeOf, verdictsFor } from './support/checks.js';
import { eventually, terminal } from './support/cli.js';
import { kindOf, reportFrom } from './support/deep.js';
import { library, logged, QUICK } from './support/library.js';
import { hasSeaweed, startSeaweed } from './support/seaweed.js';
import { citing } from './support/tables.js';
import { age, answer, costing, createWorld, gate, pause, uniqueId } from './support/world.js';
import { connect } from '../src/index.js';
import { createWorker, localWorker } from '../src/worker.js';

let sideRuns;
const { api, env, longhaul, notices, open, play, store } = await library({
  simulator: { unplayed: (request) => sideRuns(request) },
});
const { jobOf, many } = jobMaker(play);
const kindsOf = ({ notes }) => notes.map(({ kind }) => kind);
const runBatch = async (jobs, options) => (await longhaul.batch(jobs, options)).result();

/** Each test has a tag of its own, and so a cap of its own. */
let tag;
beforeEach(() => void (tag = uniqueId('team')));
const setCap = async (usd) => (await longhaul.setSpendCap(usd, { tag })).find((cap) => cap.tag === tag);

it('counts what the month bought before it was set, and gets nothing back from pruning', async () => {
  const before = await longhaul.run(jobOf([answer('Hi.', costing(0.6))], { tag }));
  expect(await setCap(1)).toMatchObject({ capUsd: 1, spentUsd: 0.6, reservedUsd: 0 });
  const after = await longhaul.run(jobOf([answer('Hi.', costing(0.4))], { tag }));
  await longhaul.prune({ ids: [before.id, after.id] });

  const job = jobOf([answer('Hi.', costing(0.25))], { tag });
  const stopped = await longhaul.run(job);
  expect([stopped.status, stopped.reason, job.requests()]).toEqual(['aborted', 'spend_cap', []]);
  expect(stopped.warnings).toEqual([expect.stringContaining(`longhaul spend cap USD --tag ${tag}`)]);

  expect(await setCap(null)).toBeUndefined();
  expect(await longhaul.run(job)).toMatchObject({ id: stopped.id, status: 'completed', warnings: [] });
  expect(await setCap(5)).toMatchObject({ spentUsd: 1.25 });
});

it('counts each request once when the last cap is removed and set again around it', async () => {
  const { env: own, play: script, api: simulator } = await createWorld();
  const alone = await connect({ env: own, worker: localWorker({ timings: QUICK }) });
  onTestFinished(() => simulator.close().then(() => alone.close()));
  const held = gate();
  const steps = [pause(costing(0.25)), answer('Hi.', { ...costing(0.5), midStream: held.midStream })];
  await alone.setSpendCap(10);
  const handle = await alone.start({ prompt: script(steps).prompt });
  await held.reached;
  await alone.setSpendCap(null);
  held.open();
  await handle.result();
  await alone.run({ prompt: script([answer('Hi.', costing(1))]).prompt });
  expect(await alone.setSpendCap(10)).toMatchObject([{ spentUsd: 1.75, reservedUsd: 0 }]);
});

it('lets the same command continue, on a later day, the run and the batch that it stopped', async () => {
  const job = jobOf([pause(costing(0.25)), answer('Hi.', costing(0.25))], { tag });
  const jobs = many(2, [answer('Hi.', costing(0.25))], { tag });
  await setCap(0.25);
  const run = await longhaul.run(job);
  await setCap(0.5);
  const batch = await runBatch(jobs, { concurrency: 1 });
  expect([run.reason, batch.counts]).toEqual(['spend_cap', { completed: 1, not_started: 1 }]);

  age(store, 30);
  const later = await open();
  await setCap(10);
  notices.length = 0;
  expect(await later.run(job)).toMatchObject({ id: run.id, status: 'completed', costUsd: 0.5 });
  const continued = await (await later.batch(jobs, { concurrency: 1 })).result();
  expect(continued).toMatchObject({ id: batch.id, counts: { completed: 2 }, costUsd: 0.5 });
  expect(notices.filter((notice) => notice.includes('are up to'))).toHaveLength(2);
  expect(requestCounts([job, ...jobs])).toEqual([2, 1, 1]);
});

describe.each([false, true])('a batch (economy: %s)', (economy) => {
  it('is warned, stops at the cap, leaves other tags alone, and goes on when the cap allows', async () => {
    const step = answer('Hi.', costing(economy ? 0.5 : 0.25));
    const jobs = [...many(6, [step], { tag }), jobOf([step], { tag: 'uncapped' })];
    await setCap(1);
    notices.length = 0;
    await longhaul.dryRunBatch(jobs, { economy });
    expect(notices.splice(0)).toEqual([expect.stringContaining('may not fit')]);
    const first = await runBatch(jobs, { economy });
    expect(notices[0]).toMatch(/may not fit.*\$1\.00 is left/);
    expect(first).toMatchObject({ counts: { completed: 5, not_started: 2 }, costUsd: 1.25 });
    expect([statuses(first).at(-1), kindsOf(first).sort()]).toEqual([
      'completed',
      ['spend_cap_near', 'spend_cap_reached'],
    ]);

    await setCap(1.25);
    const handle = await longhaul.getBatch(first.id);
    await handle.resume();
    expect((await handle.result()).counts).toEqual({ completed: 6, not_started: 1 });
    expect(notices.join()).toContain('will not fit: it costs about $0.50, and $0.25 is left');
    await setCap(10);
    expect(await runBatch(jobs, { economy })).toMatchObject({
      id: first.id,
      counts: { completed: 7 },
      notes: [],
    });
    expect(requestCounts(jobs)).toEqual(Array(7).fill(1));
  });
});

it('stops runs of two workers between their requests, within one request of the cap', async () => {
  await setCap(3);
  const clients = [longhaul, await open()];
  const jobs = many(6, [pause(costing(0.2))], { tag, wrapUp: true });
  const results = await Promise.all(jobs.map((job, index) => clients[index % 2].run(job)));
  expect(results.map(({ reason }) => reason)).toEqual(Array(6).fill('spend_cap'));
  expect(requestCounts(jobs).reduce((sum, count) => sum + count)).toBe(15);
  expect(await setCap(3)).toMatchObject({ spentUsd: 3, reservedUsd: 0 });
});

describe('side runs', () => {
  const FACT = 'Alder has 44 staff.';
  const model = (request) => {
    const kind = kindOf(request);
    const steps = {
      plan: () => json({ questions: ['Alder', 'Birch'] }),
      gaps: () => json({ questions: [] }),
      candidates: () => json({ candidates: [{ name: 'Alder', url: null, match: 'yes', claims: [1] }] }),
      same: () => json({ same: [] }),
      write: () => reportFrom(request),
      cells: () => json({ cells: [{ column: 'staff', value: null, claims: [] }] }),
      verdicts: () => verdictsFor(request, {}),
    };
    const { usage } = costing(request.body.model.includes('haiku') ? 0 : 0.25);
    return { ...(steps[kind]?.() ?? citing(FACT)), usage };
  };
  async function run(job) {
    const from = api.requests.length;
    sideRuns = model;
    const result = await longhaul.run(job);
    return { result, kinds: api.requests.slice(from).map(kindOf) };
  }

  it('stop a deep run at whichever step meets the cap, and no step is skipped later', async () => {
    const job = jobOf(model, { tag, deep: true });
    const bought = [];
    for (const usd of [0.5, 0.75, 1]) {
      await setCap(usd);
      const { result, kinds } = await run(job);
      expect(result).toMatchObject({ status: 'aborted', reason: 'spend_cap', costUsd: usd });
      bought.push(...kinds);
    }
    await setCap(2);
    const { result, kinds } = await run(job);
    expect(result).toMatchObject({ status: 'completed', warnings: [] });
    expect([...bought, ...kinds].sort()).toEqual(['Alder', 'Birch', 'gaps', 'plan', 'write']);
  });

  it('stop a search for a list, which keeps what it has bought', async () => {
    sideRuns = model;
    const description = play(model).prompt;
    const find = async () => (await longhaul.find(description, { tag })).result();
    await setCap(0.5);
    expect(await find()).toMatchObject({ status: 'aborted', reason: 'spend_cap', costUsd: 0.5 });
    await setCap(5);
    const found = await find();
    expect(found).toMatchObject({ status: 'completed', items: [{ name: 'Alder' }] });
    expect(await setCap(5)).toMatchObject({ spentUsd: found.costUsd });
  });

  it('leave an answer its status, and do its cells and its repair later', async () => {
    const job = jobOf(model, { tag, columns: { staff: 'How many staff?' } });
    await setCap(0.25);
    const first = await run(job);
    expect([first.result.status, first.kinds.length]).toEqual(['completed', 1]);
    expect(kindsOf(first.result)).toEqual(['spend_cap_reached', 'cells_not_filled']);

    await setCap(0.3);
    expect((await run(job)).kinds).toEqual(['cells']);
    await setCap(0.25);
    const handle = await longhaul.getRun(first.result.id);
    const repair = async () => (await handle.repair(), handle.result());
    const before = api.requests.length;
    expect([kindsOf(await repair()), api.requests.length]).toEqual([
      expect.arrayContaining(['spend_cap_reached']),
      before,
    ]);
    await setCap(1);
    await repair();
    expect(api.requests.slice(before).map(shapeOf)).toEqual([undefined, 'cells']);
  });
});

it("stops a schedule's night", async () => {
  const [name, taskQueue] = [uniqueId('nightly'), uniqueId('queue')];
  const worker = await createWorker({ env, taskQueue, timings: QUICK });
  void worker.run();
  onTestFinished(() => worker.stop());
  await setCap(0.25);
  const jobs = many(3, [answer('Hi.', costing(0.25))], { tag });
  await longhaul.schedules.add(name, { jobs, cron: '0 2 29 2 *', taskQueue });
  onTestFinished(() => longhaul.schedules.remove(name));
  await longhaul.schedules.trigger(name);
  const latest = async () => (await longhaul.schedules.list()).find((each) => each.name === name).lastBatch;
  const night = await (await eventually(async () => longhaul.getBatch(await latest()))).result();
  expect(night.counts).toEqual({ completed: 1, not_started: 2 });
  expect(kindsOf(night)).toContain('spend_cap_reached');
  expect(logged.filter(({ level, meta }) => level === 'WARN' && meta?.id === night.id)).toMatchObject([
    { message: expect.stringContaining('not fit') },
  ]);
});

describe('the command line', () => {
  it('sets, shows and removes a cap, and refuses a bad one', async () => {
    const { cli } = await terminal();
    const caps = async (...args) => (await cli(['spend', 'cap', ...args, '--json'])).json();
    expect(await caps('200', '--tag', 'legal')).toMatchObject([{ tag: 'legal', capUsd: 200, spentUsd: 0 }]);
    expect((await cli(['spend'])).stdout).toMatch(
      /\d{4}-\d\d +legal +\$200\.00 +\$0\.00 +\$0\.00 +\$200\.00/,
    );
    for (const bad of [['1,5'], ['5', '--tag', 'two words']])
      expect(await caps(...bad)).toMatchObject({ error: { message: expect.stringContaining('must be') } });
    expect(await caps('none', '--tag', 'legal')).toEqual([]);
  });

  async function survivesAKill(storeEnv) {
    const { cli, start, play: script } = await terminal(storeEnv);
    const cap = async (...args) => (await cli(['spend', 'cap', ...args, '--json'])).json()[0];
    await cap('0.5');
    const held = gate();
    const doomed = start([
      'run',
      script([answer('Never.', { ...costing(0), midStream: held.midStream })]).prompt,
    ]);
    await held.reached;
    const next = script([pause(costing(0.25))]);
    const waiting = start(['run', next.prompt, '--json']);
    await waiting.says('monthly cap is nearly spent');
    expect([next.requests(), await cap()]).toEqual([[], expect.objectContaining({ reservedUsd: 1 })]);

    await doomed.kill();
    const { code, json: printed } = await waiting.done;
    expect([code, printed()]).toEqual([3, expect.objectContaining({ reason: 'spend_cap', costUsd: 0.5 })]);
    expect(await cap()).toMatchObject({ reservedUsd: 0, spentUsd: expect.closeTo(0.5, 2) });
  }

  it('holds across processes, and gets back what a killed one held', () => survivesAKill({}));

  it.skipIf(!hasSeaweed)('does so on S3', async () => {
    const seaweed = await startSeaweed();
    onTestFinished(() => seaweed.stop());
    await survivesAKill({ ...seaweed.env, LONGHAUL_STORE: seaweed.url });
  });
});
