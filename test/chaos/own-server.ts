import { mkdir } from 'node:fs/promises';
import getPort from 'get-port';
import { expect, inject } from 'vitest';
import { findServer, stopServer } from '../../src/local/server.js';
import { LOOPBACK, serverFolder, writeState } from '../../src/local/state.js';
import { eventually } from '../support/cli.js';

/** Prepares a home for an embedded server that a test may kill. `env` leads commands to it. */
export async function ownServer(home, onTestFinished) {
  const folder = serverFolder(home);
  // On the usual ports, another test's server could move in while this one is dead.
  const ports = { grpc: await getPort({ host: LOOPBACK }), ui: await getPort({ host: LOOPBACK }) };
  await mkdir(folder, { recursive: true });
  await writeState(folder, { ports, ready: false, process: { host: '', pid: process.pid, startedAt: '' } });
  onTestFinished(() => stopServer(home));
  const running = () =>
    eventually(async () => (await findServer(home)) ?? expect.fail('The server is not running.'));
  return {
    folder,
    env: { TEMPORAL_ADDRESS: '', TEMPORAL_CLI_PATH: inject('temporalCli') },
    running,
    async kill() {
      const { pid } = await running();
      process.kill(pid, 'SIGKILL');
      await eventually(async () => {
        if ((await findServer(home))?.pid === pid) throw new Error('The server has not died yet.');
      });
    },
  };
}
