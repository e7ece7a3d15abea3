import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { backgroundWorker, connect } from '../src/index.js';
import { Context } from '../src/lifecycle/context.js';
import { identifyProcess } from '../src/local/process.js';
import { blocks } from '../src/testing/index.js';
import { ownServer } from './chaos/own-server.js';
import { trapFor } from './chaos/traps.js';
import { eventually, terminal } from './support/cli.js';
import { answer, API_KEY, createWorld, gate, pause, textUnder, uniqueId } from './support/world.js';

const isAlive = (pid) => identifyProcess(pid).startedAt !== '';

/** The background workers that a home has had, oldest first. Any that is left is killed when the test ends. */
function workersOf(home) {
  const folder = join(home, 'logs');
  const all = () =>
    (existsSync(folder) ? readdirSync(folder) : [])
      .map((name) => ({ log: join(folder, name), text: readFileSync(join(folder, name), 'utf8') }))
      .map((worker) => ({ ...worker, pid: Number(/as process (\d+)/.exec(worker.text)?.[1]) }))
      .sort((a, b) => a.text.localeCompare(b.text));
  onTestFinished(() => {
    for (const { pid } of all()) if (pid && isAlive(pid)) process.kill(pid, 'SIGKILL');
  });
  return all;
}

describe('--detach with no task queue', () => {
  it('leaves a run to a worker that ends with it, and wait collects it', async () => {
    const { cli, play, home, cwd } = await terminal();
    const workers = workersOf(home);
    const held = gate();
    const page = { url: 'https://example.com/a', title: 'A' };
    const content = [blocks.search('q', [page]), blocks.text('It is 4.', [{ ...page, quote: 'Four.' }])];
    const { prompt, requests } = play([{ content, midStream: held.midStream }]);
    const detached = await cli(['run', prompt, '--detach', '--quiet', '--out', 'out']);
    expect(detached).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\S+\n$/), stderr: '' });
    const id = detached.stdout.trim();

    await held.reached;
    const early = await cli(['wait', id, '--timeout', '1s', '--json']);
    expect([early.code, early.json().error.reason]).toEqual([124, 'timeout']);
    held.open();
    expect(await cli(['wait', id, '--text', '--quiet'])).toMatchObject({
      code: 0,
      stdout: 'It is 4.\n',
      stderr: '',
    });
    expect(existsSync(join(cwd, 'out/report.html'))).toBe(true);
    expect((await cli(['wait', id])).stdout).toContain(page.url);

    await eventually(() => expect(isAlive(workers()[0].pid)).toBe(false));
    expect(workers()[0].text).toMatch(/status=completed[^]*Worker stopped\n$/);
    expect([existsSync(join(cwd, 'out/report.html')), requests().length]).toEqual([true, 1]);
    await cli(['run', prompt, '--detach', '--out', 'again']);
    expect([existsSync(join(cwd, 'again/report.html')), workers().length]).toEqual([true, 1]);
    expect(textUnder(home)).not.toContain(API_KEY);
  });

  it.each([[[]], [['--detach']]])(
    'gets its folder from resume %j if the worker dies just after the result',
    async (flags) => {
      const user = await terminal();
      const { cli, cwd } = user;
      const { prompt, requests } = user.play([answer()]);
      const trap = trapFor(user);
      trap.set({ point: 'complete', needles: ['"type":"result"'], signal: 'SIGKILL' });
      const id = (await cli(['run', prompt, '--detach', '--out', 'out'], trap.env)).stdout.trim();
      expect((await cli(['wait', id, '--json'])).json().error?.reason).toBe('interrupted');

      await cli(['resume', id, ...flags]);
      expect(await cli(['wait', id])).toMatchObject({ code: 0 });
      expect([existsSync(join(cwd, 'out/report.html')), requests().length]).toEqual([true, 1]);
    },
  );

  describe('while its worker stands between the result and the folder', () => {
    async function standing(user, env = {}) {
      const workers = workersOf(user.home);
      const trap = trapFor(user);
      trap.set({ point: 'complete', needles: ['"type":"result"'], signal: 'SIGSTOP' });
      const args = ['run', user.play([answer()]).prompt, '--detach', '--out', 'out'];
      const id = (await user.cli(args, { ...env, ...trap.env })).stdout.trim();
      await eventually(() => expect(workers()[0].pid).toBeGreaterThan(0));
      const [{ pid, text }] = workers();
      await trap.sprungIn({ child: { pid }, stderr: text });
      return { id, pid };
    }

    it('wait sees a death that comes while it asks Temporal', async () => {
      const user = await terminal();
      const { id, pid } = await standing(user);
      const longhaul = await connect({ env: user.env });
      onTestFinished(() => longhaul.close());
      const handle = await longhaul.getRun(id);
      const asking = vi.spyOn(Context.prototype, 'clientIfUp').mockImplementationOnce(async function () {
        process.kill(pid, 'SIGKILL');
        await eventually(() => expect(isAlive(pid)).toBe(false));
        return this.clientIfUp();
      });
      onTestFinished(() => asking.mockRestore());
      expect(await handle.wait()).toBe('interrupted');
    });

    it('wait outlasts the death of Temporal', async () => {
      const user = await terminal();
      const server = await ownServer(user.home, onTestFinished);
      const { id, pid } = await standing(user, server.env);
      await server.kill();
      expect((await user.cli(['wait', id, '--timeout', '1s'], server.env)).code).toBe(124);

      process.kill(pid, 'SIGCONT');
      expect((await user.cli(['wait', id], server.env)).code).toBe(0);
      expect(existsSync(join(user.cwd, 'out/report.html'))).toBe(true);
      await eventually(() => expect(isAlive(pid)).toBe(false));
    });
  });

  it('is resumed by the command that wait offers when its worker has died, and exits as the batch would', async () => {
    const { cli, play, home, file } = await terminal();
    const workers = workersOf(home);
    const held = gate();
    const slow = play([pause(), answer('Lost', { midStream: held.midStream }), answer()]);
    const refused = play([{ content: [], stop: 'refusal' }]);
    const jobs = file('jobs.json', [{ prompt: slow.prompt }, { prompt: refused.prompt }]);
    const { id } = (await cli(['batch', jobs, '--detach', '--json'])).json();
    await held.reached;
    process.kill(workers()[0].pid, 'SIGKILL');

    const dead = await cli(['wait', id, '--json']);
    const { reason, message } = dead.json().error;
    expect([dead.code, reason]).toEqual([3, 'interrupted']);
    expect(message).toContain(workers()[0].log);
    const offered = /To continue: longhaul (.+)$/.exec(message)[1].split(' ');
    expect((await cli([...offered, '--detach'])).code).toBe(0);
    const ended = await cli(['wait', id, '--json', '--quiet']);
    expect([ended.code, ended.json().counts]).toEqual([3, { completed: 1, refused: 1 }]);
    expect(ended.stderr).toMatch(/^Needs attention:\n/);
    expect(slow.requests()).toHaveLength(3);
    await eventually(() => expect(workers().map(({ pid }) => isAlive(pid))).toEqual([false, false]));
  });

  it('waits for Message Batches with --economy, and `resume --all` names what it has started', async () => {
    const { cli, play, home, file, api } = await terminal();
    const workers = workersOf(home);
    const held = gate();
    const plays = [play([answer('Slow', { midStream: held.midStream })]), play([answer()])];
    const jobs = file(
      'jobs.json',
      plays.map(({ prompt }) => ({ prompt })),
    );
    const { id } = (await cli(['batch', jobs, '--economy', '--detach', '--json'])).json();
    await held.reached;
    process.kill(workers()[0].pid, 'SIGKILL');
    await eventually(() => expect(isAlive(workers()[0].pid)).toBe(false));

    expect((await cli(['resume', '--all', '--detach', '--json'])).json()).toEqual([{ id }]);
    held.open();
    const ended = await cli(['wait', id, '--json']);
    expect([ended.code, ended.json().counts]).toEqual([0, { completed: 2 }]);
    expect(api.requests.map(({ via, outcome }) => [via, outcome])).toEqual(
      Array(2).fill(['batch', 'served']),
    );
    await eventually(() => expect(workers().map(({ pid }) => isAlive(pid))).toEqual([false, false]));
  });

  it('refuses a missing key or a bad job first, as JSON, and leaves nothing behind', async () => {
    const { cli, home, store, file, api } = await terminal();
    const workers = workersOf(home);
    for (const [args, env, words] of [
      [['Hi'], { ANTHROPIC_API_KEY: '' }, 'ANTHROPIC_API_KEY'],
      [['--file', file('job.json', { promt: 'Hi' })], {}, 'promt'],
      [['Hi', '--max-cost', 'lots'], {}, '--max-cost'],
    ]) {
      const { code, json, stderr } = await cli(['run', ...args, '--detach', '--json', '--quiet'], env);
      expect([code, json()]).toEqual([
        2,
        { error: { reason: 'usage', message: expect.stringContaining(words) } },
      ]);
      expect(stderr).toContain(words);
    }
    expect([workers(), existsSync(join(store, 'runs')), api.requests]).toEqual([[], false, []]);
  });
});

it("serves all of a client's work with one background worker, and brings another if that one dies", async () => {
  const { env, play, home, api } = await createWorld();
  onTestFinished(() => api.close());
  const workers = workersOf(home);
  const longhaul = await connect({ env, worker: backgroundWorker() });
  for (const text of ['One', 'Two'])
    expect((await longhaul.run({ prompt: play([answer(text)]).prompt })).answer).toBe(text);
  expect(workers()).toHaveLength(1);
  process.kill(workers()[0].pid, 'SIGKILL');
  await eventually(() => expect(() => process.kill(workers()[0].pid, 0)).toThrow());

  const held = gate();
  const { id } = await longhaul.start({
    prompt: play([answer('Three', { midStream: held.midStream })]).prompt,
  });
  await longhaul.close();
  await held.reached;
  const later = await connect({ env });
  onTestFinished(() => later.close());
  const handle = await later.getRun(id);
  expect([await handle.wait({ timeout: '0s' }), (await handle.details()).status]).toEqual([
    'timeout',
    'running',
  ]);
  held.open();
  expect([await handle.wait(), (await handle.result()).answer]).toEqual(['ended', 'Three']);
  await eventually(() => expect(isAlive(workers()[1].pid)).toBe(false));
});

it('says that work on a queue without a worker is waiting, and waits for it', async () => {
  const { cli, env } = await terminal();
  const longhaul = await connect({ env });
  onTestFinished(() => longhaul.close());
  const taskQueue = uniqueId('nobody');
  const run = await longhaul.start({ prompt: 'Hi' }, { taskQueue });
  const batch = await longhaul.batch([{ prompt: 'Hello' }], { taskQueue });
  expect((await longhaul.list()).map(({ status }) => status)).toEqual(['waiting', 'waiting']);
  const waited = await cli(['wait', batch.id, '--timeout', '1s', '--quiet']);
  expect([waited.code, waited.stdout]).toEqual([124, '']);
  expect(waited.stderr).toContain(`longhaul worker --task-queue ${taskQueue}`);
  await Promise.all([run.cancel(), batch.cancel()]);
  expect((await cli(['wait', run.id])).code).toBe(3);
});

it('ends a batch without --out with a command that writes its sheet', async () => {
  const { cli, play, file, cwd } = await terminal();
  const { stderr } = await cli(['batch', file('jobs.json', [{ prompt: play([answer()]).prompt }])]);
  expect(stderr).toMatch(/: longhaul report \S+\n$/);
  const offered = /: longhaul (report \S+)\n$/.exec(stderr)[1].split(' ');
  expect((await cli(offered)).code).toBe(0);
  expect(readdirSync(join(cwd, `report-${offered[1]}`))).toContain('results.xlsx');
});

it('refuses, before it spends, results that would take the place of an input', async () => {
  const { cli, file, api } = await terminal();
  const attach = ['--attach', file('acme.md', 'Mine'), '--out', '.'];
  const firms = file('firms.csv', 'company\nacme');
  for (const command of [
    ['batch', firms, '--template', 'About {{company}}', '--key', 'company', ...attach],
    ['batch', file('results.csv', 'prompt\nWhy?'), '--out', '.'],
    ['run', 'Why?', '--id', 'acme', ...attach],
  ])
    expect(await cli(command)).toMatchObject({ code: 2, stderr: expect.stringContaining('is an input') });
  expect(api.requests).toEqual([]);
});

it('with --quiet says that a budget was dropped, and not which cells the model is asked about', async () => {
  const { cli, file } = await terminal({}, { script: () => ({ error: 400, message: 'No.' }) });
  const command = ['batch', file('firms.csv', 'company\nAcme'), '--column', 'ceo', '--quiet'];
  await cli([...command, '--budget', '7']);
  const { stderr } = await cli(command);
  expect(stderr).toMatch(/^warning: .* Its budget of \$7\.00 no longer applies/);
  expect(stderr).not.toMatch(/asked about|Resuming/);
});
