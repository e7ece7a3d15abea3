import { eventually } from '../support/cli.js';
import { gate } from '../support/world.js';
import { markOf } from './story.js';
import { thaw } from './traps.js';

/** Each starts a run in a lane, strikes it at `turn`, and leaves the lane with one healthy worker. */
export const FAULTS = {
  'kill before sending': (lane, { turn }) => trapped(lane, 'send', turn === 0 ? [] : [markOf(turn - 1)]),
  'kill mid-stream': async (lane, { turn }) => {
    await heldAt(lane, turn, [gate()]);
    await lane.worker.kill();
    await lane.replaceWorker();
  },
  'kill before commit': (lane, { turn }) => trapped(lane, 'commit', segmentOf(turn)),
  'kill after commit': (lane, { turn }) => trapped(lane, 'complete', segmentOf(turn)),
  'kill the server': async (lane, { turn, coin: endsInOutage }) => {
    const call = gate();
    await heldAt(lane, turn, [call]);
    await lane.server.kill();
    if (endsInOutage) call.open();
    await lane.server.running();
    call.open();
  },
  'freeze and thaw': async (lane, { turn, coin: rivalWins }) => {
    const [first, rival] = [gate(), gate()];
    const run = await heldAt(lane, turn, [first, rival]);
    const frozen = lane.worker;
    frozen.child.kill('SIGSTOP');
    await lane.replaceWorker();
    await rival.reached;
    // The whole response waits in the frozen worker's socket.
    first.open();
    if (rivalWins) {
      rival.open();
      await stored(run, turn);
    }
    await thaw(frozen);
    rival.open();
  },
  'freeze before sending': async (lane, { turn }) => {
    const needles = ['"type":"attempt"', `"segment":${turn + 1}`];
    const run = await lane.startRun({ strike: { point: 'complete', needles, signal: 'SIGSTOP' } });
    await lane.trapSprung();
    const frozen = lane.worker;
    await lane.replaceWorker();
    await stored(run, turn);
    await thaw(frozen);
  },
};

const segmentOf = (turn) => ['"type":"segment"', markOf(turn)];

async function trapped(lane, point, needles) {
  await lane.startRun({ strike: { point, needles, signal: 'SIGKILL' } });
  await lane.trapSprung();
  await lane.worker.done;
  await lane.replaceWorker();
}

function stored(run, turn) {
  return eventually(async () => {
    if ((await run.handle.details()).segments.length <= turn) throw new Error('The rival has not won.');
  });
}

async function heldAt(lane, turn, gates) {
  const run = await lane.startRun({ turn, gates: [...gates] });
  await gates[0].reached;
  return run;
}
