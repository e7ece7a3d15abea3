// A job can be checked, repaired or resumed by its own id after its batch has stored its totals.
import { expect, it, vi } from 'vitest';
import { resultRecord } from '../../src/core/job/summary.js';
import { reopenInBatch } from '../../src/lifecycle/begin.js';
import { endBatch } from '../../src/lifecycle/end.js';
import { readBatch } from '../../src/queries/batch-summary.js';
import { readListing } from '../../src/queries/list.js';
import { recordsOf } from '../fixtures/logs.js';
import { series } from '../fixtures/series.js';

function nights() {
  const made = series();
  const { context, store } = made;
  let executions = 0;

  /** Begins a job by its own id. It buys one more dollar of answer when the returned function is called. */
  async function reopen(id) {
    const log = await store.run(id).sync();
    await reopenInBatch(context, log.state);
    const token = `alone-${(executions += 1)}`;
    const [, execution, attempt, segment] = recordsOf([{ stop: 'end_turn', micros: 1e6 }], { token });
    await log.append(() => execution);
    return async () => {
      await log.append(({ conversation }) => ({
        ...attempt,
        attempt: token,
        segment: conversation.segments.length + 1,
      }));
      await log.append(() => ({ ...segment, attempt: token }));
      await log.append((state) => resultRecord(state, { status: 'completed' }));
    };
  }

  /** The status and the cost that `ls` gives, which must be those of `show`. */
  async function listed(id) {
    const [overview] = await readListing(context, store.batch(id));
    expect(overview).toEqual((await readBatch(context, await store.batch(id).sync())).overview);
    return [overview.status, overview.costUsd];
  }
  return { ...made, reopen, listed };
}

it('lists a batch with what its jobs have cost since, and reads no other job', async () => {
  const { run, reopen, listed, context, store } = nights();
  const { id, jobs } = await run(['a', 'b', 'c']);
  const list = vi.spyOn(store.storage, 'list');
  const foldersRead = async () => {
    list.mockClear();
    await readListing(context, store.batch(id));
    return list.mock.calls.flat();
  };
  expect(await foldersRead()).toEqual([`batches/${id}`]);
  for (const costUsd of [4, 5]) {
    const finish = await reopen(jobs[1].id);
    await finish();
    expect(await listed(id)).toEqual(['completed', costUsd]);
  }
  expect(await foldersRead()).toEqual([`batches/${id}`, `runs/${jobs[1].id}`]);
});

it('lists a batch as completed once the job that a cap kept from starting has been resumed', async () => {
  const { run, reopen, listed, store } = nights();
  const { id, log } = await run(['a', 'b'], { budgetUsd: 1 });
  const [, { run: reference }] = await store.allJobsOf(log);
  const { id: job, ...header } = reference;
  const stopped = store.run(job);
  for (const record of recordsOf([], { header })) await stopped.append(() => record);
  await stopped.append((state) => resultRecord(state, { status: 'aborted', reason: 'spend_cap' }));
  expect(await listed(id)).toEqual(['incomplete', 1]);

  const finish = await reopen(job);
  await finish();
  expect(await listed(id)).toEqual(['completed', 2]);
});

it('counts a job that was at work by itself when its batch ended', async () => {
  const { run, reopen, listed, context } = nights();
  const { id, jobs, log } = await run(['a'], { ends: { none: 'interrupted' } });
  const finish = await reopen(jobs[0].id);
  await endBatch(context, log, { id, execution: log.state.execution.token });
  await finish();
  expect(await listed(id)).toEqual(['completed', 2]);
});

it('prunes such a batch once the job has ended, and not before', async () => {
  const { run, reopen, prune } = nights();
  const { id, jobs } = await run(['a']);
  const finish = await reopen(jobs[0].id);
  await expect(prune({ ids: [id] })).rejects.toThrow('stop it first');
  await finish();
  expect(await prune({ ids: [id] })).toEqual([id]);
});
