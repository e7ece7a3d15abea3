import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { readTemplate } from '../src/store/manifest.js';
import { openStore } from '../src/store/store.js';
import { json, shapeOf } from './support/checks.js';
import { awayFromMidnight } from './support/midnight.js';
import { eventually, terminal } from './support/cli.js';
import { temporal } from './support/library.js';
import { answer, filesUnder, gate, uniqueId } from './support/world.js';

it('makes each night a new batch, with its own date and folder, and never doubles one', async () => {
  const { cli, worker, file, play, cwd } = await terminal();
  const [name, queue] = [uniqueId('nightly'), uniqueId('queue')];
  const held = gate();
  const { prompt, requests } = play((request) =>
    shapeOf(request) === 'changed'
      ? json({ changed: true, summary: 'More news.' })
      : answer('News.', { midStream: held.midStream }),
  );
  const zone = 'Pacific/Kiritimati';
  const added = await cli([
    'schedule',
    'add',
    name,
    file('jobs.txt', `${prompt} for {{date}}`),
    '--cron',
    '0 2 29 2 *',
    '--time-zone',
    zone,
    '--budget',
    '9',
    '--since',
    'last',
    '--out',
    'nights',
    '--task-queue',
    queue,
  ]);
  expect(added).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('No worker is polling'),
    stdout: expect.stringContaining('02-29 02:00'),
  });
  const schedule = temporal.schedule.getHandle(name);
  expect((await schedule.describe()).policies).toMatchObject({
    overlap: 'SKIP',
    catchupWindow: 365 * 86_400_000,
  });

  await worker(['--task-queue', queue]);
  await awayFromMidnight(zone);
  await cli(['schedule', 'trigger', name]);
  await held.reached;
  expect((await cli(['schedule', 'trigger', name])).stderr).toContain('is still running');
  await eventually(async () => expect((await schedule.describe()).info.numActionsSkippedOverlap).toBe(1));
  held.open();
  const batches = async () =>
    (await cli(['ls', '--json', '--status', 'completed'])).json().filter(({ kind }) => kind === 'batch');
  await eventually(async () => expect(await batches()).toHaveLength(1));
  expect(requests().map((request) => request.prompt)).toEqual([
    `${prompt} for ${new Date().toLocaleDateString('sv-SE', { timeZone: zone })}`,
  ]);

  const updated = await cli(['schedule', 'update', name, '--cron', '30 3 29 2 *', '--json']);
  expect(updated.json()).toMatchObject({
    cron: '30 3 29 2 *',
    timeZone: zone,
    budgetUsd: 9,
    jobs: 1,
    taskQueue: queue,
    hasWorker: true,
  });
  await cli(['schedule', 'trigger', name]);
  await eventually(async () => expect(await batches()).toHaveLength(2));
  expect(readdirSync(join(cwd, 'nights')).map((night) => readdirSync(join(cwd, 'nights', night)))).toEqual(
    Array(3).fill([
      '.longhaul.jsonl',
      '1.md',
      'changes.md',
      'report.html',
      'results.csv',
      'results.jsonl',
      'results.xlsx',
    ]),
  );
  const [latest, before] = await batches();
  expect((await cli(['show', name, '--json'])).json()).toMatchObject({
    id: latest.id,
    since: before.id,
    jobs: [{ change: 'changed' }],
  });
  expect(readFileSync(join(cwd, 'nights', 'latest', 'changes.md'), 'utf8')).toContain('More news.');
  expect((await cli(['check', name, '--json'])).json()).toMatchObject({ id: latest.id });
  expect((await cli(['approve', latest.id])).stderr).toContain('each job is decided by its own id');
  expect((await cli(['prune', latest.id])).stderr).toContain(`the schedule ${name} still needs it`);
  expect((await cli(['schedule', 'update', name, '--no-budget', '--json'])).json().budgetUsd).toBeNull();

  await cli(['schedule', 'pause', name]);
  expect((await cli(['schedule', 'ls', '--json'])).json()).toMatchObject([
    { name, paused: true, nextAt: null },
  ]);
  await cli(['schedule', 'unpause', name]);
  expect((await schedule.describe()).state.paused).toBe(false);
  await cli(['schedule', 'rm', name]);
  await expect(schedule.describe()).rejects.toThrow();
  expect((await cli(['report', (await batches())[0].id])).code).toBe(0);
});

it.for([
  [['--cron', '0 0 2 * * *'], 'five fields'],
  [['--cron', '61 2 * * *'], 'Temporal refused the schedule'],
  [['--cron', '0 2 * * *', '--time-zone', 'Mars/Base'], 'IANA name'],
])('refuses %j', async ([flags, message]) => {
  const { cli, file } = await terminal();
  expect(await cli(['schedule', 'add', uniqueId('bad'), file('jobs.txt', 'Hello'), ...flags])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

it('keeps every option through an update, and what it can of a schedule that did not store them', async () => {
  const { cli, file, store } = await terminal();
  const name = uniqueId('kept');
  const options = ['--template', 'About {{city}}', '--model', 'claude-opus-5-6', '--no-preview'];
  const base = ['--file', file('base.yaml', 'system: Be brief.'), '--key', 'city', '--min-words', '5'];
  const added = await cli([
    'schedule',
    'add',
    name,
    file('a.csv', 'city\nOslo'),
    '--cron',
    '0 2 * * *',
    '--time-zone',
    'Europe/Berlin',
    ...options,
    ...base,
  ]);
  expect(added.code).toBe(0);
  const folder = async () =>
    join(store, (await temporal.schedule.getHandle(name).describe()).action.args[0].schedule);
  const update = async (city, ...flags) => {
    const { stderr } = await cli(['schedule', 'update', name, file('a.csv', `city\n${city}`), ...flags]);
    const [page] = filesUnder(await folder()).filter((path) => path.endsWith('0.json'));
    return { stderr, ...JSON.parse(readFileSync(page, 'utf8')).entries[0] };
  };
  const job = { prompt: 'About {{city}}', model: 'claude-opus-5-6', preview: false };
  const safe = await update('Bern', '--cron', '0 4 * * *');
  expect(safe).toMatchObject({ key: 'Bern', job: { ...job, system: 'Be brief.', expect: { minWords: 5 } } });

  const template = join(await folder(), 'template.json');
  writeFileSync(
    template,
    JSON.stringify({ ...JSON.parse(readFileSync(template, 'utf8')), readWith: undefined }),
  );
  expect(await update('Graz')).toMatchObject({
    job,
    vars: { city: 'Graz' },
    stderr: expect.stringContaining('--file'),
  });
  expect((await update('Linz', '--preview')).job).toEqual({ ...job, preview: undefined });
  await cli(['schedule', 'rm', name]);
});

it('neither wait nor show takes the night before for one that no worker has begun', async () => {
  const { cli, worker, file, play } = await terminal();
  const [name, queue] = [uniqueId('nightly'), uniqueId('queue')];
  const jobs = file('jobs.txt', play([answer()]).prompt);
  await cli(['schedule', 'add', name, jobs, '--cron', '0 2 29 2 *', '--task-queue', queue]);
  const lastNight = async () => (await cli(['schedule', 'ls', '--json'])).json()[0].lastBatch;
  const nights = new Set();
  for (let night = 1; night <= 2; night += 1) {
    await cli(['schedule', 'trigger', name]);
    for (const target of [name, await lastNight()])
      expect(await cli(['wait', target, '--timeout', '1s'])).toMatchObject({
        code: 124,
        stdout: '',
        stderr: expect.stringContaining(`longhaul worker --task-queue ${queue}`),
      });

    expect((await cli(['show', await lastNight()])).stderr).toContain('No worker has begun the latest night');
    for (const before of nights)
      expect(await cli(['show', name])).toMatchObject({
        code: 0,
        stderr: expect.stringMatching(`This is the night ${before}.* To wait for it: longhaul wait ${name}`),
      });

    const waiting = cli(['wait', name, '--json']);
    const following = cli(['show', name, '--follow', '--json']);
    const serving = await worker(['--task-queue', queue]);
    const { id, counts } = (await waiting).json();
    expect((await following).json()).toMatchObject({ id, counts });
    expect((await cli(['show', name])).stderr).toBe('');
    expect([id, counts, nights.add(id).size]).toEqual([await lastNight(), { completed: 1 }, night]);
    await temporal.workflow.getHandle(id).result();
    await serving.kill('SIGTERM');
  }
  const offline = await cli(['show', name, '--follow'], { TEMPORAL_ADDRESS: `127.0.0.1:${await getPort()}` });
  expect(offline).toMatchObject({ code: 0, stderr: expect.stringContaining('a later one may be due') });
  await cli(['schedule', 'rm', name]);
});

it('waits for a night that is read between its first two records', async () => {
  const { cli, worker, file, play, env, store } = await terminal();
  const [name, queue] = [uniqueId('nightly'), uniqueId('queue')];
  const jobs = file('jobs.txt', play([answer()]).prompt);
  await cli(['schedule', 'add', name, jobs, '--cron', '0 2 29 2 *', '--task-queue', queue]);
  await cli(['schedule', 'trigger', name]);
  const { id, folder } = await eventually(async () => {
    const { info, action } = await temporal.schedule.getHandle(name).describe();
    return { id: info.runningActions[0].workflow.workflowId, folder: action.args[0].schedule };
  });
  // What a worker leaves that is killed after its first write.
  const opened = await openStore(store);
  const { fingerprint, title } = await readTemplate(opened, folder);
  for (const each of [id, 'abandoned'])
    await opened
      .batch(each)
      .append(() => ({ type: 'batch', fingerprint, title, date: '2030-01-01', jobs: 1 }));
  const longhaul = await connect({ env });
  onTestFinished(() => longhaul.close());

  const result = (await longhaul.getBatch(id)).result();
  await worker(['--task-queue', queue]);
  expect((await result).counts).toEqual({ completed: 1 });
  await expect((await longhaul.getBatch('abandoned')).result()).rejects.toThrow('never started');
});
