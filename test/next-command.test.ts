import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { attentionLines } from '../src/cli/views/batch.js';
import { createWorker } from '../src/worker.js';
import { trapFor } from './chaos/traps.js';
import { jobMaker, requestCounts, statuses } from './support/batches.js';
import { eventually, spawnCli, terminal } from './support/cli.js';
import { GOLDEN_TOOLS } from './support/golden.js';
import { library, QUICK } from './support/library.js';
import { answer, call, costing, gate, pause, uniqueId } from './support/world.js';

const { longhaul, play, env } = await library();
const { jobOf, many } = jobMaker(play);
const taskQueue = uniqueId('offers');
const worker = await createWorker({ env, taskQueue, tools: GOLDEN_TOOLS, timings: QUICK });
void worker.run();
afterAll(() => worker.stop());

/** Runs an offered command as a user would paste it. */
const paste = (command, onFinished = onTestFinished) =>
  spawnCli([...command.split(' ').slice(1), '--json'], { env, onFinished }).done;
const hanging = answer('x', { fault: 'pings' });
const repeat = (count, step) => Array(count).fill(step);
const outputSchema = { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] };

vi.setConfig({ maxConcurrency: 3 });

describe.concurrent('the command offered for a run', () => {
  it.for([
    ['aborted', 'max_continuations', [pause()], { limits: { maxContinuations: 0 } }],
    ['aborted', 'max_cost', [pause(costing(3))], { limits: { maxCostUsd: 1 } }],
    ['aborted', 'max_total_tokens', [pause()], { limits: { maxTotalTokens: 1 } }],
    [
      'aborted',
      'max_continuations',
      [pause(costing(3))],
      { limits: { maxContinuations: 0, maxCostUsd: 1, maxTotalTokens: 1 } },
    ],
    ['aborted', 'wall_budget', [hanging], { limits: { wallBudget: '15s' } }],
    ['truncated', 'max_tokens', [answer('Half', { cut: true })], { onMaxTokens: 'stop' }],
    ['truncated', 'empty_response', repeat(2, { content: [] })],
    ['truncated', 'schema', repeat(2, answer('Bad', { stop: 'schema_enforcement_failed' }))],
    ['needs_approval', undefined, [call('send')]],
    ['cancelled', undefined, [hanging]],
    ['failed', 'authentication', [{ error: 401 }]],
    ['failed', 'billing', [{ error: 402 }]],
    ['failed', 'permission', [{ error: 403 }]],
    ['failed', 'lost_attempts', repeat(5, answer('x', { fault: 'reset' }))],
  ])('that is %s (%s) completes it', async ([status, reason, steps, job], { expect, onTestFinished }) => {
    const played = jobOf([...steps, answer()], job);
    const handle = await longhaul.start(played, { taskQueue });
    if (status === 'cancelled')
      await eventually(() => expect(played.requests()).toHaveLength(1)).then(handle.cancel);
    const stopped = await handle.result();
    expect([stopped.status, stopped.reason]).toEqual([status, reason]);
    expect((await paste((await handle.details()).nextCommand, onTestFinished)).json().status).toBe(
      'completed',
    );
  });

  it('that waits on a queue without workers completes it', async ({ expect, onTestFinished }) => {
    const handle = await longhaul.start(jobOf([answer()]), { taskQueue: uniqueId('nobody') });
    const { status, nextCommand } = await handle.details();
    expect([status, (await paste(nextCommand, onTestFinished)).json().status]).toEqual([
      'waiting',
      'completed',
    ]);
  });

  it.for([
    ['a 413', { error: 413 }, 'less input'],
    ['a prompt that is too long', { error: 400, message: 'prompt is too long: 3 > 2' }, 'less input'],
    ['an unknown model', { error: 404, message: 'model: claude-sonet' }, 'Correct "model"'],
    ['an invalid request', { error: 400 }, 'Correct what the error names'],
    ['a full context window', answer('Full', { stop: 'model_context_window_exceeded' }), 'compaction'],
    ['an unknown stop reason', answer('Odd', { stop: 'brand_new' }), 'This version'],
    ['cut JSON', answer('{"ok', { cut: true }), 'maxTokens', { outputSchema, serverTools: [] }],
  ])('is none after %s, with what to change', async ([, step, words, job], { expect }) => {
    const batch = await longhaul.batch([jobOf([step], job)], { taskQueue });
    const run = await longhaul.getRun((await batch.result()).jobs[0].id);
    expect(await run.details()).toMatchObject({ nextCommand: null, advice: expect.stringContaining(words) });
    expect((await batch.gather()).nextCommand).toBeNull();
  });
});

describe.concurrent('the command offered for a batch', () => {
  it.for([
    ['ran out of credit', [{ error: 402 }], { budgetUsd: 150 }, ''],
    ['ran out of budget', [pause(costing(1))], { budgetUsd: 1, limits: { maxCostUsd: 2 } }, ' --budget 2'],
    ["is at its jobs' limits", [pause()], { limits: { maxContinuations: 0 } }, ' --max-continuations 2'],
    [
      'is at both',
      [pause(costing(1))],
      { budgetUsd: 2, limits: { maxCostUsd: 1 } },
      ' --max-cost 2 --budget 4',
    ],
    ['ran only its first jobs', [], { first: 1 }, ''],
  ])('that %s takes it further', async ([, steps, options, flags], { expect, onTestFinished }) => {
    const handle = await longhaul.batch(many(2, [...steps, answer()]), { taskQueue, ...options });
    const { counts } = await handle.result();
    const { nextCommand } = await handle.gather();
    expect(nextCommand).toBe(`longhaul resume ${handle.id}${flags}`);
    expect((await paste(nextCommand, onTestFinished)).json().counts.completed).toBeGreaterThan(
      counts.completed ?? 0,
    );
  });
});

describe('a job whose cells failed', () => {
  const cells = answer(JSON.stringify({ cells: [{ column: 'size', value: 'Large', claims: [] }] }));
  const batchAfter = async (error) => {
    const job = { ...jobOf([answer('It is large.'), { error }, cells]), columns: { size: 'Its size' } };
    const handle = await longhaul.batch([job], { taskQueue });
    expect((await handle.result()).jobs[0].cells.size.doubt).toBe('not_filled');
    return handle;
  };

  it('is offered a command that fills them', async () => {
    const handle = await batchAfter(401);
    const report = await handle.gather();
    expect(await attentionLines(report.digest, report)).toContain(`    longhaul resume ${handle.id}`);
    expect((await paste(report.nextCommand)).json().jobs[0].cells.size.value).toBe('Large');
  });

  it("for lack of the batch's money is offered a higher budget, and no way around it", async () => {
    const job = { ...jobOf([answer('It is large.', costing(1.5)), cells]), columns: { size: 'Its size' } };
    const handle = await longhaul.batch([job], { taskQueue, budgetUsd: 1 });
    expect((await handle.result()).jobs[0].cells.size.doubt).toBe('not_filled');
    const report = await handle.gather();
    const offered = (await attentionLines(report.digest, report)).join('\n').match(/longhaul resume .*/g);
    expect(offered).toEqual([expect.stringMatching(`^longhaul resume ${handle.id} --budget`)]);
    const unfilled = await paste(`longhaul wait ${handle.id}`);
    expect([unfilled.code, unfilled.json()]).toMatchObject([
      3,
      { counts: { completed: 1 }, unfilledCells: 1 },
    ]);
    const filled = await paste(offered[0]);
    expect([filled.code, filled.json().jobs[0].cells.size.value]).toEqual([0, 'Large']);
  });

  it('is offered none if the API would refuse the request again', async () => {
    expect((await (await batchAfter(400)).gather()).nextCommand).toBeNull();
  });
});

describe('a batch with an unknown model', () => {
  const unknown = () => jobOf(repeat(3, { error: 404, message: 'model: claude-sonet' }));

  it('in scattered rows gets past them when it is resumed', async () => {
    const jobs = [...[1, 2, 3].flatMap(() => [unknown(), jobOf([answer()])]), ...many(2, [answer()])];
    const handle = await longhaul.batch(jobs, { taskQueue, concurrency: 1, first: 6 });
    await handle.result();
    const { counts } = (await paste((await handle.gather()).nextCommand)).json();
    expect(counts).toEqual({ completed: 5, failed: 3 });
  });

  it('in every row is offered no command', async () => {
    const handle = await longhaul.batch([1, 2, 3, 4, 5].map(unknown), { taskQueue, concurrency: 1 });
    expect((await handle.result()).counts).toEqual({ failed: 3, not_started: 2 });
    expect((await handle.gather()).nextCommand).toBeNull();
  });
});

describe('a batch that ran out of credit', () => {
  it("is offered only its own command, which the budget binds, and none of its jobs'", async () => {
    const { cli, play, file } = await terminal();
    const id = uniqueId('night');
    const jobs = jobMaker(play).many(2, [{ error: 402 }]);
    const { stdout, stderr } = await cli(['batch', file('jobs.json', jobs), '--id', id]);
    const offered = (stdout + stderr).match(/longhaul resume \S+/g);
    expect(new Set(offered)).toEqual(new Set([`longhaul resume ${id}`]));
  });
});

describe('a job that is resumed by its own id', () => {
  it('is running in its ended batch, says when it passes the budget, and updates the folder', async () => {
    const { cli, start, play, file, cwd } = await terminal();
    const [held, id] = [gate(), uniqueId('night')];
    const job = jobMaker(play).jobOf([
      pause(costing(1)),
      answer('At last.', { ...costing(1), midStream: held.midStream }),
    ]);
    await cli(['batch', file('jobs.json', [job]), '--id', id, '--budget', '1', '--out', 'out']);
    const resumed = start(['resume', `${id}.1`, '--max-cost', '3']);
    await held.reached;
    expect(statuses((await cli(['show', id, '--json'])).json())).toEqual(['running']);
    held.open();
    expect((await resumed.done).stderr).toContain('has now spent $2.00, which is past its budget of $1.00');
    expect(readFileSync(join(cwd, 'out/1.md'), 'utf8')).toContain('At last.');
  });

  it('and killed is left to its batch by `resume --all`, and so to the budget', async () => {
    const { cli, start, play, file } = await terminal();
    const [held, id] = [gate(), uniqueId('night')];
    const job = jobMaker(play).jobOf([pause(costing(1)), pause({ midStream: held.midStream }), answer()]);
    await cli(['batch', file('jobs.json', [job]), '--id', id, '--budget', '1']);
    const resumed = start(['resume', `${id}.1`, '--max-cost', '9']);
    await held.reached;
    await resumed.kill();
    expect((await cli(['resume', '--all'])).stderr).toContain('Its budget is spent');
    expect(requestCounts([job])).toEqual([2]);
    const { nextCommand } = (await cli(['show', id, '--json'])).json();
    expect((await cli(nextCommand.split(' ').slice(1))).code).toBe(0);
  });
});

describe('a job whose killed process has left its workflow open', () => {
  it('goes on in its batch, if it was resumed by its own id and had stored its result', async () => {
    const user = await terminal();
    const [trap, id] = [trapFor(user), uniqueId('night')];
    const job = jobMaker(user.play).jobOf([pause(costing(1)), pause(costing(1)), answer()]);
    await user.cli(['batch', user.file('jobs.json', [job]), '--id', id, '--max-cost', '1']);
    trap.set({ point: 'complete', needles: ['"type":"result"', `/${id}.1/0`], signal: 'SIGKILL' });
    expect(await user.cli(['resume', `${id}.1`, '--max-cost', '2'], trap.env)).toMatchObject({ code: null });
    const resumed = await user.cli(['resume', id, '--max-cost', '9', '--json']);
    expect([statuses(resumed.json()), resumed.json().warnings]).toEqual([['completed'], []]);
    expect(requestCounts([job])).toEqual([3]);
  });

  it("is checked by its own id, if its batch's check was killed before it had begun", async () => {
    const user = await terminal();
    const [trap, id] = [trapFor(user), uniqueId('night')];
    await user.cli(['batch', user.file('jobs.json', [jobMaker(user.play).jobOf([answer()])]), '--id', id]);
    trap.set({ point: 'commit', needles: ['"type":"execution"', `/${id}.1/0`], signal: 'SIGKILL' });
    expect(await user.cli(['check', id], trap.env)).toMatchObject({ code: null });
    expect(await user.cli(['check', `${id}.1`])).toMatchObject({ code: 0 });
  });

  it.for([
    { when: 'after its result', point: 'complete', record: 'result' },
    { when: 'before its first record of that execution', point: 'commit', record: 'execution' },
  ])('is checked by a later batch that reuses it, after a kill $when', async ({ point, record }) => {
    const user = await terminal();
    const [trap, id] = [trapFor(user), uniqueId('night')];
    const [kept, added] = [1, 2].map(() => jobMaker(user.play).jobOf([answer()]));
    const first = ['batch', user.file('jobs.json', [kept]), '--id', id];
    // A check is then the second execution of a job that has its answer.
    if (record === 'execution') await user.cli(first);
    trap.set({ point, needles: [`"type":"${record}"`, `/${id}.1/0`], signal: 'SIGKILL' });
    expect(await user.cli(record === 'execution' ? ['check', id] : first, trap.env)).toMatchObject({
      code: null,
    });

    const later = (
      await user.cli(['batch', user.file('jobs.json', [kept, added]), '--check', '--json'])
    ).json();
    expect([later.jobs[0].id, later.warnings]).toEqual([`${id}.1`, []]);
    expect((await user.cli(['show', later.id, '--json'])).json().nextCommand).toBeNull();
  });
});

describe('the same prompt on two named task queues', () => {
  it('is two runs, and two batches that share nothing', async () => {
    const other = uniqueId('other');
    const second = await createWorker({ env, taskQueue: other });
    void second.run();
    onTestFinished(() => second.stop());
    const job = jobOf([answer()]);
    const ids = [];
    for (const queue of [taskQueue, other, taskQueue])
      ids.push((await longhaul.run(job, { taskQueue: queue })).id);
    expect([ids[2], new Set(ids).size]).toEqual([ids[0], 2]);
    await (await longhaul.batch([job], { taskQueue, file: '/jobs.csv' })).result();
    await (await longhaul.batch([job, jobOf([answer()])], { taskQueue: other, file: '/jobs.csv' })).result();
    expect(requestCounts([job])).toEqual([4]);
  });
});
