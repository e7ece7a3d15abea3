import { setTimeout as delay } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { createWorker } from '../src/worker.js';
import { eventually, terminal } from './support/cli.js';
import { library, temporal } from './support/library.js';
import { answer, gate, uniqueId } from './support/world.js';

const { env } = await library();

it('a worker sends heartbeats no more often than its interval', async () => {
  const { worker, cli, play } = await terminal();
  const lastBeat = async (id) => {
    const { seconds, nanos } = (await temporal.workflow.getHandle(id).describe()).raw.pendingActivities[0]
      .lastHeartbeatTime;
    return `${seconds}.${nanos}`;
  };
  const taskQueue = uniqueId('quiet');
  await worker(['--task-queue', taskQueue, '--heartbeat-interval', '5m', '--heartbeat-timeout', '10m']);
  const quiet = gate();
  await cli([
    'run',
    play([answer('Hi.', { midStream: quiet.midStream })]).prompt,
    '--task-queue',
    taskQueue,
    '--id',
    taskQueue,
    '--detach',
  ]);
  await quiet.reached;
  const first = await eventually(() => lastBeat(taskQueue));
  await delay(1500);
  expect(await lastBeat(taskQueue)).toBe(first);
  quiet.open();
});

it('an interval that could lose calls is refused', async () => {
  await expect(createWorker({ env, heartbeatInterval: '20s' })).rejects.toThrow('at most 15s; got 20s');
  await expect(createWorker({ env: { ...env, LONGHAUL_HEARTBEAT_INTERVAL: 'soon' } })).rejects.toThrow(
    'must be a duration',
  );
});
