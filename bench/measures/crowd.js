// Many runs on one worker, each with a transcript behind it and a stream open.
import { setTimeout as delay } from 'node:timers/promises';
import { startBare, startDurableBare, startLonghaul, startSdkLoop } from '../contenders.js';
import { atMost, count, duration, size, spread, table, times } from '../markdown.js';
import { interleave, median, metered, watch } from '../sampling.js';
import { jobsOf, promptFor } from '../simulator/prompts.js';

const KILOBYTES = 200;
const REQUESTS_A_RUN = 2;
const PATIENCE_MS = 900_000;

export async function crowd(lab) {
  const { repeats, ...sizes } = lab.quick
    ? { runs: 50, holdMs: 1000, repeats: 1 }
    : { runs: 1000, holdMs: 10_000, repeats: 3 };
  const { runs } = sizes;
  const trials = [startLonghaul, startBare, startDurableBare, startSdkLoop].map(
    (start) => async () => gather(lab, await start(lab, { concurrency: runs }), sizes),
  );
  const samples = await interleave(trials, { warmUps: 0, repeats });
  const [ours, bare, , plain] = samples;
  const all = (rounds, field) => rounds.map((round) => round[field]);
  const against = (other, field) => median(all(ours, field)) / median(all(other, field));
  const title = `${count(runs)} runs streaming at once, ${KILOBYTES} KB of transcript each`;
  return {
    title,
    body: table(
      ['Contender', 'Most lost', 'Peak RSS', 'Time', 'Worker CPU'],
      samples.map((rounds) => [
        rounds[0].name,
        count(Math.max(...all(rounds, 'lost'))),
        spread(all(rounds, 'peakRss'), size),
        spread(all(rounds, 'ms'), duration),
        spread(all(rounds, 'cpuMs'), duration),
      ]),
    ),
    targets: [
      atMost(`${title}: CPU, against bare Temporal`, against(bare, 'cpuMs'), 1.5, times),
      atMost('The same: peak RSS, against the plain loop', against(plain, 'peakRss'), 1.25, times),
      atMost('The same: runs or attempts lost', Math.max(...all(ours, 'lost')), 0, count),
    ],
  };
}

async function gather(lab, contender, { runs, holdMs }) {
  const prompt = promptFor('crowd', { kilobytes: KILOBYTES });
  let completed = 0;
  let open;
  const reading = await metered(contender, async () => {
    const all = Promise.allSettled(
      jobsOf(prompt, runs).map(async (job) => {
        const { claimsSuccess } = await contender.run(job);
        if (claimsSuccess) completed += 1;
      }),
    );
    const until = (isDone) => {
      const deadline = Date.now() + PATIENCE_MS;
      return watch(all, async () => Date.now() > deadline || (await isDone()));
    };
    await until(async () => (await lab.traffic(prompt)).held === runs);
    await delay(holdMs);
    open = (await lab.traffic(prompt)).held;
    // Again and again, because a repeated request is held too.
    await until(() => lab.simulator.call('release', prompt));
  });
  await contender.stop();
  // Memory and CPU would look better than they are.
  if (open < runs) throw new Error(`${contender.name} had only ${open} of ${runs} streams open at once.`);
  const repeated = Math.max(0, (await lab.traffic(prompt)).requests - runs * REQUESTS_A_RUN);
  return { ...reading, name: contender.name, lost: runs - completed + repeated };
}
