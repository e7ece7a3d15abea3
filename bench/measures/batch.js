// How many segments a second a batch gets through, when the model takes no time.
import { startBare, startDurableBare, startLonghaul } from '../contenders.js';
import { atLeast, duration, figure, spread, table, times } from '../markdown.js';
import { interleave, median, metered } from '../sampling.js';
import { jobsOf, promptFor } from '../simulator/prompts.js';

const SEGMENTS = 5;

export async function batch(lab) {
  const { jobs, concurrency, repeats } = lab.quick
    ? { jobs: 20, concurrency: 10, repeats: 1 }
    : { jobs: 100, concurrency: 50, repeats: 5 };
  const [longhaul, bare, durable] = await Promise.all([
    startLonghaul(lab),
    startBare(lab),
    startDurableBare(lab),
  ]);
  const promptsOf = (length) => jobsOf(promptFor('pauses', { steps: SEGMENTS - 1 }), length);
  const ours = (length) => longhaul.batch(promptsOf(length), concurrency);

  const asking = (worker, length) =>
    worker.execute('parent', {
      child: worker === durable ? 'durablePauses' : 'pauses',
      concurrency,
      prompts: promptsOf(length),
    });

  // The warm-up.
  await ours(concurrency);
  for (const worker of [bare, durable]) await asking(worker, concurrency);

  const trials = [
    () => metered(longhaul, () => ours(jobs)),
    ...[bare, durable].map((worker) => () => metered(worker, () => asking(worker, jobs))),
  ];
  const samples = await interleave(trials, { warmUps: 0, repeats });
  const rates = samples.map((runs) => runs.map(({ ms }) => (jobs * SEGMENTS * 1000) / ms));
  const ratios = rates.map((values) => median(values) / median(rates[1]));
  return {
    title: `A batch of ${jobs} jobs of ${SEGMENTS} segments, ${concurrency} at a time`,
    body: table(
      ['Contender', 'Segments a second', 'Against bare children', 'Worker CPU a job'],
      [longhaul.name, 'Bare children that make the requests', durable.name].map((name, index) => [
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
