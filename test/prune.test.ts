import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { localWorker } from '../src/worker.js';
import { jobMaker } from './support/batches.js';
import { library } from './support/library.js';
import { answer, filesUnder, gate, tempFolder } from './support/world.js';

const { play, env } = await library();
const { jobOf, many } = jobMaker(play);
const runBatch = async (jobs, options, client) => (await client.batch(jobs, options)).result();

async function emptyStore() {
  const store = tempFolder();
  const client = await connect({ env, store, worker: localWorker() });
  onTestFinished(() => client.close());
  return { store, client };
}

describe('prune', () => {
  it('removes whole finished runs and batches, and never a live one', async () => {
    const { store, client } = await emptyStore();
    const held = gate();
    const finishedJob = jobOf([answer()]);
    const finished = await client.run(finishedJob);
    const batch = await runBatch(many(2, [answer()]), {}, client);
    const live = await client.batch(
      [jobOf([answer()]), jobOf([answer('Hi.', { midStream: held.midStream })])],
      { concurrency: 1 },
    );
    await held.reached;
    const prunedIds = async (options) => (await client.prune(options)).map(({ id }) => id).sort();

    await expect(prunedIds({ olderThan: '6m' })).rejects.toThrow('minutes or months');
    expect(await prunedIds({ olderThan: '1h' })).toEqual([]);
    expect(await prunedIds({ olderThan: '0s', dryRun: true })).toEqual([batch.id, finished.id].sort());
    expect(await client.list()).toHaveLength(7);
    expect(await prunedIds({ olderThan: '0s' })).toEqual([batch.id, finished.id].sort());
    expect(readdirSync(join(store, 'runs'))).toEqual([`${live.id}.1`, `${live.id}.2`]);

    await expect(prunedIds({ ids: [live.id] })).rejects.toThrow(/is running; stop it first/);

    held.open();
    expect((await live.result()).counts).toEqual({ completed: 2 });
    expect((await client.run(finishedJob)).id).not.toBe(finished.id);
  });

  it('by id refuses what is still referenced, says by what, and leaves nothing behind in the end', async () => {
    const { store, client } = await emptyStore();
    const attachments = [join(tempFolder(), 'shared.txt')];
    writeFileSync(attachments[0], 'Shared words. '.repeat(2000));
    const jobs = many(2, [answer()], { attachments });
    const file = join(store, 'jobs.csv');
    const first = await runBatch(jobs, { file }, client);
    const edited = await runBatch([...jobs, jobOf([answer()])], { file }, client);
    const alone = await client.run(jobOf([answer('Alone.')], { attachments }));

    await expect(client.prune({ ids: [alone.id, first.id] })).rejects.toThrow(`${edited.id} still needs it`);
    await expect(client.prune({ ids: [first.jobs[0].id] })).rejects.toThrow(
      `belongs to the batch ${first.id}`,
    );
    await expect(client.prune({ ids: ['nothing'] })).rejects.toThrow('There is no run or batch nothing');
    await expect(client.prune({})).rejects.toThrow('Say what to prune');
    expect(await client.list()).toHaveLength(6);

    await client.prune({ ids: [first.id, edited.id] });
    expect((await (await client.getRun(alone.id)).result()).answer).toBe('Alone.');
    await client.prune({ ids: [alone.id] });
    expect(filesUnder(store)).toEqual([]);
  });

  it('by age keeps an old batch while a kept one reuses its runs', async () => {
    const { client } = await emptyStore();
    const [held, jobs] = [gate(), many(1, [answer()])];
    const old = await runBatch(jobs, {}, client);
    const live = await client.batch([...jobs, jobOf([answer('Hi.', { midStream: held.midStream })])], {
      reuse: old.id,
    });
    await held.reached;
    expect(await client.prune({ olderThan: '0s' })).toEqual([]);
    held.open();
    expect((await live.result()).counts).toEqual({ completed: 2 });
    expect(await client.prune({ olderThan: '0s' })).toHaveLength(2);
  });
});
