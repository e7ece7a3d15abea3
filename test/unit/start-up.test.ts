import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';

/** The packages that are loaded as soon as these files are. */
function packagesOf(...entries) {
  const files = new Set(entries.map((entry) => join('src', entry)));
  const packages = new Set();
  for (const file of files) {
    const imports = readFileSync(file, 'utf8').matchAll(/^(?:import|export) (?!type )[^;]*? from '(.+)';$/gm);
    for (const [, name] of imports) {
      if (name.startsWith('.')) files.add(join(dirname(file), name.replace(/js$/, 'ts')));
      else if (!name.startsWith('node:')) packages.add(name);
    }
  }
  return [...packages].sort();
}

it('loads only small packages for `--help` and `ls`', () => {
  expect(packagesOf('cli/main.ts')).toEqual(['commander', 'parse-duration']);
  expect(packagesOf('cli/commands/ls.ts')).toEqual([
    'env-paths',
    'lru-cache',
    'p-limit',
    'p-map',
    'string-width',
  ]);
});

it('loads neither SDK for `show`, and no parser that a plain run does without', () => {
  expect(packagesOf('cli/commands/show.ts').filter((name) => /^@temporalio|sdk$/.test(name))).toEqual([]);
  const ofRun = packagesOf('cli/commands/run.ts', 'workers/from-setup.ts');
  expect(ofRun).toContain('@temporalio/worker');
  expect(ofRun.filter((name) => /^(ajv|yaml|markdown-it|csv-|eta|undici|@aws|@opentel)/.test(name))).toEqual(
    [],
  );
});
