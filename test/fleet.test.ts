import { once } from 'node:events';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { GetObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import getPort from 'get-port';
import { describe, test } from 'vitest';
import { detailsOf } from '../src/queries/run-details.js';
import { s3Storage } from '../src/store/s3.js';
import { Store } from '../src/store/store.js';
import { judge } from './chaos/judge.js';
import { story, TURNS } from './chaos/story.js';
import { eventually, terminal } from './support/cli.js';
import { historiesOf, readable, temporal } from './support/library.js';
import { hasSeaweed, startSeaweed } from './support/seaweed.js';
import { answer, API_KEY, gate, pause, textUnder, uniqueId } from './support/world.js';

const NO_KEY = { ANTHROPIC_API_KEY: undefined };
const ACTIVITY_TASKS = 2;
const logOf = ({ stderr }) =>
  stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

async function everyObject({ url, config }) {
  const client = new S3Client({ ...config, forcePathStyle: true });
  const Bucket = new URL(url).host;
  const { Contents } = await client.send(new ListObjectsV2Command({ Bucket }));
  const read = async ({ Key }) =>
    (await client.send(new GetObjectCommand({ Bucket, Key }))).Body.transformToString();
  const objects = await Promise.all(Contents.map(read)).finally(() => client.destroy());
  return objects.join('\n');
}

if (!hasSeaweed) console.warn('Skipping the fleet on a real S3 service: SeaweedFS (weed) is not on PATH.');

describe.concurrent('standing workers', () => {
  test.skipIf(!hasSeaweed)(
    'finish a batch on S3 while one is killed and another is drained, and leak no key',
    async ({ expect, onTestFinished }) => {
      const s3 = await startSeaweed();
      onTestFinished(s3.stop);
      const user = await terminal({ ...s3.env, LONGHAUL_STORE: s3.url }, {}, onTestFinished);
      const queue = ['--task-queue', uniqueId('fleet')];
      // The key tells the simulator which worker is calling. With two slots each, all three must take calls.
      const names = ['killed', 'drained', 'survivor'];
      const workers = await Promise.all(
        names.map((name) =>
          user.worker([...queue, '--concurrency', '2', '--heartbeat-timeout', '8s'], {
            ANTHROPIC_API_KEY: `${API_KEY}-${name}`,
          }),
        ),
      );
      const [killed, drained, survivor] = workers;
      const callerOf = ({ headers }) => (headers.authorization ?? headers['x-api-key']).split('-').at(-1);
      const held = gate();
      const jobs = Array.from({ length: 6 }, () =>
        user.play((request) => ({
          ...story(request),
          midStream: request.turn === 1 ? held.midStream : undefined,
        })),
      );
      const file = user.file(
        'jobs.json',
        jobs.map(({ prompt }) => prompt),
      );
      const batch = user.start(
        ['batch', file, ...queue, '--concurrency', '6', '--out', 'out', '--json'],
        NO_KEY,
      );

      const inFlight = await eventually(() => {
        const waiting = user.api.requests.filter(({ turn }) => turn === 1);
        expect(new Set(waiting.map(callerOf))).toEqual(new Set(names));
        return waiting;
      });
      await killed.kill();
      drained.child.kill('SIGTERM');
      await drained.says('Draining');
      held.open();
      expect((await drained.done).code).toBe(0);
      const ended = await batch.done;
      expect(ended.code).toBe(0);
      expect(ended.json().counts).toEqual({ completed: 6 });

      const store = new Store(s3Storage(s3.url, s3.config));
      const ids = ended.json().jobs.map(({ id }) => id);
      const runs = await Promise.all(
        ids.map(async (id) => detailsOf((await store.run(id).sync()).state, 'running')),
      );
      const verdicts = runs.flatMap((details, index) =>
        judge({ details, requests: jobs[index].requests() }, runs[0].result),
      );
      expect(verdicts).toEqual([]);
      const stored = runs.flatMap(({ segments }) => segments.map(({ requestId }) => requestId));
      expect(stored).toHaveLength(jobs.length * TURNS);
      const wasted = user.api.requests.filter(({ requestId }) => !stored.includes(requestId));
      expect(new Set(wasted.map(callerOf))).toEqual(new Set(['killed']));
      expect(wasted).toEqual(
        expect.arrayContaining(inFlight.filter((request) => callerOf(request) === 'killed')),
      );
      expect(runs.reduce((sum, { totals }) => sum + totals.lost.attempts, 0)).toBeGreaterThanOrEqual(
        wasted.length,
      );

      await survivor.kill('SIGTERM');
      const places = {
        histories: readable(await Promise.all([ended.json().id, ...ids].map(historiesOf))),
        objects: await everyObject(s3),
        logs: [...workers, batch].map(({ stdout, stderr }) => stdout + stderr).join('\n'),
        report: textUnder(join(user.cwd, 'out')),
      };
      for (const [place, text] of Object.entries(places)) {
        expect(text, place).toContain(place === 'logs' ? 'Run ended' : 'Finding 3');
        expect(text, place).not.toContain(API_KEY);
      }
    },
  );

  test('take over detached work that waited for them, and tell of it in logs and metrics', async ({
    expect,
    onTestFinished,
  }) => {
    const user = await terminal({}, {}, onTestFinished);
    const taskQueue = uniqueId('fleet');
    const job = user.play([{ error: 529, retryAfter: 0 }, pause(), answer()]);
    const command = ['run', job.prompt, '--task-queue', taskQueue];
    const detached = await user.cli([...command, '--detach'], NO_KEY);
    expect(detached).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\S+\n$/) });
    const warning = `No worker is polling the task queue "${taskQueue}"`;
    expect(detached.stderr).toContain(warning);
    const waiting = user.start([...command, '--json'], NO_KEY);
    await waiting.says(warning);

    const port = await getPort();
    const worker = await user.worker(['--task-queue', taskQueue, '--metrics', String(port)]);
    const result = (await waiting.done).json();
    expect(result).toMatchObject({ id: detached.stdout.trim(), status: 'completed' });

    const bill = job.bill();
    const expected = {
      'runs_total completed': 1,
      'segments_total pause_turn': 1,
      'segments_total end_turn': 1,
      'attempts_total none': 2,
      'attempts_total overloaded': 1,
      'tokens_total input': bill.inputTokens,
      'tokens_total output': bill.outputTokens,
      'tokens_total cache_read': bill.cacheReadTokens,
      'tokens_total cache_write': bill.cacheWriteTokens,
      searches_total: 2,
      cost_microdollars_total: Math.round(result.costUsd * 1e6),
    };
    const page = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    const samples = [...page.matchAll(/^longhaul_(\w+)\{(.*)\} (\d+)$/gm)].map(([, name, labels, value]) => {
      const label = /\b(?:status|stop_reason|error_class|kind)="(\w+)"/.exec(labels)?.[1];
      return [label ? `${name} ${label}` : name, Number(value)];
    });
    expect(Object.fromEntries(samples)).toEqual(expected);
    expect(page).toMatch(/^temporal_/m);

    const log = logOf(await worker.kill('SIGTERM'));
    expect(log.filter(({ message }) => message === 'Run ended')).toMatchObject([
      {
        level: 'info',
        id: result.id,
        status: 'completed',
        stopReason: 'end_turn',
        continuations: 1,
        costUsd: result.costUsd,
      },
    ]);
    expect(log.at(-1).message).toBe('Worker stopped');
  });

  test('listen on loopback alone, set the rate limit of the queue, and are unhealthy while they drain', async ({
    expect,
    onTestFinished,
  }) => {
    const user = await terminal({}, {}, onTestFinished);
    const taskQueue = uniqueId('fleet');
    const [health, metrics] = [await getPort(), await getPort()];
    const worker = await user.worker(
      `--task-queue ${taskQueue} --health ${health} --metrics ${metrics} --rate-limit 7`.split(' '),
    );
    const checkHealth = async () => {
      const response = await fetch(`http://127.0.0.1:${health}/healthz`);
      return [response.status, await response.json()];
    };
    expect(await checkHealth()).toEqual([200, { status: 'ok' }]);
    for (const port of [health, metrics]) {
      // On Linux this address leads to a listener that is bound to all of them.
      const socket = createConnection({ host: '127.0.0.2', port, signal: AbortSignal.timeout(5000) });
      await expect(once(socket, 'connect').finally(() => socket.destroy())).rejects.toThrow();
    }

    const held = gate();
    const job = user.play([answer('Drained.', { midStream: held.midStream })]);
    await user.cli(['run', job.prompt, '--task-queue', taskQueue, '--detach'], NO_KEY);
    await held.reached;
    // A poll carries the limit to the partition that it asks, and the server does not say which one that is.
    const partitions = [taskQueue, ...[1, 2, 3].map((number) => `/_sys/${taskQueue}/${number}`)];
    const ratesOf = async (name) => {
      const { pollers } = await temporal.workflowService.describeTaskQueue({
        namespace: 'default',
        taskQueue: { name },
        taskQueueType: ACTIVITY_TASKS,
      });
      return pollers.map(({ ratePerSecond }) => ratePerSecond);
    };
    await eventually(async () => expect((await Promise.all(partitions.map(ratesOf))).flat()).toContain(7));

    worker.child.kill('SIGTERM');
    await worker.says('Draining');
    expect(await checkHealth()).toEqual([503, { status: 'draining' }]);
    held.open();
    expect((await worker.done).code).toBe(0);
    expect(textUnder(user.store)).toContain('Drained.');
  });
});
