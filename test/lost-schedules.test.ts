// Each night that is due runs once, or is reported as missed.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { dueTimes } from '../src/lifecycle/schedules/due-times.js';
import { stopServer } from '../src/local/server.js';
import { createWorker } from '../src/worker.js';
import { ownServer } from './chaos/own-server.js';
import { eventually, terminal } from './support/cli.js';
import { library, QUICK, temporal } from './support/library.js';
import { answer, createWorld, filesUnder, uniqueId } from './support/world.js';

const DAY = 86_400_000;
const { longhaul, notices } = await library();
const jobs = [{ prompt: 'News' }];

it.for([
  ['30 2 * * *', 'Europe/Berlin', 1],
  ['0 1,2 * * *', 'America/New_York', 2],
  ['30 23 * * *', 'America/Santiago', 1],
  ['0 0 * * *', 'America/Havana', 1],
  ['15 2 * * *', 'Australia/Lord_Howe', 1],
])(
  'Temporal starts "%s" in %s as often on the days when the clocks change',
  async ([cron, timeZone, aDay]) => {
    const name = uniqueId('clocks');
    await longhaul.schedules.add(name, { jobs, cron, timeZone });
    onTestFinished(() => longhaul.schedules.remove(name));
    const year = new Date().getUTCFullYear() + 1;
    const [from, to] = [Date.UTC(year, 0, 1, 12), Date.UTC(year + 1, 0, 1, 12)];
    const { startTime } = await temporal.workflowService.listScheduleMatchingTimes({
      namespace: 'default',
      scheduleId: name,
      startTime: { seconds: from / 1000 },
      endTime: { seconds: to / 1000 },
    });
    const times = startTime.map(({ seconds }) => Number(seconds) * 1000);
    const { calendars } = (await temporal.schedule.getHandle(name).describe()).spec;
    expect(times).toEqual(dueTimes({ calendars, timeZone }, from, to));
    const dates = times.map((time) => new Date(time).toLocaleDateString('sv-SE', { timeZone }));
    expect(times).toHaveLength((aDay * (to - from)) / DAY);
    expect(new Set(dates).size).toBeGreaterThanOrEqual((to - from) / DAY);
  },
);

it('a pause in Temporal is kept, and a schedule that is deleted there comes back paused', async () => {
  const name = uniqueId('deleted');
  const stateOf = async () => (await longhaul.schedules.list()).find((each) => each.name === name);
  await longhaul.schedules.add(name, { jobs, cron: '0 4 * * *' });
  await temporal.schedule.getHandle(name).pause();
  expect(await stateOf()).toMatchObject({ paused: true });
  await longhaul.schedules.unpause(name);
  expect(await stateOf()).toMatchObject({ paused: false });

  await temporal.schedule.getHandle(name).delete();
  expect(await stateOf()).toMatchObject({ paused: true });
  expect(notices.join()).toContain(`longhaul schedule rm ${name}`);
  await longhaul.schedules.remove(name);
  expect(await stateOf()).toBeUndefined();
});

it("comes back after the loss of Temporal's database, runs the last night late, and reports the others", async () => {
  const world = await createWorld();
  const server = await ownServer(world.home, onTestFinished);
  const env = { ...world.env, ...server.env };
  const client = await connect({ env });
  onTestFinished(() => Promise.all([client.close(), world.api.close()]));
  const { prompt, requests } = world.play([answer()]);
  const due = new Date(Date.now() - DAY / 2);
  const cron = `${due.getUTCMinutes()} ${due.getUTCHours()} * * *`;
  const options = { jobs: [{ prompt }], cron, timeZone: 'UTC', taskQueue: 'nights' };
  await client.schedules.add('watch', options);
  await client.schedules.update('watch', { budgetUsd: 7 });
  await client.schedules.add('resting', options);
  await client.schedules.pause('resting');
  await client.schedules.add('removed', options);
  await client.schedules.remove('removed');
  await expect(client.schedules.add('refused', { ...options, cron: '61 2 * * *' })).rejects.toThrow(
    'refused',
  );

  // Three days pass without a server.
  await stopServer(world.home);
  for (const path of filesUnder(server.folder).filter((file) => file.includes('temporal.db'))) rmSync(path);
  const threeDaysAgo = new Date(Date.now() - 3 * DAY).toISOString();
  for (const path of filesUnder(join(world.store, 'schedules')))
    writeFileSync(path, readFileSync(path, 'utf8').replace(/(?<="activeSince":")[^"]+/, threeDaysAgo));

  // So were the schedules of earlier releases: one that is not due yet, and one that has long had no night.
  for (const [version, name] of [
    ['0.1.0', 'nightly'],
    ['0.2.0/in-flight', 'open-night'],
  ])
    cpSync(`test/golden/${version}/store/schedules/${name}`, join(world.store, 'schedules', name), {
      recursive: true,
    });
  for (const [name, change] of [
    ['nightly', { at: new Date().toISOString() }],
    ['open-night', { at: threeDaysAgo, cron }],
  ]) {
    const [path] = filesUnder(join(world.store, 'schedules', name)).filter((file) =>
      file.endsWith('template.json'),
    );
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...change }));
  }

  const worker = await createWorker({ env, taskQueue: 'nights', timings: QUICK, storedWorkOnly: true });
  void worker.run();
  onTestFinished(() => worker.stop());
  const id = `watch-${due.toISOString().slice(0, 16)}:00Z`;
  const night = await (await eventually(() => client.getBatch(id))).result();
  expect(night).toMatchObject({ counts: { completed: 1 }, budgetUsd: 7 });
  const [first, last] = [2, 1].map(
    (days) => `${new Date(due - days * DAY).toISOString().slice(0, 16)}:00.000Z`,
  );
  expect(night).toMatchObject({
    notes: [{ kind: 'nights_missed', count: 2, first, last }],
    warnings: [`2 nights did not run. They were due from ${first} to ${last}.`],
  });
  expect(await client.schedules.list()).toMatchObject([
    { name: 'nightly', paused: false, taskQueue: 'longhaul', jobs: 1 },
    { name: 'open-night', paused: true },
    { name: 'resting', paused: true, missed: null },
    { name: 'watch', paused: false, taskQueue: 'nights', lastBatch: id, missed: { count: 2 } },
  ]);

  // Temporal may start a night again, but it is bought once.
  const connection = await Connection.connect({ address: (await server.running()).address });
  onTestFinished(() => connection.close());
  const { workflow, schedule } = new Client({ connection });
  const { args } = (await schedule.getHandle('watch').describe()).action;
  await workflow.getHandle(id).result();
  await expect(workflow.execute('batch', { workflowId: id, taskQueue: 'nights', args })).rejects.toThrow();
  expect(requests()).toHaveLength(1);
});

it.for(['triggered', 'due'])('is waited for while the embedded server is down, if it was %s', async (how) => {
  const { cli, worker, file, play, home, store } = await terminal();
  const server = await ownServer(home, onTestFinished);
  const run = (...args) => cli(args, server.env);
  const due = new Date(Date.now() - DAY / 2);
  const cron = ['--cron', `${due.getUTCMinutes()} ${due.getUTCHours()} * * *`, '--time-zone', 'UTC'];
  const jobs = file('jobs.txt', play([answer()]).prompt);
  await run('schedule', 'add', 'watch', jobs, ...cron, '--task-queue', 'nights');
  if (how === 'triggered') await run('schedule', 'trigger', 'watch');
  await run('down');
  if (how === 'due') {
    for (const path of filesUnder(server.folder).filter((each) => each.includes('temporal.db'))) rmSync(path);
    const yesterday = new Date(Date.now() - DAY).toISOString();
    for (const path of filesUnder(join(store, 'schedules')))
      writeFileSync(path, readFileSync(path, 'utf8').replace(/(?<="activeSince":")[^"]+/, yesterday));
  }

  expect(await run('wait', 'watch', '--timeout', '1s')).toMatchObject({
    code: 124,
    stderr: expect.stringContaining('longhaul worker --task-queue nights'),
  });
  const waiting = run('wait', 'watch', '--json');
  const serving = await worker(['--task-queue', 'nights'], server.env);
  expect((await waiting).json()).toMatchObject({ counts: { completed: 1 } });

  await serving.kill('SIGTERM');
  await run('down');
  expect(await run('show', 'watch')).toMatchObject({ code: 0, stderr: '' });
});
