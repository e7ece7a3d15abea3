// Part of `npm run golden`: records a table that has been kept over several nights (CONTRIBUTING.md).
import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { connect } from '../../src/index.js';
import { createWorker } from '../../src/worker.js';
import { eventually } from '../support/cli.js';
import { COLUMNS, newWeb, rowsWith, TABLE, tableScript } from '../support/golden-table.js';
import { NEW_GOLDEN, saveHistories } from '../support/golden.js';
import { QUICK } from '../support/library.js';
import { textIn } from '../support/tables.js';
import { createWorld, gate, tempFolder, textUnder } from '../support/world.js';

const folder = join(NEW_GOLDEN, 'table');

it(`records a kept table in ${folder}`, async () => {
  expect(existsSync(folder), `${folder} exists. A released one is never made again.`).toBe(false);
  const web = newWeb();
  const play = tableScript(web);
  let held = null;
  const script = async (request) => (await held?.midStream(), play(request));
  const { env, api, store } = await createWorld({ script });
  const settings = { env: { ...env, LONGHAUL_UI_URL: 'http://localhost:8233' } };
  const { taskQueue } = TABLE;
  const timings = { ...QUICK, firstLookMs: 500, longestLookMs: 2000, gatherMs: 1000 };
  const worker = await createWorker({ ...settings, taskQueue, timings, temporal: { identity: 'golden' } });
  void worker.run();
  const longhaul = await connect(settings);
  await longhaul.setSpendCap(100, { tag: 'team' });
  const night = async (id, columns, options) => {
    const handle = await longhaul.batch(rowsWith(columns), { ...TABLE, id, ...options });
    return { handle, jobs: (await handle.result()).jobs };
  };

  const { staff, city } = COLUMNS;
  web.Bolt.says = { [city]: undefined };
  const { handle: first } = await night('night-1', { staff, city });
  delete web.Bolt.says;
  await first.repair();
  expect((await first.result()).jobs[1].cells.city).toMatchObject({
    value: 'Riga',
    earlier: { value: null },
  });

  const desk = tempFolder();
  await first.report(desk);
  writeFileSync(join(desk, 'edited.csv'), textIn(desk, 'results.csv').replace(',10,', ',12,'));
  expect((await first.correct(join(desk, 'edited.csv'))).corrections).toMatchObject([{ value: '12' }]);
  await first.sample({ sample: 1, out: join(desk, 'sample.csv') });
  writeFileSync(join(desk, 'known.csv'), 'key,city\nAcme,Oslo\nBolt,Cork\n');
  expect((await first.audit(join(desk, 'known.csv'))).wrong).toHaveLength(1);

  const second = await night('night-2', COLUMNS, { maxAge: '30d', since: 'last' });
  expect(second.jobs.map(({ cells }) => cells.founded.value)).toEqual(['1990', '2005']);
  web.Bolt[staff] = 25;
  const third = await night('night-3', COLUMNS, { again: true, since: 'last', economy: true });
  expect(third.jobs.map(({ change }) => change)).toEqual(['unchanged', 'changed']);

  const list = await longhaul.find('Makers of cells', { id: 'list', taskQueue, columns: { city } });
  expect(await list.result()).toMatchObject({ items: [{ name: 'Acme' }], table: expect.any(String) });

  const results = {};
  for (const { id, kind } of await longhaul.list())
    results[id] = await (await (kind === 'run' ? longhaul.getRun(id) : longhaul.getBatch(id))).result();
  const history = await third.handle.history('Acme');
  const spend = await longhaul.spend({ by: 'tag' });

  // Last, a Message Batch that holds two requests and has not ended.
  held = gate();
  const waiting = await longhaul.batch(rowsWith({ staff }), { id: 'packed', taskQueue, economy: true });
  await held.reached;
  for (const { id } of (await waiting.details()).result.jobs)
    await eventually(() => expect(textUnder(join(store, 'runs', id))).toContain('messageBatchId'));
  cpSync(store, join(folder, 'store'), { recursive: true });
  const ids = ['runs', 'batches'].flatMap((kind) => readdirSync(join(store, kind)));
  await saveHistories(folder, ids.map(decodeURIComponent));
  writeFileSync(join(folder, 'expected.json'), JSON.stringify({ results, history, spend }, null, 1));

  held.open();
  await waiting.result();
  await worker.stop();
  await Promise.all([longhaul.close(), api.close()]);
});
