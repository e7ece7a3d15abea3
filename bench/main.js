// Runs the measures. Standard output is Markdown; progress goes to standard error.
import { resolve } from 'node:path';
import { Argument, program } from 'commander';
import { Lab } from './lab.js';
import { conditions, targetsTable } from './markdown.js';
import { archive } from './measures/archive.js';
import { batch } from './measures/batch.js';
import { behaviour } from './measures/behaviour.js';
import { cpu } from './measures/cpu.js';
import { crowd } from './measures/crowd.js';
import { economy } from './measures/economy.js';
import { edits } from './measures/edits.js';
import { find } from './measures/find.js';
import { foreground } from './measures/foreground.js';
import { jobs } from './measures/jobs.js';
import { morning } from './measures/morning.js';
import { numbers } from './measures/numbers.js';
import { pacing } from './measures/pacing.js';
import { reads } from './measures/reads.js';
import { segments } from './measures/segments.js';
import { series } from './measures/series.js';
import { history, store } from './measures/size.js';
import { startup } from './measures/startup.js';
import { step } from './measures/step.js';
import { tableMemory } from './measures/table-memory.js';

/** Those that fill the server's database come last. */
const MEASURES = {
  numbers,
  step,
  foreground,
  cpu,
  startup,
  batch,
  history,
  store,
  behaviour,
  pacing,
  segments,
  morning,
  series,
  edits,
  reads,
  'table-memory': tableMemory,
  archive,
  find,
  crowd,
  economy,
  jobs,
};

program
  .name('npm run bench --')
  .addArgument(new Argument('[measures...]', 'default: all').choices(Object.keys(MEASURES)))
  .option('--quick', 'small sizes, to try the benchmark itself')
  .option('--profile <folder>', "write each worker's CPU profiles, which slows it down")
  .option('--claims <file>', 'labelled claims, for the measure "numbers"')
  .option('--pages <n>', 'the pages that each job cites, for the measure "economy"', Number, 20)
  .parse();

const { quick = false, profile, claims, pages } = program.opts();
const lab = new Lab({ quick, profileFolder: profile && resolve(profile), claimsFile: claims, pages });
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => leave(130));
process.on('uncaughtException', fail);
await runMeasures(program.args.length > 0 ? program.args : Object.keys(MEASURES)).catch(fail);
await leave();

async function runMeasures(names) {
  await lab.open();
  console.log(await conditions(lab));
  const targets = [];
  for (const name of names) {
    const began = Date.now();
    lab.measure = name;
    try {
      const section = await MEASURES[name](lab);
      console.log(`\n### ${section.title}\n\n${section.body}`);
      targets.push(...section.targets);
    } catch (error) {
      if (lab.isClosing) return;
      // One broken measure should not cost the figures of the others.
      console.error(error);
      process.exitCode = 1;
      targets.push({ measure: name, target: 'runs to its end', measured: 'failed', isMet: false });
    }
    await lab.stopContenders();
    console.error(`${name} took ${Math.round((Date.now() - began) / 1000)} s`);
  }
  if (targets.length > 0) console.log(`\n### Targets\n\n${targetsTable(targets)}`);
}

function fail(error) {
  if (!lab.isClosing) console.error(error);
  return leave(1);
}

async function leave(exitCode) {
  if (!lab.isClosing) process.exitCode = exitCode ?? process.exitCode;
  await lab.close();
  // Runs that were given up on still hold connections.
  process.exit();
}
