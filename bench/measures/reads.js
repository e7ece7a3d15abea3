// How often the files of a checked table are read, while it is bought and afterwards.
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI } from '../lab.js';
import { atMost, count, table } from '../markdown.js';

const COUNTER = new URL('../workers/count-reads.js', import.meta.url).href;
const PAGES = 2;
const decimal = (value) => value.toFixed(1);

export async function reads(lab) {
  const jobs = lab.quick ? 4 : 20;
  const [store, file] = [join(lab.home, 'reads'), join(lab.home, 'plants.json')];
  const prompts = Array.from({ length: jobs }, (_, row) => `Plant ${row} of ${jobs}, from ${PAGES} pages`);
  writeFileSync(file, JSON.stringify(prompts.map((prompt) => ({ prompt }))));

  /** The reads of the command and of every process that it starts. */
  async function readsOf(...args) {
    const folder = mkdtempSync(join(lab.home, 'counts-'));
    const env = { NODE_OPTIONS: `--import ${COUNTER}`, BENCH_READS: folder };
    await lab.node([CLI, ...args], { store, env });
    return readdirSync(folder)
      .flatMap((name) => Object.values(JSON.parse(readFileSync(join(folder, name), 'utf8'))))
      .reduce((sum, times) => sum + times, 0);
  }

  const options = ['--column', 'state: Is it open?', '--check', '--out', join(lab.home, 'plants')];
  const bought = await readsOf('batch', file, '--id', 'plants', ...options);
  // The indexes are empty files, which are listed and never read.
  const files = readdirSync(store, { recursive: true }).filter((name) => name.endsWith('.json')).length;
  const shown = await readsOf('show', 'plants');
  const reported = await readsOf('report', 'plants', '--out', join(lab.home, 'plants'));
  return {
    title: `Reads of a table of ${jobs} jobs with a column and a check, stored in ${count(files)} files`,
    body: table(
      ['Command', 'Reads', 'For each stored file', 'For each job'],
      [
        ['`batch --out`, with its worker', bought],
        ['`show`', shown],
        ['`report`', reported],
      ].map(([command, all]) => [command, count(all), (all / files).toFixed(2), decimal(all / jobs)]),
    ),
    targets: [
      atMost('Reads of each stored file, in a batch with columns and a check', bought / files, 2, decimal),
      atMost('Files that `show BATCH` reads for each job', shown / jobs, 3, decimal),
    ],
  };
}
