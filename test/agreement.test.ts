/** Every way of reading a job gives one status and one cost, and that cost is the API's bill. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { createWorker } from '../src/worker.js';
import { webhook } from './support/batches.js';
import { json, verdictsFor } from './support/checks.js';
import { eventually } from './support/cli.js';
import { kindOf, reportFrom } from './support/deep.js';
import { GOLDEN_TOOLS } from './support/golden.js';
import { library, QUICK } from './support/library.js';
import { linesIn } from './support/tables.js';
import { call, costing, pause, tempFolder, uniqueId } from './support/world.js';

const PAGE = { url: 'https://example.com/plant', title: 'Plant', quote: 'The plant is open.' };
const DOLLARS_PER_OUTPUT_TOKEN = { 'claude-sonnet-5-6': 10e-6, 'claude-haiku-5-5': 0.5e-6 };
const FINDING = {
  content: [
    blocks.fetch(PAGE.url, { title: PAGE.title, text: PAGE.quote }),
    blocks.text('It is open.', [PAGE]),
  ],
};

/** What the model does after its first response, in a plain run or in a deep run's only branch. */
const ENDINGS = {
  answer: { status: 'completed', step: () => FINDING, job: { check: true } },
  refusal: { status: 'refused', step: () => ({ content: [], stop: 'refusal' }) },
  error: { status: 'failed', step: () => ({ error: 400 }) },
  approval: {
    status: 'needs_approval',
    step: () => call(GOLDEN_TOOLS.find((tool) => tool.durability?.approval).name),
  },
  hang: {
    status: 'aborted',
    step: () => ({ ...FINDING, fault: 'pings' }),
    job: { limits: { wallBudget: '15s' } },
  },
  limit: {
    status: 'aborted',
    step: () => pause(),
    job: { limits: { maxContinuations: 2 } },
    only: 'conversation',
  },
  cut: {
    status: 'truncated',
    step: () => ({ ...FINDING, cut: true }),
    job: { onMaxTokens: 'stop' },
    only: 'conversation',
  },
};
const KINDS = { conversation: {}, deep: { deep: true } };

/** Side runs inherit a job's metadata, so it tells whose each request is. */
const ownerOf = ({ body }) => body.metadata?.user_id;

function stepFor(request) {
  const kind = kindOf(request);
  if (kind === 'plan') return json({ questions: ['A'] });
  if (kind === 'gaps') return json({ questions: [] });
  if (kind === 'write') return reportFrom(request);
  if (kind === 'verdicts') return verdictsFor(request, { 'It is open.': ['supported', PAGE.quote] });
  if (request.turn === 0) return { content: [blocks.search('plant')], stop: 'pause_turn' };
  return ENDINGS[ownerOf(request).split(':')[1]].step();
}
const script = (request) => {
  const step = stepFor(request);
  return step.error ? step : { ...step, ...costing(0.01) };
};

const { longhaul, api, env } = await library({ simulator: { script } });
const taskQueue = uniqueId('agreement');
const worker = await createWorker({ env, taskQueue, tools: GOLDEN_TOOLS, timings: QUICK });
void worker.run();
afterAll(() => worker.stop());

function newCases() {
  return Object.entries(KINDS).flatMap(([kind, settings]) =>
    Object.entries(ENDINGS)
      .filter(([, { only = kind }]) => only === kind)
      .map(([ending, { status, job }]) => {
        const tag = uniqueId(`${kind}:${ending}:`);
        return {
          tag,
          status,
          job: { prompt: tag, tag, request: { metadata: { user_id: tag } }, ...settings, ...job },
        };
      }),
  );
}

const dollarsOf = (requests) =>
  requests.reduce(
    (sum, { body, usage }) => sum + (usage?.outputTokens ?? 0) * DOLLARS_PER_OUTPUT_TOKEN[body.model],
    0,
  );
const billOf = (owner, from = 0) =>
  dollarsOf(api.requests.slice(from).filter((request) => ownerOf(request) === owner));
const near = (usd) => expect.closeTo(usd, 5);

/** The result, `ls`, `show` and a report of one run. */
async function expectRunToBe(id, status, costUsd) {
  const handle = await longhaul.getRun(id);
  const folder = tempFolder();
  await handle.report(folder);
  const readings = {
    result: await handle.result(),
    ls: (await longhaul.list()).find((overview) => overview.id === id),
    show: await handle.details(),
    report: linesIn(folder)[0],
  };
  expect(costUsd).toBeGreaterThan(0);
  for (const [name, reading] of Object.entries(readings))
    expect({ name, ...reading }).toMatchObject({ name, id, status, costUsd: near(costUsd) });
}

/** The same for a batch, with the folder and the webhook that its ending delivered. */
async function expectBatchToBe(id, cases, { folder, posts }) {
  const result = await (await longhaul.getBatch(id)).result();
  const rows = cases.map(({ status, costUsd }) => ({ status, costUsd: near(costUsd) }));
  const costUsd = near(cases.reduce((sum, each) => sum + each.costUsd, 0));
  const counts = {};
  for (const { status } of cases) counts[status] = (counts[status] ?? 0) + 1;

  expect(result).toMatchObject({ costUsd, counts, jobs: rows });
  expect((await longhaul.list()).find((overview) => overview.id === id)).toMatchObject({
    status: 'incomplete',
    costUsd,
  });
  expect(posts).toMatchObject([{ id, status: 'incomplete', costUsd, counts }]);
  expect(linesIn(folder)).toMatchObject(cases.map(({ status }) => ({ status })));
  expect(readFileSync(join(folder, 'report.html'), 'utf8')).toContain(`$${result.costUsd.toFixed(2)}`);
  for (const [index, { status }] of cases.entries())
    expect(existsSync(join(folder, `${index + 1}.md`))).toBe(status === 'completed');
  return result;
}

async function expectSpendToBeTheBill(cases) {
  const rows = await longhaul.spend({ by: 'tag' });
  for (const { tag } of cases)
    expect(rows.find(({ key }) => key === tag)).toMatchObject({ costUsd: near(billOf(tag)) });
}

async function runBatch(cases, options) {
  const [folder, { posts, url }] = [tempFolder(), await webhook()];
  const jobs = cases.map(({ job }) => job);
  const handle = await longhaul.batch(jobs, {
    taskQueue,
    concurrency: 20,
    out: folder,
    webhook: url,
    ...options,
  });
  await handle.result();
  return { id: handle.id, folder, posts };
}

describe('every kind of research, with every ending', () => {
  it('alone', async () => {
    const cases = newCases();
    const { posts, url } = await webhook();
    const results = await Promise.all(cases.map(({ job }) => longhaul.run(job, { taskQueue, webhook: url })));
    await eventually(() => expect(posts).toHaveLength(cases.length));
    for (const [index, { tag, status }] of cases.entries()) {
      const { id } = results[index];
      await expectRunToBe(id, status, billOf(tag));
      expect(posts.find((post) => post.id === id)).toMatchObject({ status, costUsd: near(billOf(tag)) });
    }
    await expectSpendToBeTheBill(cases);
  });

  it('in a batch, asked about, and reused', async () => {
    const cases = newCases();
    const first = await runBatch(cases, {});
    const bought = cases.map((each) => ({ ...each, costUsd: billOf(each.tag) }));
    const { jobs } = await expectBatchToBe(first.id, bought, first);
    for (const [index, { status, costUsd }] of bought.entries())
      await expectRunToBe(jobs[index].id, status, costUsd);

    const reading = await (await longhaul.ask(first.id, 'Which are open?')).result();
    await expectRunToBe(reading.id, 'completed', dollarsOf(api.requests.slice(-1)));

    const [before, reversed] = [api.requests.length, cases.toReversed()];
    const second = await runBatch(reversed, { reuse: first.id });
    const added = reversed.map((each) => ({ ...each, costUsd: billOf(each.tag, before) }));
    const edited = await expectBatchToBe(second.id, added, second);
    expect(edited.jobs.map(({ reused }) => reused ?? false)).toEqual(
      reversed.map(({ status }) => status === 'completed' || status === 'refused'),
    );
    await expectBatchToBe(first.id, bought, first);
    await expectSpendToBeTheBill(cases);
  });

  it('scheduled', async () => {
    const [cases, name, out] = [newCases(), uniqueId('nightly'), tempFolder()];
    const { posts, url } = await webhook();
    const jobs = cases.map(({ job }) => job);
    await longhaul.schedules.add(name, {
      jobs,
      cron: '0 4 29 2 *',
      taskQueue,
      concurrency: 20,
      out,
      webhook: url,
    });
    onTestFinished(() => longhaul.schedules.remove(name));
    await longhaul.schedules.trigger(name);
    await eventually(() => expect(posts).toHaveLength(1));

    const bought = cases.map((each) => ({ ...each, costUsd: billOf(each.tag) }));
    const night = await expectBatchToBe(posts[0].id, bought, { folder: join(out, 'latest'), posts });
    for (const [index, { status, costUsd }] of bought.entries())
      await expectRunToBe(night.jobs[index].id, status, costUsd);
    await expectSpendToBeTheBill(cases);
  });
});
