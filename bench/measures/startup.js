// How long the command line keeps its user waiting, with the server up.
import { startLonghaul } from '../contenders.js';
import { CLI } from '../lab.js';
import { atMost, duration, spread, table } from '../markdown.js';
import { interleave, median } from '../sampling.js';
import { jobsOf, promptFor } from '../simulator/prompts.js';

export async function startup(lab) {
  const { stored, repeats } = lab.quick ? { stored: 20, repeats: 2 } : { stored: 200, repeats: 7 };
  const longhaul = await startLonghaul(lab);
  await longhaul.batch(jobsOf(promptFor('pauses', { steps: 0 }), stored));
  await longhaul.stop();

  const toExit = (args) => async () => (await lab.node(args, longhaul)).ms;
  const toFirstRequest = async () => {
    const prompt = promptFor('pauses', { steps: 0 });
    const began = Date.now();
    await lab.node([CLI, 'run', prompt], longhaul);
    return (await lab.traffic(prompt)).firstAt - began;
  };
  const rows = [
    { name: '`run` to its first request', trial: toFirstRequest, limitMs: 1500 },
    { name: `\`ls\` after a batch of ${stored}`, trial: toExit([CLI, 'ls']), limitMs: 300 },
    { name: '`--help`', trial: toExit([CLI, '--help']), limitMs: 300 },
    { name: 'Node with an empty program', trial: toExit(['--eval', '0']) },
  ];
  const samples = await interleave(
    rows.map(({ trial }) => trial),
    { warmUps: 1, repeats },
  );
  return {
    title: 'The command line',
    body: table(
      ['Command', 'Time'],
      rows.map(({ name }, index) => [name, spread(samples[index], duration)]),
    ),
    targets: rows.flatMap(({ name, limitMs }, index) =>
      limitMs ? [atMost(name, median(samples[index]), limitMs, duration)] : [],
    ),
  };
}
