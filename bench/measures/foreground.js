// A whole foreground command, from a cold start, with the server up.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { CLI, pathOf } from '../lab.js';
import { atMost, duration, spread, table, times } from '../markdown.js';
import { interleave, median } from '../sampling.js';
import { promptFor } from '../simulator/prompts.js';

export async function foreground(lab) {
  const { steps, repeats } = lab.quick ? { steps: 10, repeats: 1 } : { steps: 80, repeats: 21 };
  const bundle = join(lab.home, 'bare-bundle.js');
  const workflowsPath = pathOf('workers/bare-workflows.js');
  await writeFile(
    bundle,
    (await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') })).code,
  );

  const trialOf = (argsFor) => async () => {
    const prompt = promptFor('pauses', { steps });
    const { ms } = await lab.node(argsFor(prompt), { store: join(lab.home, 'foreground') });
    if ((await lab.traffic(prompt)).turns !== steps + 1) throw new Error('The run was not whole.');
    return ms;
  };
  const bare = [pathOf('workers/bare-once.js'), lab.address, bundle];
  const rows = {
    '`longhaul run`': trialOf((prompt) => [CLI, 'run', prompt, '--max-continuations', String(steps)]),
    'A bare worker with a prebuilt bundle, and the same requests': trialOf((prompt) => [...bare, prompt]),
    'The same, made durable': trialOf((prompt) => [...bare, prompt, join(lab.home, 'bare')]),
  };
  const samples = await interleave(Object.values(rows), { warmUps: 1, repeats });
  const ratios = samples.map((each) => median(each) / median(samples[1]));
  const title = `A foreground run of ${steps} pauses`;
  return {
    title,
    body: table(
      ['Contender', 'Time', 'Against the bare worker'],
      Object.keys(rows).map((name, index) => [name, spread(samples[index], duration), times(ratios[index])]),
    ),
    targets: [atMost(`${title}, against a bare worker`, ratios[0], 1.2, times)],
  };
}
