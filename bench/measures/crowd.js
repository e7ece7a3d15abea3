// Many runs on one worker, each with a transcript behind it and a stream open.
import { setTimeout as delay } from 'node:timers/promises';
import { startBare, startDurableBare, startLonghaul, startSdkLoop } from '../contenders.js';
import { atMost, count, duration, size, table, times } from '../markdown.js';
import { metered, watch } from '../sampling.js';
import { jobsOf, promptFor } from '../simulator/prompts.js';

const KILOBYTES = 200;
const REQUESTS_A_RUN = 2;
const PATIENCE_MS = 900_000;

export async function crowd(lab) {
  const sizes = lab.quick ? { runs: 50, holdMs: 1000 } : { runs: 1000, holdMs: 10_000 };
  const { runs } = sizes;
  const ours = await gather(lab, await startLonghaul(lab, { concurrency: runs }), sizes);
  const bare = await gather(lab, await startBare(lab, { concurrency: runs }), sizes);
  const durable = await gather(lab, await startDurableBare(lab, { concurrency: runs }), sizes);
  const plain = await gather(lab, await startSdkLoop(lab), sizes);
  const title = `${count(runs)} runs streaming at once, ${KILOBYTES} KB of transcript each`;
  return {
    title,
    body: table(
      ['Contender', 'Completed', 'Requests repeated', 'Peak RSS', 'Time', 'Worker CPU'],
      [ours, bare, durable, plain].map(({ name, completed, repeated, peakRss, ms, cpuMs }) => [
        name,
        ...[completed, repeated].map(count),
        size(peakRss),
        duration(ms),
        duration(cpuMs),
      ]),
    ),
    targets: [
      atMost(`${title}: CPU, against bare Temporal`, ours.cpuMs / bare.cpuMs, 1.5, times),
      atMost('The same: peak RSS, against the plain loop', ours.peakRss / plain.peakRss, 1.25, times),
      atMost('The same: runs or attempts lost', runs - ours.completed + ours.repeated, 0, count),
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
  return { ...reading, name: contender.name, completed, repeated };
}
