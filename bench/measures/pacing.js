// How a night behaves when the API limits it or is down.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { startLonghaul, startSdkLoop } from '../contenders.js';
import { atMost, count, duration, table, times } from '../markdown.js';
import { jobsOf, promptFor } from '../simulator/prompts.js';

const SEGMENTS = 3;
const PER_SECOND = 4;
const BURST = 8;
const USAGE = { inputTokens: 5000, outputTokens: 2000 };

/** Each of these allows the same number of requests. */
const bucket = (cost) => ({ perMinute: PER_SECOND * 60 * cost, burst: BURST * cost });
const REQUESTS = { requests: bucket(1) };
const TOKENS = { inputTokens: bucket(USAGE.inputTokens), outputTokens: bucket(USAGE.outputTokens) };

const LIMITED = [
  { trial: 'Requests', limits: REQUESTS, workers: 1 },
  { trial: 'Tokens', limits: TOKENS, workers: 1 },
  { trial: 'Requests, three workers', limits: REQUESTS, workers: 3 },
];

const perSegment = (value) => value.toFixed(2);

export async function pacing(lab) {
  const sizes = lab.quick
    ? { jobs: 10, concurrency: 8, outageMs: 4000 }
    : { jobs: 80, concurrency: 60, outageMs: 40_000 };
  const limited = await underLimits(lab, sizes);
  const down = await inAnOutage(lab, sizes);
  return {
    title: 'Rate limits and outages',
    body: [limited.body, down.body].join('\n\n'),
    targets: [...limited.targets, ...down.targets],
  };
}

async function underLimits(lab, { jobs, concurrency }) {
  const leastMs = ((jobs * SEGMENTS - BURST) / PER_SECOND) * 1000;
  const rows = [];
  const targets = [];
  for (const { trial, limits, workers } of LIMITED) {
    // The plain loop shares nothing between its runs, so three processes of it would behave as one.
    for (const start of workers === 1 ? [longhaul, plainLoop] : [longhaul]) {
      const contender = await start(lab, workers);
      await lab.simulator.call('setRateLimits', limits);
      const seen = await night(lab, contender, { jobs, concurrency, steps: SEGMENTS - 1 });
      await lab.simulator.call('setRateLimits', {});
      const refusals = seen.refused / seen.served;
      const ratio = (seen.endedAt - seen.firstAt) / leastMs;
      const time = seen.completed === jobs ? times(ratio) : 'did not finish';
      rows.push([trial, contender.name, `${seen.completed} of ${jobs}`, perSegment(refusals), time]);
      if (start !== longhaul) continue;
      targets.push(
        atMost(`${trial}: refusals a segment`, refusals, 0.1, perSegment),
        atMost(`${trial}: time, against the least possible`, ratio, 1.15, times),
      );
    }
  }
  const header = [
    'Limit',
    'Contender',
    'Jobs completed',
    'Refusals a segment',
    'Time, against the least possible',
  ];
  return { body: table(header, rows), targets };
}

async function inAnOutage(lab, { concurrency, outageMs }) {
  const rows = [];
  const targets = [];
  for (const start of [longhaul, plainLoop]) {
    const contender = await start(lab, 1);
    await lab.simulator.call('startOutage', 529);
    const running = night(lab, contender, { jobs: concurrency, concurrency, steps: 0 });
    // The plain loop gives up long before the end.
    await Promise.race([running, sleep(outageMs)]);
    await lab.simulator.call('endOutage');
    const recoveredAt = Date.now();
    const { completed, refused, endedAt } = await running;
    const after = completed > 0 ? duration(endedAt - recoveredAt) : '';
    rows.push([contender.name, `${completed} of ${concurrency}`, count(refused), after]);
    if (start === longhaul) targets.push(atMost('Requests into an outage', refused, 90, count));
  }
  const header = [
    `529 for ${duration(outageMs)}`,
    'Jobs completed',
    'Requests into the outage',
    'Done, after its end',
  ];
  return { body: table(header, rows), targets };
}

/** Each night has new workers, which have learnt nothing yet. */
async function night(lab, contender, { jobs, concurrency, steps }) {
  const beganAt = Date.now();
  const completed = await contender.run(
    jobsOf(promptFor('sized', { steps, usage: USAGE }), jobs),
    concurrency,
  );
  const endedAt = Date.now();
  await lab.stopContenders();
  return { completed, endedAt, ...(await lab.simulator.call('since', beganAt)) };
}

async function longhaul(lab, workers) {
  const contender = await startLonghaul(lab);
  await Promise.all(Array.from({ length: workers - 1 }, () => contender.addWorker()));
  const run = async (prompts, concurrency) => (await contender.batch(prompts, concurrency)).counts.completed;
  return { name: contender.name, run };
}

async function plainLoop(lab) {
  const contender = await startSdkLoop(lab);
  const run = async (prompts, concurrency) => {
    const limit = pLimit(concurrency);
    const outcomes = await Promise.all(prompts.map((prompt) => limit(() => contender.run(prompt))));
    return outcomes.filter(({ claimsSuccess }) => claimsSuccess).length;
  };
  return { name: contender.name, run };
}
