// What durability adds to the work of sending a long conversation again and again.
import { startLonghaul, startSdkLoop } from '../contenders.js';
import { atMost, duration, size, spread, table, times } from '../markdown.js';
import { interleave, median, wholeRun } from '../sampling.js';

const KILOBYTES = 200;
const WARM_UP_STEPS = 15;

export async function cpu(lab) {
  const { steps, repeats } = lab.quick ? { steps: 20, repeats: 1 } : { steps: 100, repeats: 3 };
  const contenders = await Promise.all([startLonghaul(lab), startSdkLoop(lab)]);
  const run = (contender, steps) => wholeRun(lab, contender, 'tools', { steps, kilobytes: KILOBYTES });
  for (const contender of contenders) await run(contender, WARM_UP_STEPS);
  const trials = contenders.map((contender) => () => run(contender, steps));
  const samples = await interleave(trials, { warmUps: 0, repeats });

  const cpuMs = samples.map((runs) => runs.map((sample) => sample.cpuMs));
  const ratios = cpuMs.map((values) => median(values) / median(cpuMs[1]));
  const title = `Worker CPU for ${steps} x ${KILOBYTES} KB`;
  return {
    title,
    body: table(
      ['Contender', 'Worker CPU', 'Against the plain loop', 'Time', 'Peak RSS'],
      contenders.map(({ name }, index) => [
        name,
        spread(cpuMs[index], duration),
        times(ratios[index]),
        duration(median(samples[index].map(({ ms }) => ms))),
        size(samples[index].at(-1).peakRss),
      ]),
    ),
    targets: [atMost(`${title}, against the plain loop`, ratios[0], 1.25, times)],
  };
}
