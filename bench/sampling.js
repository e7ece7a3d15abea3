// How a figure is taken.
import { setTimeout as delay } from 'node:timers/promises';
import { UNLIMITED } from './contenders.js';
import { promptFor } from './simulator/prompts.js';

const POLL_MS = 250;
const MAX_OBSERVED_REQUESTS = 100;

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Runs every trial once a round, so that a slow spell of the machine falls on all of them. Each round starts one
 * trial further on. Gives each trial's samples.
 * @template Sample
 * @param {(() => Promise<Sample>)[]} trials
 * @returns {Promise<Sample[][]>}
 */
export async function interleave(trials, { warmUps, repeats }) {
  const samples = trials.map(() => []);
  for (let round = 0; round < warmUps + repeats; round += 1) {
    for (let turn = 0; turn < trials.length; turn += 1) {
      const index = (round + turn) % trials.length;
      samples[index].push(await trials[index]());
    }
  }
  return samples.map((all) => all.slice(warmUps));
}

/** The time that `work` takes, the CPU that the contender's worker spends meanwhile, and its peak RSS so far. */
export async function metered(contender, work) {
  const before = await contender.meter();
  const began = performance.now();
  const value = await work();
  const ms = performance.now() - began;
  const { cpuMs, peakRss } = await contender.meter();
  return { value, ms, cpuMs: cpuMs - before.cpuMs, peakRss };
}

/** One metered run, checked against the simulator: a contender must not gain by doing less. */
export async function wholeRun(lab, contender, script, { steps, kilobytes = 0 }) {
  const prompt = promptFor(script, { steps, kilobytes });
  const reading = await metered(contender, () => contender.run(prompt, UNLIMITED));
  const traffic = await lab.traffic(prompt);
  assertWhole(contender, reading.value, traffic, { steps, kilobytes });
  return { ...reading, sentBytes: traffic.bytes };
}

export function assertWhole({ name }, outcome, traffic, { steps, kilobytes }) {
  if (
    !outcome.claimsSuccess ||
    traffic.turns !== steps + 1 ||
    traffic.largestBytes < steps * kilobytes * 1000
  )
    throw new Error(`${name} did not do the whole run: ${JSON.stringify({ outcome, traffic })}`);
}

/** Calls `look` a few times a second, until `work` ends or `look` gives something. Gives either's value. */
export async function watch(work, look) {
  const ended = work.then((value) => ({ value }));
  for (;;) {
    const end = await Promise.race([ended, delay(POLL_MS)]);
    if (end) return end.value;
    const seen = await look();
    if (seen) return seen;
  }
}

/** The outcome of a run that may never end. It is given up when it gets no further, or asks too often. */
export function bounded(lab, prompt, run, patienceMs) {
  let furthest = { turns: 0, at: Date.now() };
  const givenUp = (why) => ({ ending: `still running ${why}`, claimsSuccess: false });
  return watch(run, async () => {
    const { requests, turns } = await lab.traffic(prompt);
    if (turns > furthest.turns) furthest = { turns, at: Date.now() };
    if (requests > MAX_OBSERVED_REQUESTS) return givenUp(`after ${MAX_OBSERVED_REQUESTS} requests`);
    return (
      Date.now() - furthest.at > patienceMs && givenUp(`after ${patienceMs / 1000} s on segment ${turns}`)
    );
  });
}
