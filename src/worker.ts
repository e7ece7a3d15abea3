/** `longhaul/worker`: the side that holds the API key, calls the model and runs the tools. */
import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Worker, type WorkerOptions as TemporalOptions } from '@temporalio/worker';
import type { LocalWorker } from './lifecycle/context.js';
import { readConfig, type Settings } from './config.js';
import { LonghaulError } from './core/errors.js';
import { DEFAULT_TASK_QUEUE } from './core/protocol.js';
import { identifyProcess } from './local/process.js';
import { type ActivityOptions, createActivities } from './activities/create-activities.js';
import { DEFAULT_TIMINGS } from './activities/dependencies.js';
import { heartbeatIntervalOf } from './activities/heartbeat.js';
import { installQuietRuntime } from './activities/quiet-runtime.js';
import { WorkerConnection } from './worker-connection.js';

export type { ModelPrice, Prices } from './core/prices.js';
export {
  type ActivityOptions,
  createActivities,
  type LonghaulActivities,
} from './activities/create-activities.js';

const WORKFLOW_BUNDLE = fileURLToPath(new URL('../dist/workflow-bundle.js', import.meta.url));
/** Twice Temporal's default. A batch is faster when each task finds a poll waiting, and is not queued first. */
const OPEN_POLLS = 20;
/**
 * How long a workflow waits for the worker that has it cached, which may have died. A busy server can hold a task
 * back for a few seconds, and giving up then would replay a batch's whole history.
 */
const CACHED_WORKFLOW_WAIT_MS = 10_000;

export interface WorkerOptions extends ActivityOptions {
  /** @default 'longhaul' */
  taskQueue?: string;
  /** The most model and tool calls in flight at once. @default 100 */
  concurrency?: number;
  /**
   * The least time between two heartbeats of a call, such as `10s`. Temporal Cloud bills each one, but a cancel and
   * live progress wait for the next. @default `LONGHAUL_HEARTBEAT_INTERVAL`, or else '10s' on Temporal Cloud and
   * '500ms' elsewhere
   */
  heartbeatInterval?: string;
  /** Passed on to Temporal's `Worker.create`: your own `workflowsPath` and `activities`, for example. */
  temporal?: Partial<Omit<TemporalOptions, 'connection' | 'namespace' | 'taskQueue'>>;
}

export interface LonghaulWorker {
  readonly taskQueue: string;
  /** Works until `stop`, or until the process gets SIGINT or SIGTERM. */
  run(): Promise<void>;
  /** Takes no new work, and resolves when the calls in flight have been stored. */
  stop(): Promise<void>;
}

/** A standing worker: it serves a task queue, for any client of the same server and store. */
export function createWorker(options: WorkerOptions = {}): Promise<LonghaulWorker> {
  return workerFor(options, { isPrivate: false });
}

async function workerFor(
  options: WorkerOptions,
  { isPrivate, meanwhile }: { isPrivate: boolean; meanwhile?: () => Promise<unknown> },
): Promise<LonghaulWorker> {
  const { taskQueue = DEFAULT_TASK_QUEUE, concurrency = 100, temporal = {} } = options;
  const config = readConfig(options);
  const heartbeatIntervalMs = await heartbeatIntervalOf(
    config,
    heartbeatTimeoutOf(options),
    options.heartbeatInterval,
  );
  const longhaul = await createActivities(options);
  let connection: WorkerConnection | undefined;
  const release = async (): Promise<void> => {
    await Promise.all([longhaul.close(), connection?.close()]);
  };

  try {
    const clash = Object.keys(temporal.activities ?? {}).find((name) => name in longhaul.activities);
    if (clash) throw new LonghaulError(`Longhaul has an activity named ${clash} too. Rename yours.`);
    connection = await WorkerConnection.open(config);
    // A night that waits on the queue can begin only once its schedule has a log.
    if (!isPrivate) await connection.keepSchedules(taskQueue);
    const creating = Worker.create({
      ...(temporal.workflowsPath === undefined && { workflowBundle: { codePath: WORKFLOW_BUNDLE } }),
      maxConcurrentActivityTaskExecutions: concurrency,
      maxConcurrentActivityTaskPolls: pollsFor(temporal.maxConcurrentActivityTaskExecutions ?? concurrency),
      maxConcurrentWorkflowTaskPolls: pollsFor(temporal.maxConcurrentWorkflowTaskExecutions),
      // A call that is cut off is billed all the same, so a stopping worker lets it finish.
      shutdownGraceTime: '1 hour',
      maxHeartbeatThrottleInterval: heartbeatIntervalMs,
      stickyQueueScheduleToStartTimeout: Math.min(CACHED_WORKFLOW_WAIT_MS, heartbeatTimeoutOf(options)),
      ...temporal,
      activities: { ...longhaul.activities, ...temporal.activities },
      connection: connection.native,
      namespace: connection.server.namespace,
      taskQueue,
    });

    // The workflow thread starts up on another core meanwhile.
    const [worker] = await Promise.all([creating, longhaul.warmUp(), meanwhile?.()]);
    void connection.keepServerUp(worker);

    let running: Promise<void> | undefined;
    const run = (): Promise<void> => (running ??= worker.run().finally(release));
    const stop = (): Promise<void> => {
      // Temporal's worker lets go of its connection only by running to its end.
      const stopped = run();
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return stopped;
    };
    return { taskQueue, run, stop };
  } catch (error) {
    await release();
    throw error;
  }
}

/** Temporal allows no more polls than tasks that may run at once. */
function pollsFor(slots = OPEN_POLLS): number {
  return Math.min(OPEN_POLLS, slots);
}

function heartbeatTimeoutOf({ timings }: WorkerOptions): number {
  return timings?.heartbeatTimeoutMs ?? DEFAULT_TIMINGS.heartbeatTimeoutMs;
}

/**
 * A worker in this process, for `connect({ worker })`. It starts when first needed, on a task queue of its own, so
 * no other process's key or tools serve its runs, and stops with the client.
 */
export function localWorker(options: Omit<WorkerOptions, keyof Settings | 'taskQueue'> = {}): LocalWorker {
  return async (settings, meanwhile) => {
    installQuietRuntime((line) => console.error(line));
    const taskQueue = `longhaul-${randomBytes(6).toString('hex')}`;
    const worker = await workerFor({ ...options, ...settings, taskQueue }, { isPrivate: true, meanwhile });
    return {
      placement: { taskQueue, owner: identifyProcess() },
      hasTools: Boolean(options.tools?.length) || options.mcpConfig !== undefined,
      stopped: worker.run(),
      stop: () => worker.stop(),
    };
  };
}
