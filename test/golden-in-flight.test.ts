import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { createWorker } from '../src/worker.js';
import { GOLDEN_TOOLS, goldenFolders, historiesIn, replayErrors } from './support/golden.js';
import { QUICK, temporal } from './support/library.js';
import { answer, createWorld, uniqueId } from './support/world.js';

describe.each(goldenFolders('in-flight'))('the work that was left in %s', (folder) => {
  const read = (...path) => JSON.parse(readFileSync(join(folder, ...path), 'utf8'));

  it('replays', async () => {
    const histories = historiesIn(folder);
    expect(await replayErrors(histories)).toEqual(histories.map(() => undefined));
  });

  it('is found by the same commands, sends the same next requests, and can be reused', async () => {
    const script = ({ body }) => answer(body.output_config?.format ? '{"ok":true}' : 'Carried on.');
    const { api, env, store, home } = await createWorld({ script });
    cpSync(join(folder, 'store'), store, { recursive: true });
    const notes = join(home, 'notes.txt');
    writeFileSync(notes, 'The notes.');
    const { taskQueue, runs, jobs } = JSON.parse(
      JSON.stringify(read('commands.json')).replaceAll('notes.txt', notes),
    );
    const longhaul = await connect({ env });
    const before = (await longhaul.list()).map(({ id }) => id);
    const worker = await createWorker({ env, taskQueue, tools: GOLDEN_TOOLS, timings: QUICK });
    void worker.run();
    onTestFinished(() => Promise.all([worker.stop(), longhaul.close()]).then(api.close));

    const night = await longhaul.getBatch(before.find((id) => /^open-night.*Z$/.test(id)));
    await night.resume();
    const handles = [night, await longhaul.batch(jobs, { taskQueue, concurrency: 2, budgetUsd: 20 })];
    for (const job of runs) handles.push(await longhaul.start(job, { taskQueue }));
    const results = await Promise.all(handles.map((handle) => handle.result()));
    expect(before).toEqual(expect.arrayContaining(results.map(({ id }) => id)));
    expect(results.map(({ counts, status }) => counts?.completed ?? status)).toEqual([
      3,
      5,
      'completed',
      'completed',
      'completed',
    ]);
    const sent = api.requests.map(({ body }) => body);
    expect([sent, sent.length]).toEqual([expect.arrayContaining(read('requests.json')), 8]);

    const edited = await longhaul.batch(jobs.toReversed(), { taskQueue, reuse: results[1].id });
    expect([(await edited.result()).counts, api.requests.length]).toEqual([{ completed: 5 }, 8]);
    const tonight = { args: read('schedule.json'), taskQueue, workflowId: uniqueId('night') };
    expect(await temporal.workflow.execute('batch', tonight)).toMatchObject({ counts: { completed: 3 } });
  });
});
