// Preloaded into a process, to count how often it reads each file. It leaves the counts in a folder when it exits.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';

const { LONGHAUL_STORE: store, BENCH_READS: folder } = process.env;
const counts = {};

for (const [owner, name] of [
  [fs, 'readFileSync'],
  [fs.promises, 'readFile'],
]) {
  const read = owner[name];
  owner[name] = (path, ...rest) => {
    if (String(path).startsWith(store)) counts[path] = (counts[path] ?? 0) + 1;
    return read(path, ...rest);
  };
}
syncBuiltinESMExports();

process.on('exit', () => {
  if (Object.keys(counts).length > 0)
    fs.writeFileSync(join(folder, `${process.pid}.json`), JSON.stringify(counts));
});
