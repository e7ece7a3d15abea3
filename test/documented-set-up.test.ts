import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject, it } from 'vitest';
import { BIN } from './support/cli.js';
import { tempFolder } from './support/world.js';

it("the documented set-up for users' tests shares no answers and leaves no server", async () => {
  const [project, temporary] = [tempFolder(), tempFolder()];
  const [source] = /\/\/ research\.test\.mjs[^]*?(?=```)/.exec(readFileSync('docs/testing.md', 'utf8'));
  writeFileSync(join(project, 'research.test.mjs'), source);
  mkdirSync(join(project, 'node_modules/.bin'), { recursive: true });
  symlinkSync(resolve('.'), join(project, 'node_modules/longhaul'));
  symlinkSync(BIN, join(project, 'node_modules/.bin/longhaul'));
  // Notes the process id of each server.
  const cli = join(project, 'temporal');
  const script = `#!/bin/sh\n[ "$1" = server ] && echo $$ >> '${project}/pids'\nexec '${inject('temporalCli')}' "$@"\n`;
  writeFileSync(cli, script, { mode: 0o755 });

  const env = { PATH: process.env.PATH, HOME: project, TMPDIR: temporary, TEMPORAL_CLI_PATH: cli };
  const args = ['--test', '--test-reporter=tap', 'research.test.mjs'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: project, env });
  expect([stdout, readdirSync(temporary)]).toEqual([expect.stringContaining('# pass 2'), []]);
  for (const pid of readFileSync(join(project, 'pids'), 'utf8').trim().split('\n'))
    await expect.poll(() => isRunning(Number(pid))).toBe(false);
});

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
