import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { eventually } from './support/cli.js';
import { jobMaker, requestCounts, statuses, webhook } from './support/batches.js';
import { historiesOf, library, QUICK } from './support/library.js';
import { answer, costing, gate, pause, tempFolder } from './support/world.js';

const { longhaul, play, open, notices } = await library();
const { jobOf, many } = jobMaker(play);
const runBatch = async (jobs, options, client = longhaul) => (await client.batch(jobs, options)).result();

describe('a batch', () => {
  it('goes on past a runaway, a refusal and a failure, and pays only for what is left when run again', async () => {
    const jobs = [
      jobOf([pause(costing(0.1)), pause(costing(0.1)), answer('At last.', costing(0.1))], {
        id: 'Runaway №1',
        limits: { maxContinuations: 1 },
      }),
      jobOf([answer('', { stop: 'refusal', ...costing(0.1) })]),
      jobOf([{ error: 400 }, answer('Fixed.', costing(0.1))]),
      jobOf([answer('Cut', { cut: true, ...costing(0.1) })], { onMaxTokens: 'stop' }),
      jobOf([answer('Fine.', costing(0.1))]),
    ];
    const first = await runBatch(jobs);
    expect(first).toMatchObject({
      costUsd: 0.5,
      counts: { aborted: 1, refused: 1, failed: 1, truncated: 1, completed: 1 },
    });
    expect(first.jobs[0]).toEqual({
      key: 'Runaway №1',
      id: `${first.id}.1-runaway-no1`,
      status: 'aborted',
      reason: 'max_continuations',
      costUsd: 0.2,
    });

    const second = await runBatch(jobs.with(0, { ...jobs[0], limits: { maxContinuations: 2 } }));
    expect([second.id, second.costUsd, statuses(second)]).toEqual([
      first.id,
      0.7,
      ['completed', 'refused', 'completed', 'truncated', 'completed'],
    ]);
    expect(requestCounts(jobs)).toEqual([3, 1, 2, 1, 1]);
    expect(await runBatch(jobs)).toEqual(second);
    expect(notices.at(-1)).toContain('stored result');
  });

  it('carries its jobs on when it names other tools for its workers', async () => {
    const jobs = [jobOf([pause(), answer()])];
    await runBatch(jobs, { limits: { maxContinuations: 0 } });
    expect(await runBatch(jobs, { toolNames: [] })).toMatchObject({ counts: { completed: 1 }, warnings: [] });
    expect(requestCounts(jobs)).toEqual([2]);
  });

  it('says when it drops its budget', async () => {
    const jobs = [jobOf([{ error: 400 }])];
    await runBatch(jobs, { budgetUsd: 7 });
    await runBatch(jobs);
    expect(notices).toContainEqual(expect.stringContaining('Its budget of $7.00 no longer applies'));
  });

  it('keeps starting jobs while a slow one runs', async () => {
    const held = gate();
    const jobs = [jobOf([answer('Slow.', { midStream: held.midStream })]), ...many(5, [answer()])];
    const handle = await longhaul.batch(jobs, { concurrency: 2 });
    await eventually(() => expect(requestCounts(jobs)).toEqual([1, 1, 1, 1, 1, 1]));
    held.open();
    expect((await handle.result()).counts).toEqual({ completed: 6 });
    expect(await historiesOf(handle.id)).toHaveLength(1);
  });

  it('runs as many jobs at a time as it is told to', async () => {
    const held = gate();
    const jobs = many(5, [answer('Hi.', { midStream: held.midStream })]);
    const handle = await longhaul.batch(jobs, { concurrency: 3, budgetUsd: 100 });
    await eventually(() => expect(requestCounts(jobs)).toEqual([1, 1, 1, 0, 0]));
    for await (const progress of handle.progress()) {
      expect(progress).toMatchObject({ jobs: 5, done: 0, running: { length: 3 }, budgetUsd: 100 });
      break;
    }
    held.open();
    expect((await handle.result()).counts).toEqual({ completed: 5 });
  });

  it('stops starting jobs after repeated billing failures, and says so', async () => {
    const result = await runBatch(many(6, [{ error: 402 }]), { concurrency: 1 });
    expect(result).toMatchObject({
      counts: { failed: 3, not_started: 3 },
      warnings: [expect.stringContaining('3 billing failures in a row')],
    });
  });

  it('spreads the retries of runs that were turned away together', async () => {
    const patient = await open({ timings: { firstRetryMs: 1000, longestRetryMs: 1000 } });
    const jobs = many(8, [{ error: 429, retryAfter: 1 }, answer()]);
    await runBatch(jobs, {}, patient);
    const waits = jobs.map((job) => job.requests()[1].at - job.requests()[0].at);
    expect(Math.min(...waits)).toBeGreaterThanOrEqual(1000);
    expect(Math.max(...waits) - Math.min(...waits)).toBeGreaterThan(150);
  });

  it('keeps its budget through continue-as-new', async () => {
    const client = await open({ timings: { ...QUICK, batchEventsPerExecution: 30 } });
    const result = await runBatch(
      many(10, [answer('Hi.', costing(1))], { limits: { maxCostUsd: 1 } }),
      { budgetUsd: 8, concurrency: 2 },
      client,
    );
    expect(result).toMatchObject({ costUsd: 8, counts: { completed: 8, not_started: 2 } });
    expect((await historiesOf(result.id)).length).toBeGreaterThan(1);
  });

  it('is cancelled whole, stays so, and carries on by `resume`', async () => {
    const jobs = [jobOf([answer()]), jobOf([answer('x', { fault: 'pings' }), answer()]), jobOf([answer()])];
    const handle = await longhaul.batch(jobs, { concurrency: 1 });
    await eventually(() => expect(requestCounts(jobs)).toEqual([1, 1, 0]));
    const cancelled = await handle.cancel();
    expect(statuses(cancelled)).toEqual(['completed', 'cancelled', 'not_started']);
    expect(await runBatch(jobs, { concurrency: 1 })).toEqual(cancelled);
    await handle.resume();
    expect([(await handle.result()).counts, requestCounts(jobs)]).toEqual([{ completed: 3 }, [1, 2, 1]]);
  });

  it('fills in variables and the date, once', async () => {
    const { prompt, requests } = play([answer()]);
    await runBatch([{ prompt: `${prompt} {{name}} on {{date}}`, vars: { name: '{{date}}' } }]);
    expect(requests()[0].prompt).toBe(`${prompt} {{date}} on ${new Date().toLocaleDateString('sv-SE')}`);
  });
});

describe('the budget', () => {
  it('is shared, so that $20 runs eight jobs at once although each may cost $5', async () => {
    const { open: release, midStream } = gate();
    let arrived = 0;
    const whenAllAreThere = () => (++arrived === 8 && release(), midStream());
    const jobs = many(10, [answer('Hi.', { ...costing(0.1), midStream: whenAllAreThere })]);
    expect(await runBatch(jobs, { budgetUsd: 20 })).toMatchObject({
      counts: { completed: 10 },
      costUsd: 1,
      warnings: [],
    });
  });

  it('gives every job its turn when one runs away, and that one the rest', async () => {
    const jobs = many(10, [answer('Hi.', costing(0.1))]).with(2, jobOf([pause(costing(0.1))]));
    const result = await runBatch(jobs, { budgetUsd: 2 });
    expect(statuses(result)).toEqual(Array(10).fill('completed').with(2, 'aborted'));
    expect(result.costUsd).toBe(2);
  });

  it('gives the remainder to the next job if that covers an average one, and a larger budget carries on', async () => {
    const steps = () => [pause(costing(0.5)), answer('Hi.', costing(0.5))];
    const jobs = [
      jobOf(steps()),
      jobOf([...Array(3).fill(pause(costing(0.5))), answer('Hi.', costing(0.5))]),
      jobOf(steps()),
    ];
    const first = await runBatch(jobs, { budgetUsd: 2.4 });
    expect(first.jobs.map(({ status, costUsd }) => [status, costUsd])).toEqual([
      ['completed', 1],
      ['aborted', 1.5],
      ['not_started', 0],
    ]);
    expect(await runBatch(jobs, { budgetUsd: 2.4 })).toMatchObject({ jobs: first.jobs });
    expect(await runBatch(jobs, { budgetUsd: 20 })).toMatchObject({
      id: first.id,
      costUsd: 4,
      counts: { completed: 3 },
    });
  });

  it('passes over a job that will never fit, for a later one that does', async () => {
    const step = (usd) => [answer('Hi.', costing(usd))];
    const jobs = [
      jobOf(step(2), { limits: { maxCostUsd: 2 } }),
      jobOf(step(2)),
      jobOf(step(0.1), { limits: { maxCostUsd: 0.5 } }),
    ];
    expect(statuses(await runBatch(jobs, { budgetUsd: 3 }))).toEqual([
      'completed',
      'not_started',
      'completed',
    ]);
  });

  it('is charged for lost attempts at their estimate', async () => {
    const lossy = jobOf([pause(costing(1)), answer('x', { fault: 'reset' }), answer('Hi.', costing(0.5))]);
    const options = { budgetUsd: 4.5, concurrency: 1 };
    expect(statuses(await runBatch([lossy, jobOf([answer()])], options))).toEqual([
      'completed',
      'not_started',
    ]);
  });
});

describe('rows that share an opening', () => {
  it('write it to the cache once, and read it ever after', async () => {
    const attachment = join(tempFolder(), 'policy.md');
    writeFileSync(attachment, 'The policy says so. '.repeat(2000));
    const jobs = many(20, [answer()], { attachments: [attachment] });
    expect((await runBatch(jobs)).counts).toEqual({ completed: 20 });
    const usages = jobs.map((job) => job.requests()[0].usage);
    expect(usages.filter(({ cacheWriteTokens }) => cacheWriteTokens > 9000)).toHaveLength(1);
    expect(usages.filter(({ cacheReadTokens }) => cacheReadTokens > 9000)).toHaveLength(19);
  });

  it('do not wait for a first row that fails', async () => {
    const system = 'Follow the policy. '.repeat(500);
    const jobs = [jobOf([{ error: 400 }], { system }), ...many(3, [answer()], { system })];
    expect((await runBatch(jobs)).counts).toEqual({ failed: 1, completed: 3 });
    expect(jobs.filter((job) => job.requests()[0].usage?.cacheReadTokens > 2000)).toHaveLength(2);
  });
});

describe('a dry run', () => {
  const estimate = (jobs, settings, options) =>
    longhaul.dryRunBatch(
      jobs.map((job) => ({ ...job, ...settings })),
      options,
    );

  it("prices the tokens of the file's last jobs at the prices of the command", async () => {
    const file = join(tempFolder(), 'jobs.csv');
    await runBatch(many(2, [answer('Hi.', costing(0.1))]), { file });
    const jobs = many(10, [answer()]);
    const likely = async (settings, options) =>
      (await estimate(jobs, settings, { file, ...options })).estimatedCostUsd;
    expect(await likely()).toBe(1);
    expect(await likely({ model: 'claude-opus-5-6' })).toBe(2);
    expect(await likely({ model: 'claude-haiku-5-5' })).toBe(0.05);
    expect(await likely({}, { economy: true })).toBe(0.5);
    expect(await likely({ check: true })).toBeGreaterThan(1);
    // Plain jobs say nothing of what a deep one uses.
    expect(await likely({ deep: true })).toBeNull();
  });

  it('gives a rough range for a first run, under the limits', async () => {
    const jobs = many(10, [answer()]);
    const range = async (settings, options) => (await estimate(jobs, settings, options)).rangeUsd;
    const usual = await range();
    expect(await estimate(jobs)).toMatchObject({ estimatedCostUsd: null });
    expect([usual.low, usual.high].map((usd) => usd.toFixed(1))).toEqual(['0.8', '6.2']);
    for (const cheaper of [await range({ serverTools: [] }), await range({}, { economy: true })])
      expect(cheaper.high).toBeLessThan(usual.high);
    expect((await range({ deep: true })).low).toBeGreaterThan(3 * usual.low);
    expect((await range({ deep: true, limits: { maxCostUsd: 1 } })).high).toBe(10);
  });
});

describe('when a batch ends', () => {
  it('its folder holds the report, the results, and one safe file a job', async () => {
    const out = join(tempFolder(), 'out');
    const jobs = [
      jobOf([answer('Whole.')], { id: '../a' }),
      jobOf([answer('Half', { stop: 'pause_turn' }), answer('.')], {
        id: 'b',
        limits: { maxContinuations: 0 },
      }),
      jobOf([answer('No', { stop: 'refusal' })], { id: 'c' }),
    ];
    const handle = await longhaul.batch(jobs, { out });
    await handle.result();
    expect(
      readdirSync(out)
        .map((name) => name.replace(/^.*a\.md$/, 'a.md'))
        .sort(),
    ).toEqual([
      '.longhaul.jsonl',
      'a.md',
      'b.partial.md',
      'report.html',
      'results.csv',
      'results.jsonl',
      'results.xlsx',
    ]);
    expect(readFileSync(join(out, 'b.partial.md'), 'utf8')).toMatch(/^> Unfinished \(aborted\).*\n\nHalf\n$/);
    expect(readFileSync(join(out, 'results.jsonl'), 'utf8').trim().split('\n').map(JSON.parse)).toMatchObject(
      [
        { key: '../a', answer: 'Whole.' },
        { key: 'b', partial: 'Half' },
        { key: 'c', status: 'refused' },
      ],
    );

    await handle.resume({ limits: { maxContinuations: 1 } });
    await handle.result();
    expect(readdirSync(out).filter((name) => name.startsWith('b'))).toEqual(['b.md']);
  });

  it("a file that would pass for an unfinished job's answer is moved aside", async () => {
    const out = tempFolder();
    writeFileSync(join(out, 'notes.md'), 'Mine');
    await runBatch([jobOf([{ error: 400 }], { id: 'notes' })], { out });
    expect(readdirSync(out)).toEqual([
      '.longhaul.jsonl',
      'earlier',
      'notes.partial.md',
      'report.html',
      'results.csv',
      'results.jsonl',
      'results.xlsx',
    ]);
    expect(readFileSync(join(out, 'earlier/notes.md'), 'utf8')).toBe('Mine');
  });

  it('its webhook gets the summary, with retries', async () => {
    const { posts, url } = await webhook(503, 200);
    const { id, warnings } = await runBatch([jobOf([answer()]), jobOf([{ error: 400 }], { id: 'bad' })], {
      webhook: url,
    });
    expect([posts.length, warnings]).toEqual([2, []]);
    expect(posts[1]).toMatchObject({
      id,
      status: 'incomplete',
      counts: { completed: 1, failed: 1 },
      attention: [{ key: 'bad' }],
    });
  });

  it('a webhook that could not be called is found before anything is spent', async () => {
    const jobs = [jobOf([answer()])];
    await expect(runBatch(jobs, { webhook: 'http://me:pw@127.0.0.1/' })).rejects.toThrow('no user name');
    expect(await runBatch(jobs, { webhook: '${HOOK}' })).toMatchObject({
      counts: { not_started: 1 },
      warnings: [expect.stringContaining('--allow-env HOOK')],
    });
  });

  it('a webhook that refuses is a warning, which does not quote its URL', async () => {
    const { url } = await webhook(404);
    expect(await runBatch([jobOf([answer()])], { webhook: url })).toMatchObject({
      counts: { completed: 1 },
      warnings: ['The webhook answered 404.'],
    });
  });
});
