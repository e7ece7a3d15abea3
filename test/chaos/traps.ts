import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { eventually } from '../support/cli.js';

/** One trap at a time, for the workers that a terminal starts with `env`. */
export function trapFor(user) {
  const file = join(user.cwd, 'trap');
  return {
    env: { NODE_OPTIONS: `--import ${pathToFileURL('test/chaos/preload.js')}`, CHAOS_TRAP: file },
    set: (strike) => renameSync(user.file('draft', strike), file),
    sprungIn: (worker) =>
      eventually(() => {
        if (existsSync(file)) throw new Error(`The trap has not sprung:\n${worker.stderr}`);
      }),
  };
}

/** Lets a frozen worker finish what it was doing, and leave. */
export function thaw(worker) {
  worker.child.kill('SIGCONT');
  return worker.kill('SIGTERM');
}
