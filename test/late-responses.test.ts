/** A worker that was given up for lost wakes after its batch has ended, and stores what it had received. */
import { expect, test } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { thaw, trapFor } from './chaos/traps.js';
import { terminal } from './support/cli.js';
import { answer, uniqueId } from './support/world.js';

const TEN_CENTS = { inputTokens: 0, outputTokens: 10_000, webSearchRequests: 0 };

test.concurrent.for([
  // The lost attempt uses up the limit, so the late response is the only one of its turn.
  { status: 'aborted', maxCost: '0.15', costUsd: 0.2, lostAttempts: 0 },
  { status: 'completed', maxCost: '5', costUsd: 0.3, lostAttempts: 1 },
])('every reader counts a response that comes after its job is $status', async (ending, context) => {
  const user = await terminal({}, {}, context.onTestFinished);
  const trap = trapFor(user);
  const queue = ['--task-queue', uniqueId('late')];
  const startWorker = () =>
    user.worker([...queue, '--heartbeat-timeout', '2s', '--concurrency', '1'], trap.env);
  const { prompt } = user.play(({ turn }) => ({
    ...(turn === 0 ? { content: [blocks.search('first')], stop: 'pause_turn' } : answer('The late answer.')),
    usage: TEN_CENTS,
  }));
  const read = async (...args) => (await user.cli([...args, '--json'])).json();

  const frozen = await startWorker();
  trap.set({ point: 'commit', needles: ['"type":"segment"', 'The late answer.'], signal: 'SIGSTOP' });
  const file = user.file('jobs.jsonl', { prompt });
  const ended = read('batch', file, '--max-cost', ending.maxCost, ...queue);
  await trap.sprungIn(frozen);
  await startWorker();
  const { id, jobs, lost } = await ended;
  expect([jobs[0].status, lost.attempts]).toEqual([ending.status, 1]);
  await thaw(frozen);

  const [batch, job] = [await read('show', id), await read('show', jobs[0].id)];
  const readers = [...(await read('ls')), ...(await read('spend')), batch, job, job.totals, job.result];
  expect(readers.map(({ costUsd }) => costUsd)).toEqual(Array(7).fill(ending.costUsd));
  expect([batch.lost.attempts, job.result.lost.attempts]).toEqual([ending.lostAttempts, ending.lostAttempts]);
  expect(job.status).toBe(ending.status);
});
