// What a step costs when the model and the tool take no time.
import { startBare, startLonghaul, startPeer, startPeerWithStorage, startSdkLoop } from '../contenders.js';
import { atMost, duration, spread, table, times } from '../markdown.js';
import { interleave, median, metered, wholeRun } from '../sampling.js';
import { promptFor } from '../simulator/prompts.js';

export async function step(lab) {
  const { steps, ...rounds } = lab.quick
    ? { steps: 10, warmUps: 1, repeats: 2 }
    : { steps: 30, warmUps: 2, repeats: 7 };
  const starts = [startLonghaul, startPeer, startPeerWithStorage, startSdkLoop, startBare];
  const [longhaul, peer, peerWithStorage, loop, bare] = await Promise.all(starts.map((start) => start(lab)));

  const rowOf = (contender) => ({
    name: contender.name,
    trial: () => wholeRun(lab, contender, 'tools', { steps }),
  });
  const floorOf = async (contender) => {
    const activities = await lab.activitiesOf((await rowOf(contender).trial()).value.id);
    const trial = () => metered(bare, () => bare.execute('sequence', { activities }));
    return { name: `${activities} empty activities, as many as ${contender.name}`, activities, trial };
  };
  const [ourFloor, peerFloor] = [await floorOf(longhaul), await floorOf(peer)];
  const { activities } = ourFloor;
  const asking = () => bare.execute('sequence', { activities, prompt: promptFor('tools', { steps }) });
  const withRequests = {
    name: `${activities} bare activities with the requests`,
    trial: () => metered(bare, asking),
    floor: ourFloor,
  };
  const peers = [peer, peerWithStorage].map((contender) => ({ ...rowOf(contender), floor: peerFloor }));
  const rows = [
    { ...rowOf(longhaul), floor: ourFloor },
    ourFloor,
    withRequests,
    ...peers,
    peerFloor,
    rowOf(loop),
  ];

  const samples = await interleave(
    rows.map(({ trial }) => trial),
    rounds,
  );
  const perStep = (row, key) => samples[rows.indexOf(row)].map((sample) => sample[key] / steps);
  const timeOf = (row) => median(perStep(row, 'ms'));
  const ratioOf = (row) => timeOf(row) / timeOf(row.floor);
  return {
    title: `${steps} small tool steps`,
    body: table(
      ['Contender', 'Time a step', 'Against empty activities', 'Worker CPU a step'],
      rows.map((row) => [
        row.name,
        spread(perStep(row, 'ms'), duration),
        row.floor ? times(ratioOf(row)) : '',
        duration(median(perStep(row, 'cpuMs'))),
      ]),
    ),
    targets: [
      atMost(
        'Time a small step, against bare activities with the same requests',
        timeOf(rows[0]) / timeOf(withRequests),
        1.1,
        times,
      ),
      atMost(
        "The same, against the AI SDK's best set-up",
        timeOf(rows[0]) / Math.min(...peers.map(timeOf)),
        0.9,
        times,
      ),
    ],
  };
}
