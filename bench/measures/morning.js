// What is done with a large batch afterwards: editing its file, and reading it.
import { join } from 'node:path';
import { startLonghaul } from '../contenders.js';
import { CLI, METER } from '../lab.js';
import { atMost, count, duration, size, table, times } from '../markdown.js';
import { interleave, median, metered } from '../sampling.js';
import { jobsOf, promptFor } from '../simulator/prompts.js';

const CONCURRENCY = 50;

export async function morning(lab) {
  const { edited, shown, reported } = lab.quick
    ? { edited: 20, shown: 60, reported: 20 }
    : { edited: 1000, shown: 3000, reported: 200 };
  const longhaul = await startLonghaul(lab);
  const prompt = promptFor('pauses', { steps: 0 });
  const runFile = (jobs) =>
    metered(longhaul, () =>
      longhaul.batch(jobsOf(prompt, jobs), CONCURRENCY, { file: join(lab.home, 'jobs.csv') }),
    );
  const first = await runFile(edited);
  const second = await runFile(edited + 1);
  const bought = (await lab.traffic(prompt)).requests - edited;
  const { id } = (await runFile(shown)).value;
  const meterOf = async (...args) =>
    JSON.parse((await lab.node(['--import', METER, CLI, ...args], longhaul)).stderr.split('\n').at(-1));
  const cpuOf = (args) => async () => (await meterOf(...args)).cpuMs;
  const [showMs, lsMs] = (
    await interleave([cpuOf(['show', id]), cpuOf(['ls'])], { warmUps: 1, repeats: 3 })
  ).map(median);

  const peakOf = async (jobs) => {
    const batch = await longhaul.batch(jobsOf(promptFor('long answer'), jobs), CONCURRENCY);
    return (await meterOf('report', batch.id, '--out', join(lab.home, batch.id))).peakRss;
  };
  const [few, many] = [await peakOf(reported), await peakOf(10 * reported)];
  return {
    title: 'The morning after',
    body: table(
      ['What', 'Measured'],
      [
        [`A batch of ${count(edited)}`, duration(first.ms)],
        ['The same with one new row', `${duration(second.ms)}, ${count(bought)} bought`],
        [`CPU of \`show\`, for a batch of ${count(shown)}`, duration(showMs)],
        ['CPU of `ls`, on that store', duration(lsMs)],
        [
          `Peak RSS of \`report\`, for ${count(reported)} and ${count(10 * reported)} answers of 20 KB`,
          `${size(few)} and ${size(many)}`,
        ],
      ],
    ),
    targets: [
      atMost(`An edited batch of ${count(edited)}: jobs bought`, bought, 1, count),
      atMost("The same: time, against the first run's", second.ms / first.ms, 0.1, times),
      atMost('Ten times the jobs: peak RSS of `report`', many / few, 1.25, times),
    ],
  };
}
