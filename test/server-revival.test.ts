// A night must not stand still because the embedded server came back badly.
import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, inject, test as base, vi } from 'vitest';
import { findServer } from '../src/local/server.js';
import { ownServer } from './chaos/own-server.js';
import { terminal } from './support/cli.js';
import { answer, gate, pause } from './support/world.js';

vi.setConfig({ maxConcurrency: 2 });

const test = base.extend({
  async night({ onTestFinished }, use) {
    const user = await terminal({}, {}, onTestFinished);
    const server = await ownServer(user.home, onTestFinished);
    const gates = [gate(), gate()];
    const jobs = gates.map(({ midStream }) => user.play([pause({ midStream }), pause(), answer()]));
    const rows = jobs.map(({ prompt }, index) => ({ id: `job-${index}`, prompt }));
    await use({
      user,
      server,
      /** A `temporal` binary that runs these lines first. */
      cliThat(lines) {
        const path = user.file('temporal', `#!/bin/sh\n${lines}\nexec "${inject('temporalCli')}" "$@"\n`);
        chmodSync(path, 0o755);
        return { TEMPORAL_CLI_PATH: path };
      },
      /** Resolves when every job's first response is on its way. */
      async start(flags = [], env = {}) {
        const args = ['batch', user.file('jobs.json', rows), '--json', ...flags];
        const command = user.start(args, { ...server.env, ...env });
        await Promise.all(gates.map(({ reached }) => reached));
        return command;
      },
      /** Kills the server, and keeps the worker from reviving it until `meanwhile` is done. */
      async killServerBehind(worker, meanwhile) {
        worker.child.kill('SIGSTOP');
        await server.kill();
        await meanwhile();
        worker.child.kill('SIGCONT');
      },
      async finish(command) {
        for (const { open } of gates) open();
        const { json, stderr } = await command.done;
        // Temporal's native code has much to say of a server that is away.
        expect(stderr).not.toMatch(/temporalio_/);
        const { counts } = json();
        return { counts, turns: jobs.map((job) => [...new Set(job.requests().map(({ turn }) => turn))]) };
      },
    });
  },
});

const TURNS = [0, 1, 2];
const WHOLE = { counts: { completed: 2 }, turns: [TURNS, TURNS] };

test.concurrent.for(['its own worker', 'a long-running worker'])(
  'a batch with %s follows a server whose port was taken while it was dead',
  async (kind, { night, expect, onTestFinished }) => {
    const { user, server } = night;
    const other = kind === 'its own worker' ? undefined : await user.worker([], server.env);
    const command = await night.start(other ? ['--task-queue', 'longhaul'] : []);
    const worker = other ?? command;
    const { address } = await server.running();
    const squatter = createServer((socket) => socket.destroy());
    onTestFinished(() => void squatter.close());

    await night.killServerBehind(worker, () =>
      once(squatter.listen(Number(address.split(':')[1]), '127.0.0.1'), 'listening'),
    );
    expect(await night.finish(command)).toEqual(WHOLE);
    expect(worker.stderr).toContain(`is now at ${(await server.running()).address}`);
  },
);

test.concurrent('a start that fails is tried again', async ({ night, expect }) => {
  const { user, server } = night;
  const env = night.cliThat(`[ -f "${user.cwd}/full" ] && echo "Error: the disk is full" && exit 1`);
  const command = await night.start([], env);
  const cause = user.file('full', '');
  await server.kill();
  await command.says('the disk is full');
  rmSync(cause);
  expect(await night.finish(command)).toEqual(WHOLE);
});

test.concurrent('a start whose command was killed is finished by a worker', async ({ night, expect }) => {
  const { user, server } = night;
  const command = await night.start();
  const env = night.cliThat('until grep -q starting server.json; do sleep 0.05; done; kill -9 $PPID');
  await night.killServerBehind(command, () => user.cli(['up'], { ...server.env, ...env }));
  expect(await findServer(user.home)).toBeUndefined();

  await server.running();
  expect(await night.finish(command)).toEqual(WHOLE);
});
