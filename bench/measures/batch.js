// How many segments a second a batch gets through, when the model takes no time.
import { startBare, startLonghaul } from '../contenders.js';
import { atLeast, duration, figure, spread, table, times } from '../markdown.js';
import { interleave, median, metered } from '../sampling.js';
import { jobsOf, promptFor } from '../simulator/prompts.js';

const SEGMENTS = 5;
/** Longhaul keeps more polls open than a default worker, which a bare one could do too. */
const LONGHAUL_POLLS = 20;

export async function batch(lab) {
  const { jobs, concurrency, repeats } = lab.quick
    ? { jobs: 20, concurrency: 10, repeats: 1 }
    : { jobs: 100, concurrency: 50, repeats: 5 };
  const [longhaul, bare, tuned] = await Promise.all([
    startLonghaul(lab),
    startBare(lab),
    startBare(lab, { polls: LONGHAUL_POLLS }),
  ]);
  const promptsOf = (length) => jobsOf(promptFor('pauses', { steps: SEGMENTS - 1 }), length);
  const ours = (length) => longhaul.batch(promptsOf(length), concurrency);

  // These are also the warm-up.
  const activities = await lab.activitiesOf((await ours(concurrency)).jobs[0].id);
  const floor = (worker, children) => worker.execute('parent', { children, concurrency, activities });
  const asking = (children) =>
    bare.execute('parent', { children, concurrency, prompts: promptsOf(children) });
  await floor(bare, concurrency);
  await floor(tuned, concurrency);
  await asking(concurrency);

  const trials = [
    () => metered(longhaul, () => ours(jobs)),
    () => metered(bare, () => floor(bare, jobs)),
    () => metered(tuned, () => floor(tuned, jobs)),
    () => metered(bare, () => asking(jobs)),
  ];
  const samples = await interleave(trials, { warmUps: 0, repeats });
  const rates = samples.map((runs) => runs.map(({ ms }) => (jobs * SEGMENTS * 1000) / ms));
  const ratios = rates.map((values) => median(values) / median(rates[3]));
  return {
    title: `A batch of ${jobs} jobs of ${SEGMENTS} segments, ${concurrency} at a time`,
    body: table(
      ['Contender', 'Segments a second', 'Against the last', 'Worker CPU a job'],
      [
        longhaul.name,
        `Bare children of ${activities} empty activities`,
        `The same, with ${LONGHAUL_POLLS} open polls`,
        'Bare children that make the requests',
      ].map((name, index) => [
        name,
        spread(rates[index], figure),
        times(ratios[index]),
        duration(median(samples[index].map(({ cpuMs }) => cpuMs / jobs))),
      ]),
    ),
    targets: [
      atLeast('Batch throughput, against bare children that make the requests', ratios[0], 0.9, times),
    ],
  };
}
