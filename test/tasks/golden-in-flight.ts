// Part of `npm run golden`: records work that this version has left unfinished (CONTRIBUTING.md).
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';
import { connect } from '../../src/index.js';
import { blocks } from '../../src/testing/index.js';
import { createWorker } from '../../src/worker.js';
import { eventually } from '../support/cli.js';
import { anonymous, GOLDEN_TOOLS, NEW_GOLDEN, saveHistories } from '../support/golden.js';
import { QUICK, temporal } from '../support/library.js';
import { answer, call, costing, createWorld, gate, pause, tempFolder } from '../support/world.js';

const folder = join(NEW_GOLDEN, 'in-flight');

it(`records unfinished work in ${folder}`, async () => {
  expect(existsSync(folder), `${folder} exists. A released one is never made again.`).toBe(false);
  const { env, api, play, store } = await createWorld();
  const settings = { env: { ...env, LONGHAUL_UI_URL: 'http://localhost:8233' } };
  const taskQueue = 'in-flight';
  const worker = await createWorker({
    ...settings,
    taskQueue,
    tools: GOLDEN_TOOLS,
    timings: QUICK,
    temporal: { identity: 'golden' },
  });
  void worker.run();
  const longhaul = await connect(settings);

  const held = gate();
  const open = [];
  const stuck = (...steps) => {
    const played = play([...steps, answer('Late.', { midStream: held.midStream })]);
    open.push({ ...played, count: steps.length + 1 });
    return { prompt: played.prompt };
  };
  const done = (step = answer('Early.', costing(0.1))) => ({ prompt: play([step]).prompt });
  const notes = join(tempFolder(), 'notes.txt');
  writeFileSync(notes, 'The notes.');
  const thoughtful = { content: [blocks.thinking('hm'), blocks.toolUse('echo', {})] };
  const outputSchema = { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] };

  const runs = [
    stuck(pause(), thoughtful, answer('Half ', { cut: true })),
    { ...stuck(pause()), compaction: true },
    { ...stuck(answer('Found.')), outputSchema },
  ];
  for (const job of runs) await longhaul.start(job, { taskQueue });
  const jobs = [
    done(),
    stuck(pause()),
    done(),
    { ...stuck(call('echo')), id: 'Named', attachments: [notes] },
  ];
  jobs.push({ prompt: 'Not started', attachments: [notes] });
  await longhaul.batch(jobs, { taskQueue, concurrency: 2, budgetUsd: 20, title: 'jobs.yaml' });
  await longhaul.schedules.add('open-night', {
    jobs: [
      done(),
      stuck(pause()),
      { prompt: 'About {{topic}}', vars: { topic: 'tides' }, attachments: [notes] },
    ],
    ...{ taskQueue, cron: '0 2 29 2 *', timeZone: 'UTC', concurrency: 1 },
  });
  await longhaul.schedules.trigger('open-night');
  await eventually(() => open.forEach(({ requests, count }) => expect(requests()).toHaveLength(count)));

  const save = (name, value) =>
    writeFileSync(join(folder, name), anonymous(value).replaceAll(notes, 'notes.txt'));
  cpSync(store, join(folder, 'store'), { recursive: true });
  const unfinished = await longhaul.list({ status: 'running' });
  await saveHistories(
    folder,
    unfinished.map(({ id }) => id),
  );
  save('commands.json', { taskQueue, runs, jobs });
  save(
    'requests.json',
    open.map(({ requests }) => requests().at(-1).body),
  );
  save('schedule.json', (await temporal.schedule.getHandle('open-night').describe()).action.args);
  held.open();

  // More than a page of jobs, a budget that holds them back, and a halt: every turn that the pool can take.
  const crowd = Array.from({ length: 112 }, (_, index) => ({
    ...done(index < 104 ? answer('Hi.', costing(0.01)) : { error: 402 }),
    limits: { maxCostUsd: 0.3 },
  }));
  const wide = await longhaul.batch(crowd, { id: 'wide', taskQueue, budgetUsd: 2, concurrency: 5 });
  expect((await wide.result()).counts.not_started).toBeGreaterThan(0);
  await saveHistories(folder, ['wide']);
  await worker.stop();
  await Promise.all([longhaul.close(), api.close()]);
});
