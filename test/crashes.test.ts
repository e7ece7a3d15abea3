import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { afterAll, test as base, describe, inject, vi } from 'vitest';
import { connect } from '../src/index.js';
import { stopServer } from '../src/local/server.js';
import { folderStorage } from '../src/store/folder.js';
import { Store } from '../src/store/store.js';
import { blocks } from '../src/testing/index.js';
import { ownServer } from './chaos/own-server.js';
import { thaw, trapFor } from './chaos/traps.js';
import { eventually, terminal } from './support/cli.js';
import { answer, call, filesUnder, gate, pause, tempFolder, uniqueId } from './support/world.js';

// Every command takes a core to start, so more tests at once would only make each of them slow.
vi.setConfig({ maxConcurrency: 3 });

const HOUR = 3_600_000;
const temporal = new Client({ connection: Connection.lazy({ address: inject('temporal').address }) });
afterAll(() => temporal.connection.close());

const test = base.extend({
  user: async ({ onTestFinished }, use) => use(await terminal({}, {}, onTestFinished)),
});

const turnsOf = (job) => job.requests().map(({ turn }) => turn);
const idOf = (running) => eventually(() => /^Run (\S+)$/m.exec(running.stderr)[1]);
const workflowStatus = async (id) => (await temporal.workflow.getHandle(id).describe()).status.name;

function recordsOf(user, type) {
  return filesUnder(join(user.store, 'runs'))
    .filter((path) => path.endsWith('.json'))
    .sort()
    .map((path) => ({ path, record: JSON.parse(readFileSync(path, 'utf8')) }))
    .filter(({ record }) => record.type === type);
}

/** A `run` command whose first segment is stored, and whose second is held open in mid-stream. */
async function midStream(user, { flags = [], env = {}, rest = [answer()] } = {}) {
  const held = gate();
  const job = user.play([pause(), pause({ midStream: held.midStream }), ...rest]);
  const command = ['run', job.prompt, '--json', ...flags];
  const first = user.start(command, env);
  await held.reached;
  return { held, job, command, first, id: await idOf(first) };
}

/** A module whose tools append their name and key to a file. One that `hangs` never ends its first call. */
function toolsModule(user, name, tools) {
  const effects = user.file(`${name}.log`, '');
  const path = user.file(
    `${name}.mjs`,
    `import { appendFileSync, readFileSync } from 'node:fs';
    const effects = ${JSON.stringify(effects)};
    export default ${JSON.stringify(tools)}.map(({ name, hangs, idempotent }) => ({
      name,
      description: name,
      input_schema: { type: 'object' },
      durability: { idempotent },
      parse: (input) => input,
      run(_, { idempotencyKey }) {
        const isFirst = !readFileSync(effects, 'utf8').includes(name + ' ');
        appendFileSync(effects, name + ' ' + idempotencyKey + '\\n');
        return hangs && isFirst ? new Promise(() => {}) : name + ' is done';
      },
    }));`,
  );
  const keysOf = (tool) =>
    [...readFileSync(effects, 'utf8').matchAll(new RegExp(`^${tool} (.+)$`, 'gm'))].map(([, key]) => key);
  return { path, keysOf };
}

const toolResultsIn = ({ body }) => body.messages.at(-1).content;

describe('a foreground command', () => {
  test.concurrent(
    'killed in mid-stream is listed as interrupted, and the same command carries it on',
    async ({ user, expect }) => {
      const { job, command, first, id } = await midStream(user);
      const listed = async () => (await user.cli(['ls', '--json'])).json();
      expect(await listed()).toMatchObject([{ id, status: 'running' }]);
      await first.kill();
      expect(await listed()).toMatchObject([{ id, status: 'interrupted' }]);

      const second = await user.cli(command);
      expect(second.code).toBe(0);
      expect(second.stderr).toContain(`Resuming ${id} (interrupted) after 1 stored response.`);
      expect(second.json()).toMatchObject({ id, answer: 'The answer.', segments: 2, usage: job.bill() });
      expect(second.json().lost.attempts).toBe(1);
      expect(second.json().lost.estimatedCostUsd).toBeGreaterThan(0);
      expect(turnsOf(job)).toEqual([0, 1, 1]);
    },
  );

  test.concurrent(
    'shares its run with two more terminals, one of which takes over when it is killed',
    async ({ user, expect }) => {
      const { job, command, first, id } = await midStream(user);
      const others = [user.start(command), user.start(command)];
      await Promise.all(others.map((other) => other.says(`Following ${id}`)));
      expect(turnsOf(job)).toEqual([0, 1]);
      await first.kill();

      const ends = await Promise.all(others.map(({ done }) => done));
      expect(ends.map(({ code }) => code)).toEqual([0, 0]);
      expect(ends[0].json()).toMatchObject({ id, answer: 'The answer.', lost: { attempts: 1 } });
      expect(ends[1].json()).toEqual(ends[0].json());
      expect(ends[0].stderr + ends[1].stderr).toContain('Resuming it here');
      expect(turnsOf(job)).toEqual([0, 1, 1]);
    },
  );

  test.concurrent(
    'stores the call in flight at a first signal, leaves at once at a second, and cancels nothing',
    async ({ user, expect }) => {
      const later = gate();
      const { held, job, command, first, id } = await midStream(user, {
        rest: [pause({ midStream: later.midStream }), answer()],
      });
      const advice = `Nothing was cancelled. To continue, run the same command again, or: longhaul resume ${id}`;
      first.child.kill('SIGTERM');
      await first.says('Stopping');
      held.open();
      expect(await first.done).toMatchObject({
        code: 130,
        stdout: '',
        stderr: expect.stringContaining(advice),
      });
      expect(turnsOf(job)).toEqual([0, 1]);

      const second = user.start(command);
      await later.reached;
      await second.says('after 2 stored responses');
      second.child.kill('SIGINT');
      await second.says('Stopping');
      // A signal that follows too closely is taken for an echo of the first.
      await eventually(() => {
        second.child.kill('SIGINT');
        expect(second.stderr).toContain(advice);
      });
      expect(await second.done).toMatchObject({ code: 130, stdout: '' });

      const third = await user.cli(['resume', id, '--json']);
      expect(third.json()).toMatchObject({ status: 'completed', segments: 3, lost: { attempts: 1 } });
      expect(turnsOf(job)).toEqual([0, 1, 2, 2]);
    },
  );

  test.concurrent(
    'killed inside tools repeats only the idempotent one, with the same key',
    async ({ user, expect }) => {
      const names = ['look', 'pay', 'put'];
      const tools = toolsModule(user, 'tools', [
        { name: 'look' },
        { name: 'pay', hangs: true },
        { name: 'put', hangs: true, idempotent: true },
      ]);
      const job = user.play([{ content: names.map((name) => blocks.toolUse(name, {})) }, answer()]);
      const command = ['run', job.prompt, '--tools', tools.path];
      const first = user.start(command);
      await first.says('tool: look');
      await eventually(() => expect(names.flatMap(tools.keysOf)).toHaveLength(3));
      await first.kill();

      expect((await user.cli(command)).code).toBe(0);
      const [look, pay, put] = names.map(tools.keysOf);
      expect([look.length, pay.length, put]).toEqual([1, 1, [put[0], put[0]]]);
      expect(turnsOf(job)).toEqual([0, 1]);
      expect(toolResultsIn(job.requests()[1])).toMatchObject([
        { content: 'look is done' },
        { content: expect.stringContaining('outcome is unknown'), is_error: true },
        { content: 'put is done' },
      ]);
    },
  );

  test.concurrent(
    'keeps its wall clock after a kill, unless that ran out while nothing was running',
    async ({ user, expect }) => {
      const later = gate();
      const { command, first, id } = await midStream(user, {
        rest: [pause({ midStream: later.midStream }), answer()],
      });
      const backdate = (byMs) => {
        const at = new Date(Date.now() - byMs);
        for (const { path, record } of [recordsOf(user, 'execution').at(-1), recordsOf(user, 'attempt')[0]])
          writeFileSync(path, JSON.stringify({ ...record, at, clockStartedAt: undefined }));
      };
      const minutesOnTimer = async () => {
        const { events } = await temporal.workflow.getHandle(id).fetchHistory();
        const [timer] = events.flatMap((event) => event.timerStartedEventAttributes ?? []);
        return Number(timer.startToFireTimeout.seconds) / 60;
      };

      await first.kill();
      backdate(HOUR / 2);
      const second = user.start(command);
      await later.reached;
      expect(await minutesOnTimer()).toBeCloseTo(30, -1);

      await second.kill();
      backdate(2 * HOUR);
      expect((await user.cli(command)).json().status).toBe('completed');
      expect(await minutesOnTimer()).toBeCloseTo(60, -1);
    },
  );

  test.concurrent('killed in a batch pays nothing more for the finished jobs', async ({ user, expect }) => {
    const held = gate();
    const jobs = [[answer()], [pause(), pause({ midStream: held.midStream }), answer()], [answer()]].map(
      user.play,
    );
    const file = user.file(
      'jobs.json',
      jobs.map(({ prompt }) => prompt),
    );
    const command = ['batch', file, '--concurrency', '1', '--json'];
    const first = user.start(command);
    await held.reached;
    await first.kill();
    expect(jobs.map(turnsOf)).toEqual([[0], [0, 1], []]);

    const second = await user.cli(command);
    expect(second.code).toBe(0);
    expect(second.json()).toMatchObject({ counts: { completed: 3 }, warnings: [] });
    expect(jobs.map(turnsOf)).toEqual([[0], [0, 1, 1], [0]]);
  });

  test.concurrent(
    'is carried on by resume --all with the tools and the output folder that it had',
    async ({ user, expect }) => {
      const gates = [gate(), gate(), gate()];
      const [red, blue] = ['red', 'blue'].map((name, index) => ({
        ...user.play([pause({ midStream: gates[index].midStream }), call(name), answer(`All ${name}.`)]),
        ...toolsModule(user, name, [{ name }]),
      }));
      const batched = user.play([pause({ midStream: gates[2].midStream }), answer('All batched.')]);
      const commands = [
        ...[red, blue].map(({ prompt, path }) => user.start(['run', prompt, '--tools', path])),
        user.start([
          'batch',
          user.file('jobs.json', [{ id: 'one', prompt: batched.prompt }]),
          '--out',
          'night',
        ]),
      ];
      await Promise.all(gates.map(({ reached }) => reached));
      await Promise.all(commands.map((command) => command.kill()));

      const resumed = await user.cli(['resume', '--all', '--json']);
      expect(resumed.code).toBe(0);
      const endings = resumed.json().map((result) => result.answer ?? result.counts);
      expect(new Set(endings)).toEqual(new Set(['All red.', 'All blue.', { completed: 1 }]));
      expect([red, blue].map((job) => toolResultsIn(job.requests().at(-1))[0].content)).toEqual([
        'red is done',
        'blue is done',
      ]);
      expect(readFileSync(join(user.cwd, 'night', 'one.md'), 'utf8')).toContain('All batched.');
      expect(existsSync(join(user.cwd, 'night', 'report.html'))).toBe(true);
    },
  );

  test.concurrent(
    'outlives its embedded server, and a later command outlives the database',
    async ({ user, expect, onTestFinished }) => {
      const server = await ownServer(user.home, onTestFinished);
      const later = gate();
      const { held, job, command, first } = await midStream(user, {
        env: server.env,
        rest: [pause({ midStream: later.midStream }), answer()],
      });
      await server.kill();
      held.open();
      await later.reached;
      expect(first.stderr).toContain('The embedded Temporal server has died. Starting it again.');
      expect(turnsOf(job)).toEqual([0, 1, 2]);

      await first.kill();
      await stopServer(user.home);
      for (const path of filesUnder(server.folder)) if (path.includes('temporal.db')) rmSync(path);
      const second = await user.cli(command, server.env);
      expect(second.json()).toMatchObject({ status: 'completed', segments: 3, lost: { attempts: 1 } });
      expect(turnsOf(job)).toEqual([0, 1, 2, 2]);
    },
  );
});

describe('a worker that freezes after its claim, and wakes when the work is done', () => {
  async function frozenAt(claim, user, { job, runFlags = [], workerFlags }) {
    const [id, trap] = [uniqueId('run'), trapFor(user)];
    const queue = ['--task-queue', uniqueId('queue')];
    const startWorker = (env) => user.worker([...queue, ...workerFlags], env);
    trap.set({ point: 'complete', needles: [`"type":"${claim}"`], signal: 'SIGSTOP' });
    const frozen = await startWorker(trap.env);
    const run = user.start(['run', job.prompt, '--id', id, ...queue, ...runFlags]);
    await trap.sprungIn(frozen);
    return { id, frozen, run, startWorker };
  }

  test.concurrent('creates no second Message Batch', async ({ user, expect }) => {
    const job = user.play([answer()]);
    const { id, frozen, run, startWorker } = await frozenAt('attempt', user, {
      job,
      runFlags: ['--economy'],
      workerFlags: ['--heartbeat-timeout', '2s', '--concurrency', '1'],
    });
    await startWorker();
    expect((await run.done).code).toBe(0);
    await thaw(frozen);

    const { attempts } = (await user.cli(['show', id, '--json'])).json();
    expect(attempts).toMatchObject([{ outcome: 'rejected' }, { outcome: 'stored' }]);
    expect(turnsOf(job)).toEqual([0]);
  });

  test.concurrent('does not run the tool', async ({ user, expect }) => {
    const tools = toolsModule(user, 'tools', [{ name: 'put' }]);
    const job = user.play([call('put'), answer()]);
    const { id, frozen, run } = await frozenAt('tool_start', user, {
      job,
      workerFlags: ['--tools', tools.path],
    });
    // The test is the rival. With a real one, Temporal's cancellation would race the worker, and often hide a fault.
    const log = await new Store(folderStorage(user.store)).run(id).sync();
    await log.append(() => ({ type: 'tool_result', segment: 1, index: 0, content: 'Done.', isError: false }));
    frozen.child.kill('SIGCONT');

    expect((await run.done).code).toBe(0);
    expect(tools.keysOf('put')).toEqual([]);
    expect(toolResultsIn(job.requests()[1])).toMatchObject([{ content: 'Done.' }]);
  });
});

describe('an economy run that is killed while it waits', () => {
  async function killedWhileWaiting(user) {
    const held = gate();
    const job = user.play([answer('Half price.', { midStream: held.midStream })]);
    const command = ['run', job.prompt, '--economy', '--json'];
    const first = user.start(command);
    await first.says('waiting for the Message Batch');
    await first.kill();
    const posts = () => user.api.calls.filter(({ method }) => method === 'POST').map(({ path }) => path);
    return { held, job, command, posts, id: await idOf(first) };
  }

  test.concurrent('collects the Message Batch that it had ordered', async ({ user, expect }) => {
    const { held, command, posts } = await killedWhileWaiting(user);
    held.open();
    expect((await user.cli(command)).json()).toMatchObject({ answer: 'Half price.', lost: { attempts: 0 } });
    expect(posts()).toEqual(['/v1/messages/batches']);
  });

  test.concurrent('has its Message Batch cancelled by cancel', async ({ user, expect }) => {
    const { job, id, posts } = await killedWhileWaiting(user);
    const cancelled = await user.cli(['cancel', id, '--json']);
    expect(cancelled.json()).toMatchObject({ status: 'cancelled', costUsd: 0, lost: { attempts: 0 } });
    expect(posts()).toEqual(['/v1/messages/batches', expect.stringMatching(/\/cancel$/)]);
    expect(job.requests()).toMatchObject([{ outcome: 'abandoned' }]);
  });
});

describe('cancel', () => {
  test.concurrent.for(['a foreground worker', 'a standing worker', 'no worker'])(
    'stops a run that has %s, and keeps its segments',
    async (worker, { user, expect }) => {
      const flags = worker === 'a standing worker' ? ['--task-queue', uniqueId('queue')] : [];
      if (worker === 'a standing worker') await user.worker(flags);
      const { job, first, id } = await midStream(user, { flags });
      if (worker === 'no worker') await first.kill();

      const cancelled = await user.cli(['cancel', id, '--json']);
      expect(cancelled.code).toBe(0);
      expect(cancelled.json()).toMatchObject({ status: 'cancelled', segments: 1, lost: { attempts: 1 } });
      expect((await first.done).code).toBe(worker === 'no worker' ? null : 3);
      await eventually(() =>
        expect(job.requests().map(({ outcome }) => outcome)).toEqual(['served', 'abandoned']),
      );
      await eventually(async () => expect(await workflowStatus(id)).not.toBe('RUNNING'));
    },
  );

  test.concurrent(
    'counts a request as lost if it had left, although no reply had begun',
    async ({ user, expect }) => {
      const held = gate();
      const { prompt } = user.play(() => held.midStream());
      const first = user.start(['run', prompt]);
      await held.reached;
      const cancelled = await user.cli(['cancel', await idOf(first), '--json']);
      expect(cancelled.json()).toMatchObject({ status: 'cancelled', lost: { attempts: 1 } });
    },
  );
});

test.concurrent(
  'a worker on the wrong store says so, and nothing is spent',
  async ({ user, expect, onTestFinished }) => {
    const taskQueue = uniqueId('queue');
    const elsewhere = tempFolder();
    await user.worker(['--task-queue', taskQueue], { LONGHAUL_STORE: elsewhere });
    const { prompt } = user.play([answer()]);
    const complaint = `A worker's store (${elsewhere}) does not have`;

    const run = await user.cli(['run', prompt, '--task-queue', taskQueue, '--json']);
    expect(run.code).toBe(1);
    expect(run.json()).toMatchObject({ reason: 'wrong_store', error: expect.stringContaining(complaint) });

    const longhaul = await connect({ env: user.env });
    onTestFinished(() => longhaul.close());
    const batch = await (await longhaul.batch([{ prompt }], { taskQueue })).result();
    expect(batch).toMatchObject({
      counts: { not_started: 1 },
      warnings: [expect.stringContaining(complaint)],
    });
    expect(user.api.calls).toEqual([]);
  },
);
