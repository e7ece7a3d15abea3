// `npm run golden`: records what this version stores, for every later version to open (CONTRIBUTING.md).
import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, it } from 'vitest';
import { connect } from '../../src/index.js';
import { blocks } from '../../src/testing/index.js';
import { createWorker } from '../../src/worker.js';
import { eventually } from '../support/cli.js';
import { runWithSideRuns, sideRunScript } from '../support/golden-side-runs.js';
import { GOLDEN_TOOLS, NEW_GOLDEN as folder, saveHistories } from '../support/golden.js';
import { QUICK, temporal } from '../support/library.js';
import { answer, call, costing, createWorld, pause } from '../support/world.js';

const cited = {
  content: [
    blocks.thinking('hm'),
    blocks.text('It changed.', [{ url: 'https://example.com', title: 'Example' }]),
  ],
};
const hanging = answer('So far', { fault: 'pings' });
const outputSchema = { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] };

/** By id: the script, the job and the options. */
const RUNS = {
  completed: [
    [
      pause(),
      { error: 529 },
      call('echo'),
      answer('Lost', { fault: 'reset' }),
      answer('Well. ', { cut: true }),
      cited,
    ],
  ],
  'completed-stop-sequence': [[answer('Done', { stopSequence: 'END' })]],
  'completed-output': [[cited, answer('{"ok":true}')], { outputSchema }],
  'completed-economy': [[pause(), { error: 'expired' }, cited], {}, { economy: true }],
  'completed-continued-as-new': [[...Array(14).fill(pause()), cited], { compaction: true }],
  'aborted-max-continuations': [[pause()], { wrapUp: true, limits: { maxContinuations: 1 } }],
  'aborted-max-cost': [[pause(costing(1)), answer('x', { fault: 'eof' })], { limits: { maxCostUsd: 1.5 } }],
  'aborted-max-total-tokens': [[call('echo')], { limits: { maxTotalTokens: 1 } }],
  'aborted-wall-budget': [[pause(), hanging], { limits: { wallBudget: '2s' } }],
  'aborted-economy': [() => new Promise(() => {}), { limits: { wallBudget: '1s' } }, { economy: true }],
  'truncated-max-tokens': [[answer('Half', { cut: true })], { onMaxTokens: 'stop', resumption: true }],
  'truncated-context-window': [[answer('Full', { stop: 'model_context_window_exceeded' })]],
  'truncated-empty-response': [[{ content: [] }]],
  'truncated-schema': [[answer('Bad', { stop: 'schema_enforcement_failed' })]],
  'truncated-unknown-stop-reason': [[answer('Odd', { stop: 'brand_new' })]],
  'needs-approval': [[call('send')]],
  cancelled: [[pause(), hanging]],
  refused: [[answer('No', { stop: 'refusal' })]],
  failed: [[pause(), { error: 401 }]],
};

it(`records the histories and the store in ${folder}`, async () => {
  expect(
    existsSync(join(folder, 'store')),
    `${folder} exists. A released one is never made again: raise the version.`,
  ).toBe(false);
  const { env, api, play, store } = await createWorld({ unplayed: sideRunScript });
  const settings = { env: { ...env, LONGHAUL_UI_URL: 'http://localhost:8233' } };
  const timings = { ...QUICK, firstLookMs: 200, eventsPerExecution: 60, batchEventsPerExecution: 20 };
  const worker = await createWorker({
    ...settings,
    tools: GOLDEN_TOOLS,
    timings,
    temporal: { identity: 'golden' },
  });
  void worker.run();
  const longhaul = await connect(settings);

  for (const [id, [script, job, options]] of Object.entries(RUNS)) {
    const { prompt, requests } = play(script);
    const handle = await longhaul.start({ prompt, ...job }, { id, ...options });
    if (id === 'cancelled') await eventually(() => expect(requests()).toHaveLength(2)).then(handle.cancel);
    const { status, reason = '' } = await handle.result();
    expect(`${status}-${reason}`.replaceAll('_', '-')).toContain(id.split('-')[0]);
  }

  const jobs = (...scripts) =>
    scripts.map((script) => ({ prompt: play(script).prompt, limits: { maxCostUsd: 1 } }));
  await (
    await longhaul.batch(
      jobs([answer('One.', costing(1))], [{ error: 400 }], [answer('Two.', costing(1))], [cited]),
      { id: 'batch', budgetUsd: 2 },
    )
  ).result();
  const cancelled = await longhaul.batch(jobs([hanging], [cited]), { id: 'batch-cancelled', concurrency: 1 });
  await eventually(async () =>
    expect((await (await longhaul.getRun('batch-cancelled.1')).details()).attempts).toHaveLength(1),
  );
  await cancelled.cancel();
  await longhaul.schedules.add('nightly', {
    jobs: jobs([cited]),
    cron: '0 2 29 2 *',
    timeZone: 'UTC',
    budgetUsd: 3,
  });
  await longhaul.schedules.trigger('nightly');
  await eventually(async () =>
    expect((await longhaul.list({ status: 'completed' })).map(({ kind }) => kind)).toContain('batch'),
  );
  const { action } = await temporal.schedule.getHandle('nightly').describe();
  await runWithSideRuns(longhaul);
  await worker.stop();

  const results = {};
  for (const { id, kind } of await longhaul.list()) {
    results[id] = await (await (kind === 'run' ? longhaul.getRun(id) : longhaul.getBatch(id))).result();
  }
  // Side runs have histories too, and are not listed.
  const sideRuns = readdirSync(join(store, 'runs')).filter((id) => /\.[a-z]+-\d+-\w{4}$/.test(id));
  await saveHistories(folder, new Set([...Object.keys(results), ...sideRuns]));
  writeFileSync(join(folder, 'results.json'), JSON.stringify(results, null, 1));
  writeFileSync(
    join(folder, 'schedule.json'),
    JSON.stringify({ workflowType: action.workflowType, args: action.args }),
  );
  cpSync(store, join(folder, 'store'), { recursive: true });
  await Promise.all([longhaul.close(), api.close()]);
});
