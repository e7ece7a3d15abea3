import { describe, expect, it, vi } from 'vitest';
import { resultRecord } from '../../src/core/job/summary.js';
import { beginExecution } from '../../src/lifecycle/begin.js';
import { readBatch } from '../../src/queries/batch-summary.js';
import { list } from '../../src/queries/list.js';
import { buyingNotice } from '../../src/render/notices.js';
import { historyOf } from '../../src/series/history.js';
import { PrunedError } from '../../src/store/manifest.js';
import { recordsOf } from '../fixtures/logs.js';
import { series } from '../fixtures/series.js';

const ABC = ['a', 'b', 'c'];
const DAY = 24;

describe('an answer', () => {
  it('is reused while it is younger than the max age, wherever its row has moved', async () => {
    const { run, wait } = series();
    await run(ABC);
    wait(8);
    expect((await run(['d', 'c', 'a'])).bought).toEqual(['d']);
    wait(8);
    const third = await run(['a', 'b', 'd', 'e']);
    expect(third.bought).toEqual(['e', 'a', 'b']);
    expect(buyingNotice(third.buying)).toMatch(
      /^Reusing 1 finished job of \S+ at no cost. Buying 3 jobs: 1 with no earlier answer, 2 whose answer is older than 12 hours./,
    );
    wait(20 * DAY);
    expect((await run([...ABC, 'f'], { maxAge: '30d' })).bought).toEqual(['f']);
  });

  it.each([
    ['another file', { file: '/lists/other.csv' }],
    ['another tag', { job: { tag: 'other' } }],
    ['another model', { job: { model: 'claude-opus-5-6' } }],
    ['another queue', { taskQueue: 'theirs' }],
    ['--again', { again: true }],
  ])('is not reused with %s', async (_, options) => {
    const { run } = series();
    await run(['a'], { taskQueue: 'ours' });
    expect((await run(['a', 'b'], { taskQueue: 'ours', ...options })).bought.sort()).toEqual(['a', 'b']);
  });

  it('of any age and file is reused with --reuse, and by the edits that follow', async () => {
    const { run, wait } = series();
    const old = await run(['a'], { file: '/lists/other.csv' });
    wait(100 * DAY);
    expect((await run(['a', 'b'], { reuse: old.id })).bought).toEqual(['b']);
    expect((await run(ABC)).bought).toEqual(['c']);
  });

  it('that a killed batch began is paid for by the batch that carries it on, from there', async () => {
    const { run, store, context } = series();
    const killed = await run(['a'], { ends: { a: 'interrupted' } });
    const edited = await run(['a', 'b']);
    const log = await store.run(edited.jobs[0].id).sync();
    const [, execution, attempt, segment] = recordsOf([{ stop: 'end_turn', micros: 3e6 }], {
      token: edited.log.state.plan.token,
    });
    await log.append(() => ({ ...execution, paidBy: edited.id }));
    await log.append(() => ({ ...attempt, attempt: 'second', segment: 2, ask: 'carry_on' }));
    await log.append(() => ({ ...segment, attempt: 'second' }));
    await log.append((state) => resultRecord(state, { status: 'completed' }));

    const costsIn = async (batch) =>
      (await readBatch(context, batch.log)).result.jobs.map((job) => job.costUsd);
    expect([await costsIn(killed), await costsIn(edited)]).toEqual([[1], [3, 1]]);
  });

  it('has each lost attempt and each request of a side run charged to the batch that sent it', async () => {
    const { run, store, context } = series();
    const killed = await run(['a'], { ends: { a: 'interrupted' } });
    const edited = await run(['a', 'b']);
    const [first, second] = [killed, edited].map(({ log }) => log.state.plan.token);
    const [log, side] = [await store.run(edited.jobs[0].id).sync(), store.run('side')];
    const write = async (to, records) => {
      for (const record of records) await to.append(() => record);
    };
    const steps = [
      { stop: 'pause_turn', micros: 2e6 },
      { stop: 'end_turn', micros: 4e6 },
    ];
    const [job, execution, ...requests] = recordsOf(steps, { token: second });
    const broken = (attempt) => ({ ...requests[0], attempt, segment: 2 });
    await write(side, [
      job,
      { ...execution, token: first },
      ...requests.slice(0, 2),
      execution,
      ...requests.slice(2),
    ]);
    await write(log, [
      broken('at the kill'),
      { type: 'side_runs', task: 'check', runs: [{ id: 'side' }] },
      { ...execution, paidBy: edited.id },
      broken('later'),
      broken('later still'),
    ]);

    const chargedTo = async (batch) => {
      const { jobs, lost } = (await readBatch(context, batch.log)).result;
      return [jobs[0].costUsd, lost.attempts, lost.estimatedCostUsd];
    };
    expect([await chargedTo(killed), await chargedTo(edited)]).toEqual([
      [3, 1, 1],
      [4, 2, 2],
    ]);
  });

  it('is bought again if its run is damaged', async () => {
    const { run, damage } = series();
    await run(['a', 'b']);
    damage(/^runs\/.*-a\/000003/);
    expect((await run(ABC)).bought).toEqual(['a', 'c']);
  });
});

describe('a table under a nightly budget', () => {
  it('stops when its file has moved, and stays whole with --reuse', async () => {
    const { run, wait } = series();
    const options = { maxAge: '2d', budgetUsd: 1 };
    await run(ABC);
    wait(3 * DAY);
    const { id } = await run(ABC, options);
    wait(DAY);
    const moved = { ...options, file: '/moved/firms.csv' };
    await expect(run(ABC, moved)).rejects.toThrow(
      `without their answers. To take those along, add --reuse ${id}`,
    );
    const { bought, jobs, buying } = await run(ABC, { ...moved, reuse: id });
    expect([bought, buying.toBuy]).toEqual([['b'], { too_old: 2 }]);
    expect(jobs.map(({ status, lastAnswer }) => (lastAnswer ? 'last answer' : status))).toEqual([
      'completed',
      'completed',
      'last answer',
    ]);
  });

  it('tries a row that could not look the next night, and then ever more rarely until it can', async () => {
    const { run, wait } = series();
    const options = { maxAge: '30d', since: 'last' };
    await run(['a', 'b'], { ...options, ends: { a: 'down' } });
    wait(1);
    expect((await run(['b', 'a'], options)).bought).toEqual([]);

    const tries = [];
    for (let night = 1; night < 29; night++) {
      wait(DAY);
      const ends = night < 10 ? { a: 'down' } : {};
      const { bought, buying } = await run(['a', 'b'], {
        ...options,
        ends,
        budgetUsd: night === 3 ? 0.5 : 9,
      });
      if (bought.length > 0) tries.push([night, ...bought]);
      if (night === 1) expect(buyingNotice(buying)).toContain('1 whose research could not look last time.');
    }
    expect(tries.join(' ')).toBe('1,a 4,a 9,a 19,a');
  });

  const nightly = { maxAge: '3d', budgetUsd: 2, since: 'last' };

  it('buys rows with no answer first and then the oldest, and stays whole', async () => {
    const { run, wait } = series();
    const rows = [...ABC, 'd', 'e'];
    const night = async (names = rows) => (wait(DAY), run(names, nightly));
    expect((await night()).bought).toEqual(['a', 'b']);
    expect((await night()).bought).toEqual(['c', 'd']);
    const third = await night();
    expect(third.jobs.map(({ change }) => change)).toEqual(['kept', 'kept', 'kept', 'kept', 'new']);

    wait(10 * DAY);
    const late = await night(['e', 'd', 'c', 'b', 'a', 'f']);
    expect(late.bought).toEqual(['f', 'a']);
    expect(late.jobs.map(({ status, lastAnswer }) => [status, lastAnswer?.asOf.slice(0, 10)])).toEqual([
      ['not_started', '2026-03-04'],
      ['not_started', '2026-03-03'],
      ['not_started', '2026-03-03'],
      ['not_started', '2026-03-02'],
      ['completed', undefined],
      ['completed', undefined],
    ]);
    expect((await night(['e', 'd', 'c', 'b', 'a', 'f'])).bought).toEqual(['b', 'c']);
  });

  it('gets no second budget from the same command on the same day', async () => {
    const { run } = series();
    const { id } = await run(ABC, nightly);
    expect(await run(ABC, nightly)).toMatchObject({ id, bought: [] });
  });

  it('shows no earlier answer without a max age', async () => {
    const { run, wait } = series();
    await run(ABC);
    wait(DAY);
    expect((await run(ABC, { budgetUsd: 1 })).jobs.filter(({ lastAnswer }) => lastAnswer)).toEqual([]);
  });

  it.each([
    ['a max age', { maxAge: '3d', budgetUsd: 2, since: 'last' }],
    ['--since alone', { since: 'last' }],
    ['no option', {}],
  ])('with %s reads no more to plan night 40 than night 15', async (_, options) => {
    const { run, plan, wait, store } = series();
    const reads = [];
    for (let night = 1; night <= 40; night++) {
      wait(DAY);
      const read = vi.spyOn(store.storage, 'read');
      if (night === 15 || night === 40) reads.push((await plan(ABC, options), read.mock.calls.length));
      read.mockRestore();
      await run(ABC, options);
    }
    expect(reads[1]).toBeLessThanOrEqual(reads[0] * 1.2);
  });
});

describe('the same command', () => {
  it('with a higher budget continues the batch that the budget stopped, and says how old it is', async () => {
    const { run, wait, notices } = series();
    const { id } = await run(ABC, { budgetUsd: 2 });
    wait(15);
    expect(await run(ABC, { budgetUsd: 9 })).toMatchObject({ id, bought: ['c'] });
    expect(notices).toEqual([expect.stringMatching(/answers that it already has are up to 15/)]);
    expect((await run(ABC, { budgetUsd: 9 })).bought).toEqual(['a', 'b']);
  });

  it('with --check added continues a long night that has just ended, and no older one', async () => {
    const { run, plan, wait } = series();
    const { id } = await run(ABC, { ends: { c: 'interrupted' } });
    wait(13);
    await run(ABC);
    const checked = async () => (await plan(ABC, { job: { check: true } })).log.state.id;
    expect(await checked()).toBe(id);
    wait(13);
    expect(await checked()).not.toBe(id);
  });

  it('continues an interrupted batch of any age, but with --since begins a new night', async () => {
    const { run, plan, wait } = series();
    await run(ABC);
    wait(DAY);
    const { id } = await run(ABC, { since: 'last', ends: { c: 'interrupted' } });
    wait(3 * DAY);
    expect((await plan(ABC)).log.state.id).toBe(id);
    expect((await run(ABC, { since: 'last' })).bought.sort()).toEqual(ABC);
  });
});

describe('a baseline', () => {
  it('is the last answer that the row had, however many nights failed', async () => {
    const { run, wait } = series();
    const first = await run(ABC);
    let night;
    for (let count = 0; count < 15; count++) {
      wait(DAY);
      night = await run(ABC, { since: 'last', ends: { b: 'failed' } });
    }
    wait(DAY);
    const { baselines } = await run([...ABC, 'd'], { since: 'last' });
    expect(baselines).toEqual([night.id, first.id, night.id, undefined]);
  });

  it.each([
    ['on another model', { job: { model: 'claude-opus-5-6' } }],
    ['with other wording', { job: { prompt: 'All on {{name}}' } }],
    ['of the first rows', { first: 1 }],
  ])('is not taken from a trial %s', async (_, trial) => {
    const { run, wait } = series();
    const { id } = await run(ABC);
    wait(DAY);
    await run([...ABC, 'd'], trial);
    wait(DAY);
    expect((await run(ABC, { since: 'last' })).baselines).toEqual([id, id, id]);
  });

  it('is found by its key once the question has been reworded for good', async () => {
    const { run, wait } = series();
    const { id } = await run(ABC);
    wait(DAY);
    const night = await run(['c', 'a'], { since: 'last', job: { prompt: 'All on {{name}}' } });
    expect(night).toMatchObject({ baselines: [id, id], left: [{ key: 'b' }] });
  });

  it('that is in a damaged manifest stops no night, which says what it could not compare', async () => {
    const { run, wait, damage } = series();
    const first = await run(ABC);
    damage(/^batches\/.*\/jobs-/);
    for (const hours of [1, DAY]) {
      wait(hours);
      const night = await run(ABC, { since: 'last' });
      expect(night.bought).toEqual(ABC);
      expect(night.jobs.map(({ change }) => change)).toEqual(['unknown', 'unknown', 'unknown']);
      expect(night.notes).toContainEqual(
        expect.objectContaining({ kind: 'earlier_batch_unreadable', batch: first.id }),
      );
      damage(/^batches\/.*\/jobs-/);
    }
  });
});

describe('an old answer', () => {
  it('is in the history of its row once, wherever the row stood and whichever batch is named', async () => {
    const { run, wait, store, damage } = series();
    const first = await run(ABC);
    await run(['c', 'b']);
    wait(DAY);
    await run(['b', 'a'], { ends: { b: 'failed' } });
    await run(['b'], { job: { tag: 'other' } });
    wait(DAY);
    const last = await run(['x', 'y', 'z', 'b'], { job: { prompt: 'All on {{name}}' } });
    const warnings = [];
    const history = ({ log }, key) => historyOf(store, log, key, (warning) => warnings.push(warning));
    const expected = [
      { batch: last.id, answer: 'b on 2026-03-03.' },
      { batch: first.id, answer: 'b on 2026-03-01.' },
    ];
    expect(await history(first, 'b')).toMatchObject(expected);
    expect(await history(last, 'B')).toMatchObject(expected);
    await expect(history(first, 'x')).rejects.toThrow('has no row "x". Its keys begin with "a", "b", "c"');

    damage(new RegExp(`^runs/${first.jobs[1].id}/000003`));
    expect(await history(last, 'b')).toMatchObject(expected.slice(0, 1));
    expect(warnings).toEqual([expect.stringContaining('may have a gap')]);
  });

  it('is found by words of its prompt and its answer, in any order, case and accent', async () => {
    const { run, wait, context } = series();
    await run(['Émile', 'Zoë']);
    wait(DAY);
    const { jobs } = await run(['Émile', 'Zoë']);
    const found = async (search) => (await list(context, { search })).map(({ id }) => id);
    expect(await found(' 2026-03-02  WHY émile')).toEqual([jobs[0].id]);
    expect([(await found('zoe on')).length, await found('zoe emile')]).toEqual([2, []]);
  });
});

describe('prune', () => {
  it('keeps every answer that a table shows, and lets the rest of its nights go', async () => {
    const { run, wait, prune, store, context } = series();
    const nightly = { maxAge: '3d', budgetUsd: 1, since: 'last' };
    let night;
    for (let count = 0; count < 30; count++) {
      wait(DAY);
      night = await run([...ABC, 'd', 'e'], nightly);
      await prune({ olderThan: '1h' });
      expect((await readBatch(context, night.log)).result.jobs).toEqual(night.jobs);
    }
    expect(night.jobs.filter(({ status, lastAnswer }) => status === 'completed' || lastAnswer)).toHaveLength(
      5,
    );
    expect((await store.ids('runs')).length).toBeLessThanOrEqual(12);
  });

  it('keeps a batch whose answers a batch that has just begun reuses', async () => {
    const { run, plan, prune, store } = series();
    const old = await run(ABC);
    const { start } = await plan([...ABC, 'd'], { reuse: old.id });
    await beginExecution(store, start, { token: 't', taskQueue: 'q' }, () => true);
    expect(await prune({ olderThan: '0s' })).toEqual([]);
  });

  it('that comes between the plan and the manifest makes the batch plan again', async () => {
    const { run, plan, prune, store } = series();
    const old = await run(ABC);
    const { start } = await plan([...ABC, 'd'], { reuse: old.id });
    expect(await prune({ olderThan: '0s' })).toEqual([old.id]);
    await expect(beginExecution(store, start, { token: 't', taskQueue: 'q' }, () => true)).rejects.toThrow(
      PrunedError,
    );
    expect((await run([...ABC, 'd'])).bought).toEqual([...ABC, 'd']);
  });

  it('that is deleting a batch hides its answers from a new one', async () => {
    const { run, store } = series();
    const old = await run(ABC);
    const next = await store.uses.whilePruning(old.log.folder, () => run([...ABC, 'd'], { reuse: old.id }));
    expect(next.bought).toEqual([...ABC, 'd']);
  });
});
