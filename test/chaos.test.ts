/** Whole nights under many faults at once. docs/chaos.md has the method. */
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SHAPES } from './chaos/nights/jobs.js';
import { endingsOf, judge } from './chaos/nights/judge.js';
import { NIGHTS } from './chaos/nights/kinds.js';
import { Night } from './chaos/nights/night.js';
import { faultTable, figuresOf, keepEvidence, nightTable } from './chaos/nights/report.js';
import { CALM, openSite } from './chaos/nights/site.js';
import { Strikes } from './chaos/nights/strikes.js';
import { hasSeaweed } from './support/seaweed.js';

const { CHAOS_FAULTS = '0', CHAOS_SEED: SEED = '1', CHAOS_NIGHTS, CHAOS_STORES } = process.env;
const FAULTS = Number(CHAOS_FAULTS);
const KINDS = CHAOS_NIGHTS?.split(',') ?? Object.keys(NIGHTS);
const STORES = CHAOS_STORES?.split(',') ?? (hasSeaweed ? ['folder', 's3'] : ['folder']);
/** After a kill a night may wait out a timeout of 15 s, so a long run keeps many going on each store. */
const AT_ONCE = Math.max(4, Math.min(8, Math.floor(FAULTS / 100)));
/** Nights share the machine, so each is slower when there are more. */
const LONGEST_NIGHT_MS = AT_ONCE * 150_000;
const EVIDENCE = join(tmpdir(), `longhaul-chaos-${SEED}-${process.pid}`);

async function calmEndings(site) {
  const night = new Night(site, CALM);
  await night.batch(night.jobs(Object.keys(SHAPES)));
  const endings = endingsOf(night.batches[0]);
  expect(endings.map(({ result }) => result.status)).toEqual(Object.values(SHAPES).map(({ ends }) => ends));
  expect(judge(night.facts, endings)).toEqual([]);
  return endings;
}

async function runAndJudge(night, calm, strikes) {
  const tooLong = sleep(LONGEST_NIGHT_MS, undefined, { ref: false }).then(() => expect.fail('It hangs.'));
  const violations = await Promise.race([NIGHTS[night.kind](night), tooLong]).then(
    () => judge(night.facts, calm),
    (error) => [['ending', error.stack]],
  );
  if (violations.length > 0) {
    const folder = join(EVIDENCE, night.name);
    console.log(`A night of the kind "${night.kind}" broke a promise. See ${folder}`, violations);
    await keepEvidence(folder, night, violations, strikes.struck);
  }
  return { kind: night.kind, store: night.site.kind, violations, figures: figuresOf(night, violations) };
}

test(
  `nights keep every promise under faults, with seed ${SEED}`,
  { timeout: 2 * LONGEST_NIGHT_MS + FAULTS * 1000 },
  async () => {
    const began = Date.now();
    const strikes = new Strikes(SEED);
    const sites = await Promise.all(STORES.map((store) => openSite(store, strikes)));
    const calm = await calmEndings(sites[0]);

    const judged = [];
    async function runNights(site, index) {
      // The stores share out the kinds of night at first, so that a short run has each once.
      const first = Math.floor((index * KINDS.length) / sites.length);
      let started = 0;
      let running = 0;
      // Once there are enough faults, one night at a time waits for the kinds that have not struck yet.
      const isWanted = () =>
        started < KINDS.length / sites.length ||
        strikes.struck.length < FAULTS ||
        (!CHAOS_NIGHTS && running === 0 && strikes.missing.length > 0 && started < 4 * KINDS.length);
      const takeTurns = async () => {
        while (isWanted()) {
          const night = new Night(site, `${site.kind}n${started}`, KINDS[(first + started) % KINDS.length]);
          [started, running] = [started + 1, running + 1];
          judged.push(await runAndJudge(night, calm, strikes));
          running -= 1;
        }
      };
      await Promise.all(Array.from({ length: AT_ONCE }, takeTurns));
    }
    const tell = () => console.log(`${strikes.struck.length} faults, ${judged.length} nights judged`);
    const progress = setInterval(tell, 60_000);
    await Promise.all(sites.map(runNights)).finally(() => clearInterval(progress));

    const seconds = Math.round((Date.now() - began) / 1000);
    console.log(
      [`Seed ${SEED}, ${seconds} s`, faultTable(strikes.struck, STORES), nightTable(judged)].join('\n\n'),
    );
    expect(judged.flatMap(({ violations }) => violations)).toEqual([]);
    expect(sites.flatMap(({ fleet }) => fleet.crashes)).toEqual([]);
    if (!CHAOS_NIGHTS) expect(strikes.missing).toEqual([]);
  },
);
