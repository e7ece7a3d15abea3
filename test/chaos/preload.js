// Preloaded into a worker, which it kills or freezes at a point that cannot be seen from outside the process.
// The file that CHAOS_TRAP names says where. It is deleted when the trap springs.
import fs, { existsSync, readFileSync, unlinkSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const file = process.env.CHAOS_TRAP;

function pass(point, subject) {
  if (!existsSync(file)) return;
  const trap = JSON.parse(readFileSync(file, 'utf8'));
  if (trap.point !== point || !trap.needles.every((needle) => subject.includes(needle))) return;
  unlinkSync(file);
  process.kill(process.pid, trap.signal);
}

const { fetch } = globalThis;
globalThis.fetch = (url, init) => {
  pass('send', String(init?.body));
  return fetch(url, init);
};

// The folder store commits a record by linking its draft to its name.
const { linkSync } = fs;
fs.linkSync = (draft, path) => {
  const record = path + readFileSync(draft, 'utf8');
  pass('commit', record);
  linkSync(draft, path);
  pass('complete', record);
};
syncBuiltinESMExports();
