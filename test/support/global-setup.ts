import { mkdtemp, rm } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { findTemporalCli } from '../../src/local/binary.js';
import { ensureServer, stopServer } from '../../src/local/server.js';

/** One real Temporal server for the whole suite. Tests that kill a server start their own. */
export default async function setup(project) {
  const scratch = await mkdtemp(join(tmpdir(), 'longhaul-test-'));
  const home = join(scratch, 'server');
  const cliPath = await findTemporalCli({
    home,
    cliPath: process.env.TEMPORAL_CLI_PATH,
    installDir: resolve('.tools'),
    onNotice: console.log,
  });
  project.provide('scratch', scratch);
  project.provide('realHome', homedir());
  project.provide('temporalCli', cliPath);
  project.provide('temporal', await ensureServer({ home, cliPath }));
  return async () => {
    await stopServer(home);
    await rm(scratch, { recursive: true, force: true });
  };
}
