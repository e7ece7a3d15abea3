/** Whole nights under many faults at once. docs/chaos.md has the method. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SHAPES } from './chaos/nights/jobs.js';
import { judgeLook } from './chaos/nights/judge-look.js';
import { endingsOf, judge } from './chaos/nights/judge.js';
import { NIGHTS } from './chaos/nights/kinds.js';
import { Night } from './chaos/nights/night.js';
import { faultTable, figuresOf, keepEvidence, killTable, nightTable } from './chaos/nights/report.js';
import { CALM, openSite } from './chaos/nights/site.js';
import { Strikes } from './chaos/nights/strikes.js';
import { TABLE_NIGHTS } from './chaos/nights/table-kinds.js';
import { TableNight } from './chaos/nights/table-night.js';
import { hasSeaweed } from './support/seaweed.js';

const {
  CHAOS_FAULTS = '0',
  CHAOS_KILLS = '0',
  CHAOS_SEED: SEED = '1',
  CHAOS_NIGHTS,
  CHAOS_STORES,
} = process.env;
const MINUTES = Number(process.env.CHAOS_MINUTES ?? Infinity);
const [FAULTS, KILLS] = [Number(CHAOS_FAULTS), Number(CHAOS_KILLS)];
const ALL_NIGHTS = { ...TABLE_NIGHTS, ...NIGHTS };
const KINDS = CHAOS_NIGHTS?.split(',') ?? Object.keys(ALL_NIGHTS);
const CHEAP_KINDS = Object.keys(NIGHTS);
const STORES = CHAOS_STORES?.split(',') ?? (hasSeaweed ? ['folder', 's3'] : ['folder']);
/** After a kill a night may wait out a timeout of 15 s, so a long run keeps many going on each store. */
const AT_ONCE = Math.max(4, Math.min(8, Math.floor(FAULTS / 100)));
/** Nights share the machine, so each is slower when there are more. */
const LONGEST_NIGHT_MS = AT_ONCE * 150_000;
/** A command costs more to start on S3, so a run that counts its kills makes most of them on the folder. */
const AT_ONCE_FOR_KILLS = { folder: 5, s3: 2 };
const MS_FOR_A_KILL = 15_000;
const EVIDENCE = join(tmpdir(), `longhaul-chaos-${SEED}-${process.pid}`);

async function calmEndings(site) {
  const night = new Night(site, CALM);
  await night.batch(night.jobs(Object.keys(SHAPES)));
  const endings = endingsOf(night.batches[0]);
  expect(endings.map(({ result }) => result.status)).toEqual(Object.values(SHAPES).map(({ ends }) => ends));
  expect(judge(night.facts, endings)).toEqual([]);
  return endings;
}

async function failIfHanging(night) {
  const leftMs = () => night.began + LONGEST_NIGHT_MS + (night.kills ?? 0) * MS_FOR_A_KILL - Date.now();
  while (leftMs() > 0) await sleep(leftMs(), undefined, { ref: false });
  throw new Error('It hangs.');
}

async function runAndJudge(night, calm, strikes) {
  const violations = await Promise.race([ALL_NIGHTS[night.kind](night), failIfHanging(night)]).then(
    () => judge(night.facts, calm),
    (error) => [['ending', error.stack], ...night.facts.looks.flatMap(judgeLook)],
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
  { timeout: 2 * LONGEST_NIGHT_MS + FAULTS * 1000 + KILLS * MS_FOR_A_KILL },
  async () => {
    const began = Date.now();
    const strikes = new Strikes(SEED, KILLS, began + MINUTES * 60_000);
    const sites = await Promise.all(STORES.map((store) => openSite(store, strikes)));
    const calm = await calmEndings(sites[0]);

    const judged = [];
    const untried = new Set(KINDS);
    async function runNights(site) {
      const kinds = KINDS.filter((kind) => kind !== 'series' || site.kind === 'folder');
      // A night of commands has ten times the kills of the others.
      const forKills = CHAOS_NIGHTS ? kinds : kinds.filter((kind) => kind in TABLE_NIGHTS);
      let started = 0;
      let running = 0;
      function nextKind() {
        const first = kinds.find((kind) => untried.delete(kind));
        if (first) return first;
        if (strikes.struck.length < FAULTS) return kinds[started % kinds.length];
        if (strikes.wantsKills) return forKills[started % forKills.length];
        // Once there are enough faults, one cheap night at a time waits for the kinds that have not struck yet.
        const isOwed = !CHAOS_NIGHTS && running === 0 && strikes.missing.length > 0;
        return isOwed && started < 4 * KINDS.length && CHEAP_KINDS[started % CHEAP_KINDS.length];
      }
      const takeTurns = async () => {
        for (let kind = nextKind(); kind; kind = nextKind()) {
          const night = new (kind in NIGHTS ? Night : TableNight)(site, `${site.kind}n${started}`, kind);
          [started, running] = [started + 1, running + 1];
          judged.push(await runAndJudge(night, calm, strikes));
          running -= 1;
        }
      };
      await Promise.all(
        Array.from({ length: KILLS > 0 ? AT_ONCE_FOR_KILLS[site.kind] : AT_ONCE }, takeTurns),
      );
    }

    function tally() {
      const title = `Seed ${SEED}, ${Math.round((Date.now() - began) / 1000)} s`;
      const tables = [faultTable(strikes.struck, STORES), killTable(strikes.kills), nightTable(judged)];
      return [title, ...tables].join('\n\n');
    }
    function saveTally() {
      mkdirSync(EVIDENCE, { recursive: true });
      writeFileSync(join(EVIDENCE, 'tally.txt'), `${tally()}\n`);
    }
    const isLong = FAULTS + KILLS > 0;
    if (isLong) console.log(`The tally so far is in ${EVIDENCE}`);
    const progress = isLong ? setInterval(saveTally, 15_000) : undefined;
    await Promise.all(sites.map(runNights)).finally(() => clearInterval(progress));

    if (isLong) saveTally();
    console.log(tally());
    expect(judged.flatMap(({ violations }) => violations)).toEqual([]);
    expect(sites.flatMap(({ fleet }) => fleet.crashes)).toEqual([]);
    if (!CHAOS_NIGHTS) expect(strikes.missing).toEqual([]);
  },
);
