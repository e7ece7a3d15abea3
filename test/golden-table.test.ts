import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { createWorker } from '../src/worker.js';
import { COLUMNS, newWeb, rowsWith, TABLE, tableScript } from './support/golden-table.js';
import { goldenFolders, historiesIn, replayErrors } from './support/golden.js';
import { QUICK } from './support/library.js';
import { createWorld, tempFolder } from './support/world.js';

describe.each(goldenFolders('table'))('the table that is kept in %s', (folder) => {
  const expected = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));

  async function openCopy() {
    const { api, env, store } = await createWorld({ script: tableScript(newWeb()) });
    cpSync(join(folder, 'store'), store, { recursive: true });
    const longhaul = await connect({ env });
    onTestFinished(() => longhaul.close().then(api.close));
    return { api, env, longhaul };
  }

  it('replays', async () => {
    const histories = historiesIn(folder);
    expect(await replayErrors(histories)).toEqual(histories.map(() => undefined));
  });

  it('opens with the same cells, list, history, audit, costs and cap', async () => {
    const { longhaul } = await openCopy();
    for (const [id, result] of Object.entries(expected.results)) {
      const handle = await (result.jobs ? longhaul.getBatch(id) : longhaul.getRun(id));
      expect(await handle.result()).toMatchObject(result);
    }
    expect(await (await longhaul.getBatch('night-3')).history('Acme')).toMatchObject(expected.history);
    const page = await (await longhaul.getBatch('night-1')).report(tempFolder());
    expect(readFileSync(page, 'utf8')).toContain('Audit: 1 of 2 right');
    const costs = (rows) => rows.map(({ costUsd }) => costUsd);
    expect(costs(await longhaul.spend({ by: 'tag' }))).toEqual(costs(expected.spend));
    expect(await longhaul.spendCaps()).toMatchObject([{ tag: 'team', capUsd: 100 }]);
  });

  it('goes on: it reuses its cells, keeps its correction, and settles its Message Batch', async () => {
    const { longhaul, env, api } = await openCopy();
    const worker = await createWorker({ env, taskQueue: TABLE.taskQueue, timings: QUICK });
    void worker.run();
    onTestFinished(() => worker.stop());
    const night = async (columns, options) =>
      (await (await longhaul.batch(rowsWith(columns), { ...TABLE, ...options })).result()).jobs;

    const kept = await night({ staff: COLUMNS.staff }, { maxAge: '3650d' });
    expect([kept.map(({ cells }) => cells.staff.value), api.requests.length]).toEqual([['12', '25'], 0]);
    const [acme, bolt] = await night(COLUMNS, { again: true, since: 'night-3' });
    expect(acme).toMatchObject({ change: 'unchanged', cells: { staff: { value: '12', corrected: {} } } });
    expect(bolt).toMatchObject({ change: 'changed', cells: { staff: { value: '20' } } });

    // This simulator never had that Message Batch, which stands in for one whose results have expired.
    const packed = await longhaul.getBatch('packed');
    await packed.resume();
    expect(await packed.result()).toMatchObject({ counts: { completed: 2 }, lost: { attempts: 2 } });
  });
});
