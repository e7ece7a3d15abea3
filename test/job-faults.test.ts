/** A job is judged by all of its work: its side runs count, and a later task never undoes its answer. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { webhook } from './support/batches.js';
import { json, shapeOf, verdictsFor } from './support/checks.js';
import { terminal } from './support/cli.js';
import { deepScript, kindOf } from './support/deep.js';
import { library } from './support/library.js';
import { costing, gate, uniqueId } from './support/world.js';

const PAGE = { url: 'https://example.com/plant', title: 'Plant', quote: 'The plant is open.' };
const finding = (more) => ({
  content: [
    blocks.fetch(PAGE.url, { title: PAGE.title, text: PAGE.quote }),
    blocks.text('It is open.', [PAGE]),
  ],
  ...more,
});

let instead;
beforeEach(() => void (instead = {}));
const script = deepScript({
  questions: ['A'],
  instead: () => instead,
  otherwise: (request, kind) =>
    kind === 'verdicts' ? verdictsFor(request, { 'It is open.': ['supported', PAGE.quote] }) : finding(),
});
const { longhaul, api } = await library({ simulator: { script } });
const deepJob = (more) => ({ prompt: uniqueId('Survey'), deep: true, ...more });

it('does not halt a batch of deep jobs that each had a stream retried', async () => {
  let calls = 0;
  instead.A = () => finding(++calls % 2 === 1 ? { fault: 'reset' } : {});
  const result = await (
    await longhaul.batch([deepJob(), deepJob(), deepJob(), deepJob()], { concurrency: 1 })
  ).result();
  expect(result).toMatchObject({ counts: { completed: 4 }, lost: { attempts: 4 }, warnings: [] });
});

it('marks the deep job of a batch that cost far more than the others', async () => {
  instead.plan = ({ prompt }) => json({ questions: [prompt.includes('Costly') ? 'B' : 'A'] });
  instead.B = () => finding(costing(1));
  const jobs = [...Array.from({ length: 4 }, () => deepJob()), deepJob({ prompt: uniqueId('Costly') })];
  const { posts, url } = await webhook();
  await (await longhaul.batch(jobs, { webhook: url })).result();
  expect(posts[0].attention).toMatchObject([
    { key: '5', why: expect.stringMatching(/^Cost \$1\.\d\d; the median/) },
  ]);
});

it('warns of a model with no price, and counts what the cache saved, in a deep run too', async () => {
  const handle = await longhaul.start(deepJob({ model: 'claude-new-9' }));
  expect((await handle.result()).warnings).toContainEqual(
    expect.stringContaining('no price for the model claude-new-9'),
  );

  instead.A = () => finding({ usage: { cacheReadTokens: 1_000_000 } });
  const cached = await longhaul.start(deepJob());
  await cached.result();
  expect(await cached.details()).toMatchObject({ responses: 4, cache: { savedUsd: expect.closeTo(1.9, 2) } });
});

it("shows a deep job's spend while its batch is running", async () => {
  const held = gate();
  instead.plan = () => json({ questions: ['A'] }, costing(0.25));
  instead.A = () => finding({ midStream: held.midStream });
  const handle = await longhaul.batch([deepJob()]);
  await held.reached;
  for await (const progress of handle.progress()) {
    expect(progress).toMatchObject({ done: 0, spentUsd: 0.25 });
    break;
  }
  held.open();
  await handle.result();
});

it('writes up the finished branch of a stopped deep run, once, and researches no further', async () => {
  const held = gate();
  instead.plan = () => json({ questions: ['A', 'B'] });
  instead.B = () => finding({ midStream: held.midStream });
  const handle = await longhaul.start(deepJob());
  await held.reached;
  await expect.poll(async () => (await handle.details()).branches[0].status).toBe('completed');
  await handle.cancel();
  held.open();

  const before = api.requests.length;
  for (let times = 0; times < 2; times++) {
    await handle.resume({ wrapUp: true });
    expect(await handle.result()).toMatchObject({
      status: 'cancelled',
      writeUp: true,
      partial: expect.stringMatching(/Finding 1\.[^]*Not covered[^]*B/),
    });
  }
  expect(api.requests.slice(before).map(kindOf)).toEqual(['write']);
});

it('does not spend the share that is held back for the check on a retry', async () => {
  const prompt = uniqueId('Plant');
  // With the lost attempt at its estimate, $0.92 is gone: under the limit, and over the research's $0.90.
  const steps = [finding({ stop: 'pause_turn', ...costing(0.46) }), finding({ fault: 'reset' }), finding()];
  instead[prompt] = () => steps.shift();
  const result = await longhaul.run({ prompt, check: true, limits: { maxCostUsd: 1 } });
  expect([result.status, result.reason, steps.length]).toEqual(['aborted', 'max_cost', 1]);
});

it('keeps jobs completed when their check is killed, and then buys only a new row', async () => {
  const { cli, start, file, cwd, api: simulator } = await terminal({}, { script });
  const rows = ['One', 'Two', 'Three'].map(uniqueId);
  const command = (prompts) => ['batch', file('jobs.txt', prompts.join('\n')), '--out', 'night', '--json'];
  const { id } = (await cli(command(rows))).json();

  const held = gate();
  instead.verdicts = () => json({ verdicts: [] }, { midStream: held.midStream });
  const checking = start(['check', id]);
  await expect.poll(() => simulator.requests.filter(shapeOf)).toHaveLength(3);
  await checking.kill();
  held.open();
  const listed = (await cli(['ls', '--json'])).json().filter(({ batch }) => batch === id);
  expect(listed).toMatchObject(Array(3).fill({ status: 'completed', tasks: 'interrupted' }));

  const before = simulator.requests.length;
  const edited = (await cli(command([...rows, uniqueId('Four')]))).json();
  expect([edited.counts, simulator.requests.length - before]).toEqual([{ completed: 4 }, 1]);
  expect(existsSync(join(cwd, 'night', 'earlier'))).toBe(false);

  instead = {};
  expect((await cli([...command([...rows, uniqueId('Five')]), '--check'])).json()).toMatchObject({
    counts: { completed: 4 },
    warnings: [],
  });
  expect((await cli(['show', edited.jobs[0].id, '--json'])).json().result.claims).toMatchObject([
    { verdict: 'supported' },
  ]);
});
