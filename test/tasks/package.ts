// `npm run test:package`: Longhaul as another project gets it. It installs from the registry, so it is slow.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, inject, it } from 'vitest';
import { terminal } from '../support/cli.js';
import { exampleChecks, exec } from '../support/examples.js';
import { tempFolder } from '../support/world.js';

// npm needs the developer's own registry settings and cache.
const npm = (args, cwd) =>
  exec('npm', [...args, '--no-audit', '--no-fund'], {
    cwd,
    env: { ...process.env, HOME: inject('realHome') },
  });

const SOURCES = {
  async tarball() {
    const folder = tempFolder();
    const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'));
    await npm(['pack', '--pack-destination', folder], '.');
    return join(folder, `${name}-${version}.tgz`);
  },
  'git URL': () => `git+${pathToFileURL(resolve('.'))}`,
};

const TYPE_CHECKS = `
import { connect } from 'longhaul';
import { startSimulator } from 'longhaul/testing';
const result = await (await connect()).run({ prompt: String(await startSimulator({ script: [] })) });
// @ts-expect-error Only a completed result has an answer.
result.answer;
if (result.status === 'completed') result.answer satisfies string;
`;

describe.each(Object.keys(SOURCES))('installed from a %s', (source) => {
  const project = tempFolder();
  const bin = join(project, 'node_modules/.bin/longhaul');

  beforeAll(async () => {
    writeFileSync(join(project, 'package.json'), '{ "type": "module", "private": true }');
    await npm(['install', await SOURCES[source](), '@types/node@20'], project);
    cpSync(join(project, 'node_modules/longhaul/examples'), join(project, 'examples'), { recursive: true });
  }, 900_000);

  for (const [name, check] of Object.entries(exampleChecks(project, bin))) it(name, check);

  it('runs a checked batch, and writes its output folder', async () => {
    const { env } = await terminal();
    const command =
      'batch examples/companies.csv --file examples/companies.yaml --key company --check --out night --demo';
    const { stderr } = await exec(bin, command.split(' '), { cwd: project, env });
    expect(stderr).toContain('completed=6');
    expect(stderr).toContain('28 of 29 claims supported');
    expect(readdirSync(join(project, 'night'))).toEqual(
      expect.arrayContaining(['report.html', 'results.xlsx', 'Norvane Cells.md']),
    );
  });

  it('has types that resolve, and that guard the answer', async () => {
    writeFileSync(join(project, 'types.ts'), TYPE_CHECKS);
    const compilerOptions = {
      strict: true,
      module: 'nodenext',
      target: 'es2023',
      types: ['node'],
      noEmit: true,
      skipLibCheck: true,
    };
    writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
    expect(
      (await exec(resolve('node_modules/.bin/tsc'), [], { cwd: project }).catch((error) => error)).stdout,
    ).toBe('');
  });

  it('loads the native worker only from longhaul/worker', async () => {
    const loadsNative = async (entry) => {
      const program = `await import('${entry}'); console.log(process.report.getReport().sharedObjects.some((path) => path.includes('core-bridge')))`;
      return (
        await exec(process.execPath, ['--input-type=module', '--eval', program], { cwd: project })
      ).stdout.trim();
    };
    expect([await loadsNative('longhaul'), await loadsNative('longhaul/worker')]).toEqual(['false', 'true']);
  });
});
