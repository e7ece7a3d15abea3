import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { jobMaker, requestCounts, statuses } from './support/batches.js';
import { eventually, terminal } from './support/cli.js';
import { historiesOf } from './support/library.js';
import { answer, filesUnder, gate, uniqueId } from './support/world.js';

describe.concurrent('a damaged store', () => {
  test('costs a batch only the damaged job, and says how to get that back', async ({
    expect,
    onTestFinished,
  }) => {
    const { cli, start, play, file, store, cwd } = await terminal({}, {}, onTestFinished);
    const { jobOf } = jobMaker(play);
    const [held, id] = [gate(), uniqueId('night')];
    const jobs = [
      jobOf([answer()]),
      jobOf([answer()]),
      jobOf([answer('x', { midStream: held.midStream }), answer()]),
      jobOf([answer()]),
    ];
    const command = ['batch', file('jobs.json', jobs), '--id', id, '--concurrency', '1', '--json'];
    const first = start(command);
    await held.reached;
    await first.kill();
    writeFileSync(join(store, 'runs', `${id}.1`, '000001.json'), '');
    const second = join(store, 'runs', `${id}.2`);
    writeFileSync(join(second, readdirSync(second).at(-1)), '');
    mkdirSync(join(store, 'runs', 'copy 100%'));
    writeFileSync(join(store, 'runs', 'notes.txt'), 'Mine');
    cpSync(join(store, 'batches', id), join(store, 'batches', `${id} copy`), { recursive: true });

    const carriedOn = await cli([...command, '--out', 'out']);
    expect([carriedOn.code, requestCounts(jobs)]).toEqual([3, [1, 1, 2, 1]]);
    expect(readdirSync(join(cwd, 'out')).filter((name) => name.endsWith('.md'))).toEqual(['3.md', '4.md']);
    const shown = (await cli(['show', id, '--json'])).json();
    expect(statuses(shown)).toEqual(['failed', 'failed', 'completed', 'completed']);
    expect(shown.jobs[0]).toMatchObject({
      reason: 'damaged',
      problem: expect.stringContaining('000001.json is empty'),
    });
    expect((await cli(['ls', '--json'])).json()).toHaveLength(5);

    const offered = shown.jobs.slice(0, 2).map(({ problem }) => /longhaul prune (\S+)$/.exec(problem)[1]);
    expect((await cli(['prune', ...offered])).code).toBe(0);
    expect([(await cli(command)).code, requestCounts(jobs)]).toEqual([0, [2, 2, 2, 1]]);

    writeFileSync(join(second, '000001.json'), '');
    expect((await cli(['prune', '--older-than', '0s'])).code).toBe(0);
    expect(readdirSync(join(store, 'runs'))).toEqual(['copy 100%', 'notes.txt']);
  });

  test("blocks no new batch by damage in a command's log or an earlier list of jobs", async ({
    expect,
    onTestFinished,
  }) => {
    const { cli, play, file, store } = await terminal({}, {}, onTestFinished);
    const jobs = jobMaker(play).many(2, [answer()]);
    const batch = (count, ...flags) => cli(['batch', file('jobs.json', jobs.slice(0, count)), ...flags]);
    const empty = (folder, pattern) =>
      filesUnder(join(store, folder))
        .filter((path) => pattern.test(readFileSync(path, 'utf8')))
        .forEach((path) => writeFileSync(path, ''));
    await batch(1);
    empty('batches', /"entries"/);
    expect(await batch(2)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('could be reused or compared with'),
    });
    empty('commands', /"command"/);
    expect(await batch(2)).toMatchObject({ code: 2, stderr: expect.stringContaining('--again') });
    expect([(await batch(2, '--again')).code, (await batch(2)).code]).toEqual([0, 0]);
    expect(requestCounts(jobs)).toEqual([3, 2]);
  });

  test('that is lost while Temporal has the run gives the way out', async ({ expect, onTestFinished }) => {
    const { cli, play, store } = await terminal({}, {}, onTestFinished);
    const id = uniqueId('lost');
    const command = ['run', play([answer()]).prompt, '--id', id];
    await cli([...command, '--task-queue', uniqueId('nobody'), '--detach']);
    rmSync(store, { recursive: true });
    const wayOut = { code: 2, stderr: expect.stringContaining(`longhaul cancel ${id} --force`) };
    expect([await cli(command), await cli(['cancel', id])]).toMatchObject([wayOut, wayOut]);
    expect((await cli(['cancel', id, '--force'])).code).toBe(0);
    expect(await cli(command)).toMatchObject({ code: 0, stdout: 'The answer.\n' });
  });

  test('that is away when a run ends gets the result when it is back, however late', async ({
    expect,
    onTestFinished,
  }) => {
    const { cli, worker, play, store } = await terminal({}, {}, onTestFinished);
    const [id, queue] = [uniqueId('late'), ['--task-queue', uniqueId('queue')]];
    const { prompt, requests } = play([answer('x', { fault: 'pings' })]);
    const serving = await worker(queue);
    await cli(['run', prompt, '--id', id, '--wall-budget', '8s', '--detach', ...queue]);
    await eventually(() => expect(requests()).toHaveLength(1));
    const folder = join(store, 'runs', id);
    renameSync(folder, `${folder}.away`);
    writeFileSync(folder, '');
    const finishing = await eventually(async () => {
      const scheduled = (await historiesOf(id))[0].events.flatMap(
        (event) => event.activityTaskScheduledEventAttributes ?? [],
      );
      expect(serving.stderr).toMatch(/"activityType":"finishRun".*Cannot \w+( to)? the store/);
      return scheduled.at(-1);
    });
    expect([
      finishing.retryPolicy.maximumAttempts,
      Number(finishing.scheduleToCloseTimeout?.seconds ?? 0),
    ]).toEqual([0, 0]);
    rmSync(folder);
    renameSync(`${folder}.away`, folder);
    await eventually(async () =>
      expect((await cli(['show', id, '--json'])).json().reason).toBe('wall_budget'),
    );
  });
});
