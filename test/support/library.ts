import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { afterAll, expect, inject } from 'vitest';
import { connect } from '../../src/index.js';
import { localWorker } from '../../src/worker.js';
import { createWorld } from './world.js';

/** What the workers in this process have logged. */
export const logged = [];
Runtime.install({
  logger: new DefaultLogger('INFO', (entry) => logged.push(entry)),
  shutdownSignals: [],
  telemetryOptions: { logging: { filter: 'off' } },
});

export const QUICK = {
  firstRetryMs: 10,
  longestRetryMs: 50,
  firstLookMs: 20,
  longestLookMs: 100,
  ordersPerMinute: 100_000,
  gatherMs: 100,
};

export const temporal = new Client({ connection: Connection.lazy({ address: inject('temporal').address }) });

/** Every event of every workflow run under an id, oldest run first. */
export async function historiesOf(id) {
  const histories = [];
  for (let runId; ;) {
    const history = await temporal.workflow.getHandle(id, runId).fetchHistory();
    histories.unshift(history);
    runId = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
    if (!runId) return histories;
  }
}

/** A history with its payloads decoded, to search for text. */
export function readable(histories) {
  return JSON.stringify(histories, function (key, value) {
    const original = this[key];
    if (original instanceof Uint8Array) return Buffer.from(original).toString();
    return original?.constructor?.toObject ? original.constructor.toObject(original) : value;
  });
}

/** A client with its own worker and simulator, for all tests of a file. */
export async function library({ timings = {}, simulator = {}, env = {}, ...workerOptions } = {}) {
  const world = await createWorld(simulator);
  const notices = [];
  const clients = [];
  const open = async (overrides = {}) => {
    const worker = localWorker({ timings: { ...QUICK, ...timings }, ...workerOptions, ...overrides });
    clients.push(
      await connect({ env: { ...world.env, ...env }, worker, onNotice: (message) => notices.push(message) }),
    );
    return clients.at(-1);
  };
  const longhaul = await open();
  afterAll(async () => {
    // The simulator goes first, so that a stream which a failed test left open cannot hold up the workers.
    await world.api.close();
    await Promise.all(clients.map((client) => client.close()));
  });

  async function start(script, job = {}, options = {}) {
    const play = world.play(script);
    const full = { prompt: play.prompt, ...job };
    return { ...play, job: full, handle: await longhaul.start(full, options) };
  }

  /** Runs a job to its end, and checks that the simulator refused none of its requests. */
  async function run(script, job = {}, options = {}) {
    const started = await start(script, job, options);
    const result = await started.handle.result();
    expect(started.requests().flatMap(({ invalid }) => invalid ?? [])).toEqual([]);
    return { ...started, result, bodies: started.requests().map(({ body }) => body) };
  }

  return { ...world, longhaul, notices, open, start, run };
}
