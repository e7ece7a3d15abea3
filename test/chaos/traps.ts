import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { eventually } from '../support/cli.js';

const isFrozen = (pid) =>
  process.platform !== 'linux' || /\) T /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));

/** One trap at a time, for the workers that a terminal starts with `env`. */
export function trapFor(user) {
  const file = join(user.cwd, 'trap');
  let freezes = false;
  return {
    env: { NODE_OPTIONS: `--import ${pathToFileURL('test/chaos/preload.js')}`, CHAOS_TRAP: file },
    set(strike) {
      freezes = strike.signal === 'SIGSTOP';
      renameSync(user.file('draft', strike), file);
    },
    sprungIn: (worker) =>
      eventually(() => {
        // The file goes just before the signal, and a SIGCONT between the two would leave the worker frozen for good.
        if (existsSync(file) || (freezes && !isFrozen(worker.child.pid)))
          throw new Error(`The trap has not sprung:\n${worker.stderr}`);
      }),
  };
}

/** Lets a frozen worker finish what it was doing, and leave. */
export function thaw(worker) {
  worker.child.kill('SIGCONT');
  return worker.kill('SIGTERM');
}
