import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { callContext, connect } from '../src/index.js';
import { createWorker, localWorker } from '../src/worker.js';
import { checkedScript } from './support/checked-job.js';
import { eventually, spawnCli } from './support/cli.js';
import { historiesOf, library, temporal } from './support/library.js';
import { createNamespace } from './support/namespace.js';
import { answer, call, costing, filesUnder, tempFolder, uniqueId } from './support/world.js';

const contexts = [];
const whoAmI = {
  name: 'who_am_i',
  input_schema: { type: 'object' },
  run: (_, context) => String(contexts.push(callContext(context))),
};
const scripted = await library({ tools: [whoAmI] });
const { longhaul, env, api } = await library({ simulator: { script: checkedScript } });
const books = await library({ simulator: { script: checkedScript } });

async function found(query) {
  const ids = [];
  for await (const { workflowId } of temporal.workflow.list({ query })) ids.push(workflowId);
  return ids.sort();
}
const fairnessKeyOf = async (id) =>
  (await historiesOf(id))[0].events[0].workflowExecutionStartedEventAttributes.priority?.fairnessKey ||
  undefined;

describe('a tag', () => {
  it('keeps commands and reuse apart', async () => {
    const prompt = uniqueId('Same');
    const before = api.requests.length;
    const ids = [];
    for (const tag of ['a', 'b', undefined, 'a']) ids.push((await longhaul.run({ prompt, tag })).id);
    expect([new Set(ids).size, ids[3], api.requests.length - before]).toEqual([3, ids[0], 3]);

    const file = join(tempFolder(), 'jobs.csv');
    const reused = async (tag, ...prompts) => {
      const { jobs } = await (
        await longhaul.batch(
          prompts.map((text) => ({ prompt: text, tag })),
          { file },
        )
      ).result();
      return jobs.map((job) => job.reused ?? false);
    };
    await reused('a', 'One');
    expect([await reused('b', 'One', 'Two'), await reused('a', 'One', 'Two')]).toEqual([
      [false, false],
      [true, false],
    ]);
  });

  it('reaches tools, with the id of the run', async () => {
    const { result } = await scripted.run([call('who_am_i'), answer()], { tag: 'legal' });
    expect(contexts).toMatchObject([{ tag: 'legal', runId: result.id }]);
  });

  it('is the search attribute and fairness key of runs, of the jobs of a mixed batch and of side runs', async () => {
    const [tag, other] = [uniqueId('red'), uniqueId('blue')];
    const run = await longhaul.run({ prompt: 'Alone', tag });
    const { jobs } = await (
      await longhaul.batch([{ prompt: 'A', tag, check: true }, { prompt: 'B', tag: other }, { prompt: 'C' }])
    ).result();
    const tagged = (await longhaul.list({ tag, all: true })).map(({ id }) => id).sort();
    expect(tagged).toEqual(expect.arrayContaining([run.id, jobs[0].id, expect.stringContaining('.check-')]));
    await eventually(async () => expect(await found(`LonghaulTag = '${tag}'`)).toEqual(tagged));
    expect(await Promise.all([...tagged, jobs[1].id, jobs[2].id].map(fairnessKeyOf))).toEqual([
      tag,
      tag,
      tag,
      other,
      undefined,
    ]);
  });

  it("is the fairness key of a schedule's nights and of runResearch", async () => {
    const [name, taskQueue] = [uniqueId('nightly'), uniqueId('queue')];
    const workflowsPath = resolve('test/fixtures/tagged-workflows.js');
    const worker = await createWorker({ env, taskQueue, temporal: { workflowsPath } });
    void worker.run();
    onTestFinished(() => worker.stop());
    await longhaul.schedules.add(name, {
      jobs: [{ prompt: 'Nightly', tag: 'night' }],
      cron: '0 4 1 1 *',
      taskQueue,
    });
    onTestFinished(() => longhaul.schedules.remove(name));
    await longhaul.schedules.trigger(name);
    const night = await eventually(async () =>
      longhaul.getBatch((await longhaul.schedules.list())[0].lastBatch ?? ''),
    );
    const { jobs } = await night.result();

    const inline = (tag) =>
      temporal.workflow.execute('tagged', { taskQueue, workflowId: uniqueId('own'), args: [tag] });
    const ids = [night.id, jobs[0].id, await inline('inline')];
    expect(await Promise.all(ids.map(fairnessKeyOf))).toEqual(['night', 'night', 'inline']);
    // Temporal would refuse this as a key, and block the workflow.
    await expect(inline('x'.repeat(65))).rejects.toThrow('Workflow execution failed');
  });

  it('costs a cluster that lacks its search attribute none of the others', async () => {
    const namespace = uniqueId('older');
    const operator = createNamespace(namespace, env.TEMPORAL_ADDRESS);
    const attributes = {
      LonghaulStatus: 'Keyword',
      LonghaulStopReason: 'Keyword',
      LonghaulCostUsd: 'Double',
    };
    const flags = Object.entries(attributes).flatMap(([name, type]) => ['--name', name, '--type', type]);
    await eventually(() => operator('search-attribute', 'create', ...flags));
    const count = async (query) =>
      Number((await temporal.workflowService.countWorkflowExecutions({ namespace, query })).count);
    await eventually(() => count("LonghaulStatus = 'completed'"));

    const older = await connect({ env: { ...env, TEMPORAL_NAMESPACE: namespace }, worker: localWorker() });
    onTestFinished(() => older.close());
    await (await older.batch([{ prompt: 'On an older cluster', tag: 'red', check: true }])).result();
    await eventually(async () => expect(await count("LonghaulStatus = 'completed'")).toBe(2));
  });
});

describe('spend', () => {
  it('counts a reused run and its side runs once, by tag, model and day', async () => {
    const { longhaul: own, store, notices } = books;
    const file = join(tempFolder(), 'jobs.csv');
    const batch = async (...prompts) =>
      (
        await own.batch(
          prompts.map((prompt) => ({ prompt, tag: 'red', check: true })),
          { file },
        )
      ).result();
    const costs = [(await batch('One')).costUsd, (await batch('One', 'Two')).costUsd];
    const { id } = await own.run({ prompt: 'Long ago' });
    for (const path of filesUnder(join(store, 'runs', id)))
      writeFileSync(
        path,
        readFileSync(path, 'utf8').replaceAll(/"at":"[^"]+"/g, '"at":"2020-02-03T12:00:00Z"'),
      );

    const red = { key: 'red', runs: 2, costUsd: 2.1 };
    expect([costs, await own.spend()]).toEqual([
      [1.05, 1.05],
      [red, { key: null, runs: 1, costUsd: 1 }],
    ]);
    expect(await own.spend({ by: 'model' })).toEqual([
      { key: 'claude-sonnet-5-6', runs: 3, costUsd: 3 },
      { key: 'claude-haiku-5-5', runs: 2, costUsd: 0.1 },
    ]);
    expect((await own.spend({ by: 'day' }))[0]).toEqual({
      key: expect.stringMatching(/^2020-02-0[34]$/),
      runs: 1,
      costUsd: 1,
    });

    const cli = (...args) => spawnCli(['spend', ...args], { env: books.env }).done;
    expect((await cli('--within', '30d', '--json')).json()).toEqual([red]);
    expect((await cli()).stdout).toMatch(/red +2 +\$2\.10\n\(no tag\) +1 +\$1\.00\n\(total\) +\$3\.10/);

    writeFileSync(filesUnder(join(store, 'runs', id)).at(-1), 'garbled');
    expect([await own.spend(), notices.at(-1)]).toEqual([
      [red],
      expect.stringContaining(`${id} is not counted`),
    ]);
  });

  it('agrees with the results when attempts are lost', async () => {
    const usage = { usage: { inputTokens: 50_000, outputTokens: 10 } };
    const { result } = await scripted.run(
      [answer('Cut', { fault: 'reset', ...usage }), answer('Hi.', costing(1))],
      { tag: 'lossy' },
    );
    expect(result.lost.costUsd).toBeGreaterThan(0);
    expect(await scripted.longhaul.spend()).toContainEqual({
      key: 'lossy',
      runs: 1,
      costUsd: result.costUsd,
    });
  });
});
