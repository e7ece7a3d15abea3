// What old work in a store costs the commands that look at new work.
import { linkSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startLonghaul } from '../contenders.js';
import { CLI } from '../lab.js';
import { atMost, count, duration, table, times } from '../markdown.js';
import { interleave, median, metered } from '../sampling.js';
import { jobsOf, promptFor } from '../simulator/prompts.js';

const RECENT_RUNS = 60;
const OLD_RUNS_A_DAY = 500;
const DAY_MS = 86_400_000;
/** A file takes about 65,000 hard links. */
const COPIES_OF_ONE_RUN = 50_000;

export async function archive(lab) {
  const sizes = lab.quick ? [1000, 10_000] : [10_000, 100_000];
  const stores = [];
  for (const runs of sizes) stores.push(await storeOf(lab, runs));
  const file = join(lab.home, 'tonight.csv');
  const prompt = () => promptFor('pauses', { steps: 0 });
  const commands = {
    '`ls`': (longhaul) => lab.node([CLI, 'ls'], longhaul),
    '`spend --within 7d`': (longhaul) => lab.node([CLI, 'spend', '--within', '7d'], longhaul),
    'A batch of one job': (longhaul) =>
      metered(longhaul, () => longhaul.batch(jobsOf(prompt(), 1), 1, { file })),
  };
  const rows = [];
  const targets = [];
  for (const [name, command] of Object.entries(commands)) {
    const trials = stores.map((longhaul) => async () => (await command(longhaul)).ms);
    const [small, large] = (await interleave(trials, { warmUps: 1, repeats: 7 })).map(median);
    rows.push([name, duration(small), duration(large), times(large / small)]);
    targets.push(atMost(`Ten times the old runs: ${name}`, large / small, 1.5, times));
  }
  return {
    title: 'A store of old work',
    body: table(['Runs', ...sizes.map(count), 'Growth'], rows),
    targets,
  };
}

/** Real recent runs, and copies of them that the index places a month ago and earlier. */
async function storeOf(lab, runs) {
  const longhaul = await startLonghaul(lab);
  const run = () => longhaul.run(promptFor('pauses', { steps: 0 }));
  const recent = await Promise.all(Array.from({ length: RECENT_RUNS }, run));
  for (let index = 0; index < runs - RECENT_RUNS; index += 1) {
    const source = join(longhaul.store, 'runs', recent[Math.floor(index / COPIES_OF_ONE_RUN)].id);
    const copy = join(longhaul.store, 'runs', `old-${index}`);
    mkdirSync(copy);
    for (const name of readdirSync(source)) linkSync(join(source, name), join(copy, name));
    const day = new Date(Date.now() - (30 + Math.floor(index / OLD_RUNS_A_DAY)) * DAY_MS);
    const folder = join(longhaul.store, 'days', day.toISOString().slice(0, 10), 'runs');
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `old-${index}`), '');
  }
  return longhaul;
}
