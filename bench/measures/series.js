// What the nights before cost the start of a series' next night.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { startLonghaul } from '../contenders.js';
import { atMost, count, duration, spread, table, times } from '../markdown.js';
import { interleave, median } from '../sampling.js';
import { jobsOf, promptFor } from '../simulator/prompts.js';

/** Every answer is too old by the next night, so each night has to weigh every row. */
const MAX_AGE_MS = 1;
const ROWS_A_NIGHT = 2;

export async function series(lab) {
  const { rows, nights } = lab.quick ? { rows: 20, nights: [2, 10] } : { rows: 200, nights: [2, 100] };
  const trials = [];
  for (const night of nights) trials.push(await seriesBefore(lab, night, rows));
  const samples = await interleave(trials, { warmUps: 2, repeats: 9 });
  const [early, late] = samples.map(median);
  return {
    title: 'A long series',
    body: table(
      [`A table of ${count(rows)} rows`, 'Time to start'],
      nights.map((night, index) => [`Night ${night}`, spread(samples[index], duration)]),
    ),
    targets: [atMost(`Starting night ${nights[1]} of a series, against night 2`, late / early, 1.5, times)],
  };
}

/** Runs the nights before this one. Gives a trial, which starts this night on a fresh copy of that store. */
async function seriesBefore(lab, night, rows) {
  const longhaul = await startLonghaul(lab);
  const { client, store, taskQueue } = longhaul;
  const prompts = jobsOf(promptFor('pauses', { steps: 0 }), rows);
  const file = join(lab.home, 'table.csv');
  const first = await longhaul.batch(prompts, 20, { file });
  const budgetUsd = (ROWS_A_NIGHT * first.costUsd) / rows;

  async function runNight() {
    await delay(MAX_AGE_MS);
    const jobs = prompts.map((prompt) => ({ prompt }));
    const began = performance.now();
    const handle = await client.batch(jobs, {
      taskQueue,
      file,
      budgetUsd,
      concurrency: 1,
      maxAge: `${MAX_AGE_MS}ms`,
    });
    const ms = performance.now() - began;
    const result = await handle.result();
    const isWhole = result.jobs.every(({ status, lastAnswer }) => status === 'completed' || lastAnswer);
    if (!isWhole || !result.counts.completed)
      throw new Error(`A night ended with ${JSON.stringify(result.counts)}.`);
    return ms;
  }

  for (let earlier = 2; earlier < night; earlier += 1) await runNight();
  const copy = `${store}-copy`;
  cpSync(store, copy, { recursive: true });
  return () => {
    rmSync(store, { recursive: true });
    cpSync(copy, store, { recursive: true });
    // Otherwise the night's first write would wait for the whole copy to reach the disk.
    execFileSync('sync');
    return runNight();
  };
}
