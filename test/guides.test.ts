// Each guide's commands are read from its page and typed into a shell, in order.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { readXlsx, writeXlsx } from 'hucre/xlsx';
import { expect, it } from 'vitest';
import { demoScript } from '../src/testing/demo.js';
import { agent } from './support/agent.js';
import { BIN, terminal } from './support/cli.js';
import { tempFolder } from './support/world.js';

const SLOW = { timeout: 900_000 };

function commandsIn(page) {
  const blocks = [...readFileSync(page, 'utf8').matchAll(/^```sh\n([^]*?)\n```/gm)];
  return blocks.flatMap(([, block]) => block.replace(/\\\n\s*/g, '').split('\n'));
}

/** Runs a page's commands. Each must exit 0, or as its comment says. Workers get the demo's content from a simulator. */
async function follow(page, { expect, onTestFinished, afterEach = async () => {}, skip = () => false }) {
  const user = await terminal(
    {},
    { script: (request) => ({ ...demoScript(request), delayMs: 0 }) },
    onTestFinished,
  );
  const { cwd, api } = user;
  const bin = tempFolder();
  writeFileSync(join(bin, 'longhaul'), `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`, {
    mode: 0o755,
  });
  // The guides are run from a checkout.
  for (const name of ['examples', 'dist', 'node_modules', 'package.json'])
    symlinkSync(resolve(name), join(cwd, name));
  const outputs = new Map();

  for (const command of commandsIn(page).filter((command) => !skip(command))) {
    if (command.startsWith('longhaul worker ')) {
      await user.worker(command.split(' ').slice(2));
      continue;
    }
    // The guides say that only workers, and `doctor` beside them, need a key.
    const { ANTHROPIC_API_KEY, ...keyless } = user.env;
    const env = command.startsWith('longhaul doctor') ? user.env : keyless;
    const shell = spawn('sh', ['-c', command], {
      cwd,
      env: { ...env, PATH: bin + delimiter + env.PATH },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const [stdout, stderr, [code]] = await Promise.all([
      text(shell.stdout),
      text(shell.stderr),
      once(shell, 'close'),
    ]);
    expect(code, `${command}\n${stdout}\n${stderr}`).toBe(Number(/# exits (\d+)/.exec(command)?.[1] ?? 0));
    outputs.set(command, stdout + stderr);
    await afterEach(command, { cwd });
  }
  return {
    api,
    env: user.env,
    read: (path) => readFileSync(join(cwd, path), 'utf8'),
    outputOf: (words) => [...outputs].find(([command]) => command.includes(words))[1],
  };
}

const resultsIn = (jsonl) =>
  jsonl
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

it.concurrent('fills a table', SLOW, async ({ expect, onTestFinished }) => {
  const { read, outputOf } = await follow('docs/guide-table.md', {
    expect,
    onTestFinished,
    async afterEach(command, { cwd }) {
      if (!command.includes('repair')) return;
      const path = join(cwd, 'night/results.xlsx');
      const [{ rows }] = (await readXlsx(readFileSync(path))).sheets;
      rows[1][rows[0].indexOf('city')] = 'Uppsala';
      writeFileSync(path, await writeXlsx({ sheets: [{ name: 'Results', rows }] }));
    },
  });
  expect(outputOf('--dry-run')).toContain('Profile Norvane Cells (Sweden)');
  expect(outputOf('--id companies')).toContain('contradicted');
  const rows = parse(read('night/results.csv'), { bom: true, columns: true });
  const cell = (id, column) => rows.find((row) => row.id === id)[column];
  expect([cell('halberg', 'staff'), cell('salinera', 'capacity')]).toEqual(['210', '80']);
  expect([cell('norvane', 'city'), cell('norvane', 'ceo')]).toEqual(['Uppsala', 'Linnea Åkervall']);
});

it.concurrent('finds a list and audits it', SLOW, async ({ expect, onTestFinished }) => {
  const { read, outputOf } = await follow('docs/guide-list.md', {
    expect,
    onTestFinished,
    async afterEach(command, { cwd }) {
      if (!command.includes('--sample')) return;
      const rows = parse(readFileSync(join(cwd, 'sample.csv')), { bom: true, columns: true });
      const judged = rows.map((row) => ({ ...row, right: 'yes' }));
      writeFileSync(join(cwd, 'sample.csv'), stringify(judged, { header: true }));
    },
  });
  expect(read('makers/list.html')).toContain('Norvane');
  expect(read('makers/results.csv')).toContain('1200');
  expect(outputOf('makers sample.csv')).toMatch(/capacity: (\d) of \1 right; at least \d+%/);
  expect(read('newcomers/list.csv')).not.toContain('Norvane');
});

it.concurrent('publishes only a whole answer', SLOW, async ({ expect, onTestFinished }) => {
  const { read } = await follow('docs/guide-publish.md', { expect, onTestFinished });
  expect(read('article.md').split(' ').length).toBeGreaterThan(40);
  expect(read('article.md')).not.toContain('## Sources');
  expect(read('too-short.md')).toBe('');
});

it('serves an agent', SLOW, async ({ expect, onTestFinished }) => {
  const page = 'docs/guide-agent.md';
  const isForHost = (command) => command.startsWith('claude ');
  const { env, outputOf } = await follow(page, { expect, onTestFinished, skip: isForHost });
  const { args } = JSON.parse(/```json\n(.*)/.exec(readFileSync(page, 'utf8'))[1]).mcpServers.longhaul;
  expect(commandsIn(page).find(isForHost)).toContain(`-- longhaul ${args.join(' ')}`);
  expect(outputOf('spend cap')).toContain('$200');

  const host = await agent(env, args.slice(1));
  const { id } = await host.call('research', { prompt: 'Who makes sodium-ion cells?' });
  expect(await host.ended(id)).toMatchObject({ status: 'completed' });
  expect((await host.call('result', { id })).answer).toContain('made-up');
});

it.concurrent('keeps a table fresh', SLOW, async ({ expect, onTestFinished }) => {
  const { read, outputOf } = await follow('docs/guide-nightly.md', { expect, onTestFinished });
  expect(read('night/report.html')).toContain('contradicted');
  const kindsIn = (folder) => resultsIn(read(`${folder}/results.jsonl`)).map(({ change }) => change.kind);
  expect(kindsIn('next-night')).toEqual([...Array(5).fill('unchanged'), 'changed']);
  expect(read('next-night/changes.md')).not.toBe('');
  expect(kindsIn('nights/latest')).toEqual(Array(6).fill('new'));
  expect(outputOf('show watch')).toContain('Halberg');
  expect(outputOf('history watch')).toContain('capacity');
});

it.concurrent('writes one deep report', SLOW, async ({ expect, onTestFinished }) => {
  const { api, read, outputOf } = await follow('docs/guide-deep-report.md', { expect, onTestFinished });
  expect(outputOf('--review-plan')).toContain('longhaul approve sodium');
  expect(read('sodium.md')).toContain('## Sources');
  const [result] = resultsIn(read('sodium/results.jsonl'));
  expect(result.branches.length).toBeGreaterThan(1);
  expect(result.claims.map(({ verdict }) => verdict)).toContain('supported');
  expect(outputOf('show sodium')).toContain('Only Europe');
  expect(outputOf('ask sodium')).toContain('completed');
  expect(api.calls).toEqual([]);
});

it.concurrent('runs it for a team', SLOW, async ({ expect, onTestFinished }) => {
  const { read, outputOf } = await follow('docs/guide-team.md', { expect, onTestFinished });
  expect(outputOf('--follow')).toContain('Evidence');
  expect(resultsIn(read('suppliers/results.jsonl'))).toHaveLength(6);
  expect(outputOf('ls --tag')).toContain('battery-rules');
  expect(outputOf('ls --tag')).not.toContain('companies');
  expect(outputOf('spend --within')).toMatch(/legal\s.*\$\d/);
  expect(outputOf('spend --within')).toMatch(/procurement\s.*\$\d/);
});

it("has the README's first night among those commands", () => {
  const nights = commandsIn('README.md').filter((command) => command.startsWith('npx --no longhaul batch'));
  expect(nights).toHaveLength(1);
  expect(commandsIn('docs/guide-nightly.md')).toContain(nights[0].replace('npx --no ', ''));
});
