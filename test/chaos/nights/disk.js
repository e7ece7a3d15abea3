// Fails or kills a process in its file calls, when the test has set a trap. It tells of each fault as it strikes.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname } from 'node:path';
import { tell, traps } from './line.js';

const OUTAGE_MS = 500;
const { LONGHAUL_STORE: store, CHAOS_OUT: out } = process.env;
const { linkSync, statSync } = fs;
const { open, rename } = fs.promises;

let awayUntil = 0;

function strike(kind, path) {
  tell({ struck: kind, path });
  if (kind.startsWith('kill')) process.kill(process.pid, 'SIGKILL');
  if (kind === 'store outage') awayUntil = Date.now() + OUTAGE_MS;
  throw Object.assign(new Error(kind), { code: kind.includes('refused') ? 'ENOSPC' : 'EIO' });
}

function pass(path, ...kinds) {
  if (!String(path).startsWith(store)) return;
  if (Date.now() < awayUntil) throw Object.assign(new Error('store outage'), { code: 'EIO' });
  const kind = traps.spring(...kinds);
  if (kind) strike(kind, path);
}

// The folder store commits a record by linking its draft to its name, and begins each read with a `stat`.
fs.linkSync = (draft, path) => {
  pass(path, 'kill before a commit', 'write refused', 'store outage');
  linkSync(draft, path);
  pass(path, 'kill after a commit', 'write unconfirmed');
};
fs.statSync = (path, options) => {
  pass(path, 'read failed');
  return statSync(path, options);
};

/** Once for each folder, since a worker's delivery has only so many tries. */
function springInOutput(path, ...kinds) {
  const marker = `${dirname(path)}.struck`;
  const kind = String(path).startsWith(out) && !fs.existsSync(marker) && traps.spring(...kinds);
  if (kind) fs.writeFileSync(marker, '');
  return kind;
}

fs.promises.open = async (path, ...rest) => {
  const file = await open(path, ...rest);
  const append = file.appendFile.bind(file);
  file.appendFile = async (data) => {
    const kind = springInOutput(path, 'kill while writing output', 'output refused');
    if (!kind) return append(data);
    await append(data.slice(0, data.length / 2));
    strike(kind, path);
  };
  return file;
};
fs.promises.rename = async (from, to) => {
  await rename(from, to);
  if (springInOutput(from, 'kill while writing output')) strike('kill while writing output', to);
};
syncBuiltinESMExports();
