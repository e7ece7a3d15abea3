import { onTestFinished } from 'vitest';
import { connect } from '../../src/index.js';
import { terminal } from '../support/cli.js';
import { uniqueId } from '../support/world.js';
import { ownServer } from './own-server.js';
import { story } from './story.js';
import { trapFor } from './traps.js';

/** A task queue with its own worker, store and simulator, so that lanes can be struck side by side. */
export async function openLane({ hasOwnServer }) {
  const user = await terminal();
  const server = hasOwnServer ? await ownServer(user.home, onTestFinished) : undefined;
  const taskQueue = uniqueId('chaos');
  const trap = trapFor(user);
  const longhaul = await connect({ env: { ...user.env, ...server?.env } });
  onTestFinished(() => longhaul.close());

  const lane = {
    server,
    runs: [],
    worker: undefined,
    async replaceWorker() {
      const env = { ...server?.env, ...trap.env };
      // Each free slot of a frozen worker swallows a retry, and each retry doubles the wait.
      const flags = ['--task-queue', taskQueue, '--heartbeat-timeout', '2s', '--concurrency', '2'];
      lane.worker = await user.worker(flags, env);
    },
    /** `gates` hold the first requests of `turn`, one each. */
    async startRun({ turn, gates = [], strike } = {}) {
      const id = uniqueId('run');
      const { prompt, requests } = user.play((request) => ({
        ...story(request),
        midStream: request.turn === turn ? gates.shift()?.midStream : undefined,
      }));
      if (strike) trap.set({ ...strike, needles: [id, ...strike.needles] });
      const job = { prompt: `${prompt} as ${id}`, limits: { wallBudget: '3m' } };
      const run = { requests, handle: await longhaul.start(job, { id, taskQueue }) };
      lane.runs.push(run);
      return run;
    },
    trapSprung: () => trap.sprungIn(lane.worker),
  };
  await lane.replaceWorker();
  return lane;
}
