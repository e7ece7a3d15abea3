/** The CLI has no option for its worker's waits, so the nights run a copy of the build in which they are short. */
import { appendFileSync, cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { filesUnder, tempFolder } from '../../support/world.js';
import { timings } from './timings.js';

let command;

export const commandWithShortWaits = () => (command ??= copyBuild());

function copyBuild() {
  const root = tempFolder();
  for (const name of ['dist', 'package.json']) cpSync(name, join(root, name), { recursive: true });
  symlinkSync(resolve('node_modules'), join(root, 'node_modules'));
  const part = filesUnder(join(root, 'dist/command-parts')).find((path) =>
    readFileSync(path, 'utf8').includes('const DEFAULT_TIMINGS ='),
  );
  if (!part) throw new Error('No part of the command has DEFAULT_TIMINGS.');
  appendFileSync(part, `\nObject.assign(DEFAULT_TIMINGS, ${JSON.stringify(timings)});\n`);
  return join(root, 'dist/cli/main.js');
}
