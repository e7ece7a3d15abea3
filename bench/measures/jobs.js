// A batch ten times as large, and `ls` on the store that it leaves.
import { startLonghaul } from '../contenders.js';
import { CLI, METER } from '../lab.js';
import { atMost, count, size, table, times } from '../markdown.js';
import { interleave, median, metered, watch } from '../sampling.js';
import { jobsOf, promptFor } from '../simulator/prompts.js';
import { growth } from './growth.js';

const CONCURRENCY = 50;
const RSS_SAMPLES = 10;
/** The growth of peak RSS that still counts as flat. */
const FLAT = 1.25;

export async function jobs(lab) {
  const few = lab.quick ? 20 : 1000;
  const batches = [await runBatch(lab, few, few / 10), await runBatch(lab, few * 10, few / 10)];
  const [small, large] = batches;
  const byJobs = growth('jobs', small, large);
  const byStored = growth('stored runs (`ls`)', ...(await listings(lab, batches)));
  const alongTheWay = table(
    ['Worker RSS, by jobs begun', ...small.rss.map((_, index) => `${((index + 1) * 100) / RSS_SAMPLES}%`)],
    batches.map(({ units, rss }) => [`${count(units)} jobs`, ...rss.map(size)]),
  );
  const flatness = `Peak RSS for ${count(large.units)} jobs, against ${count(small.units)}`;
  return {
    title: 'Ten times the jobs and stored runs',
    body: [byJobs.body, alongTheWay, byStored.body].join('\n\n'),
    targets: [
      ...byJobs.targets,
      atMost(flatness, large.peakRss / small.peakRss, FLAT, times),
      ...byStored.targets,
    ],
  };
}

async function runBatch(lab, units, warmUpJobs) {
  const longhaul = await startLonghaul(lab);
  await longhaul.batch(jobsOf(promptFor('pauses', { steps: 0 }), warmUpJobs), CONCURRENCY);
  // Or `ls` would find the warm-up's runs too.
  await longhaul.client.prune({ olderThan: '0s' });

  const prompt = promptFor('pauses', { steps: 0 });
  const rss = [];
  const sample = async () => {
    const due = Math.floor(((await lab.simulator.call('requestCount', prompt)) * RSS_SAMPLES) / units);
    while (rss.length < Math.min(due, RSS_SAMPLES)) rss.push((await longhaul.meter()).rss);
  };
  const reading = await metered(longhaul, () =>
    watch(longhaul.batch(jobsOf(prompt, units), CONCURRENCY), sample),
  );
  await sample();
  await longhaul.stop();
  return { ...reading, units, rss, store: longhaul.store, sentBytes: (await lab.traffic(prompt)).bytes };
}

async function listings(lab, batches) {
  const list = (batch) => async () => {
    const { ms, stderr } = await lab.node(['--import', METER, CLI, 'ls'], batch);
    return { ms, ...JSON.parse(stderr.split('\n').at(-1)) };
  };
  const samples = await interleave(batches.map(list), { warmUps: 1, repeats: 3 });
  return samples.map((readings, index) => {
    const typical = (key) => median(readings.map((reading) => reading[key]));
    return {
      units: batches[index].units,
      ms: typical('ms'),
      cpuMs: typical('cpuMs'),
      peakRss: typical('peakRss'),
    };
  });
}
