import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { createWorker } from '../src/worker.js';
import { GOLDEN_TOOLS, historiesIn, replayErrors } from './support/golden.js';
import { QUICK, temporal } from './support/library.js';
import { answer, createWorld, uniqueId } from './support/world.js';

describe.each(readdirSync('test/golden'))('what release %s stored', (release) => {
  const folder = join('test/golden', release);
  const read = (...path) => JSON.parse(readFileSync(join(folder, ...path), 'utf8'));
  const results = read('results.json');
  // A disputed claim's warning has been reworded, and names the same claim and verdict.
  const reworded = (warning) => {
    const [, number, verdict, text] = /^Claim (\d+) is (\w+) by its source: "(.*)\."$/.exec(warning) ?? [];
    return number ? expect.stringContaining(`Claim ${number}, "${text}", is ${verdict}`) : warning;
  };
  for (const result of Object.values(results)) result.warnings &&= result.warnings.map(reworded);

  async function openCopy() {
    const world = await createWorld({ script: () => answer('Carried on.') });
    cpSync(join(folder, 'store'), world.store, { recursive: true });
    const longhaul = await connect({ env: world.env });
    onTestFinished(() => Promise.all([longhaul.close(), world.api.close()]));
    return { ...world, longhaul };
  }

  it('replays, and a history that the workflow would not have made does not', async () => {
    const altered = JSON.parse(
      JSON.stringify(read('histories', 'refused~1.json'))
        .replaceAll('callModel', 'runTool')
        .replaceAll(/"(originalExecutionRunId)":"./g, '"$1":"x'),
    );
    const errors = await replayErrors([...historiesIn(folder), { workflowId: 'altered', history: altered }]);
    expect(errors.filter(Boolean)).toEqual([expect.stringMatching(/^altered: /)]);
  });

  it('opens with the same results, and as a report', async () => {
    const { longhaul, home } = await openCopy();
    const listed = await longhaul.list();
    expect(listed.map(({ id }) => id).sort()).toEqual(Object.keys(results).sort());
    for (const { id, kind } of listed) {
      const handle = await (kind === 'run' ? longhaul.getRun(id) : longhaul.getBatch(id));
      expect(await handle.result()).toMatchObject(results[id]);
      expect(readFileSync(await handle.report(join(home, 'out')), 'utf8')).toContain(id);
    }
  });

  it('carries on: unfinished runs, a batch and a schedule', async () => {
    const { longhaul, env, api } = await openCopy();
    const taskQueue = uniqueId('golden');
    const worker = await createWorker({ env, taskQueue, tools: GOLDEN_TOOLS, timings: QUICK });
    void worker.run();
    onTestFinished(() => worker.stop());

    const options = {
      taskQueue,
      limits: { maxContinuations: 50, maxCostUsd: 50, maxTotalTokens: 1e9, wallBudget: '1h' },
    };
    const canGoOn = Object.keys(results).filter((id) =>
      /^(aborted|cancelled|failed|needs|truncated-(max|empty|schema))/.test(id),
    );
    const statuses = canGoOn.map(async (id) => {
      const handle = await longhaul.getRun(id);
      await (id === 'needs-approval' ? handle.approve(options) : handle.resume(options));
      return [id, (await handle.result()).status];
    });
    expect(await Promise.all(statuses)).toEqual(canGoOn.map((id) => [id, 'completed']));

    const batch = await longhaul.getBatch('batch');
    await batch.resume({ taskQueue, budgetUsd: 10 });
    expect((await batch.result()).counts).toEqual({ completed: 4 });

    const { workflowType, args } = read('schedule.json');
    expect(
      await temporal.workflow.execute(workflowType, { args, taskQueue, workflowId: uniqueId('night') }),
    ).toMatchObject({ counts: { completed: 1 }, budgetUsd: 3 });
    // This simulator never issued the stored resumption token, which stands in for one that has expired.
    expect(api.requests.filter(({ invalid, body }) => invalid && !body.resumption?.token)).toEqual([]);
  });
});
