/** The long-running worker of `longhaul worker`: its log, its health check and its metrics. */
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { DefaultLogger, type LogEntry, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { Context } from '../lifecycle/context.js';
import { promptly } from '../lifecycle/temporal/liveness.js';
import { LonghaulError, messageOf } from '../core/errors.js';
import { durationMs } from '../jobs/duration.js';
import { loadTools } from '../tools/load.js';
import { createWorker } from '../worker.js';
import { isEmbedded } from '../lifecycle/temporal/server.js';
import { assertWritable } from './doctor.js';

export interface WorkerFlags {
  tools?: string;
  mcp?: string;
  allowEnv?: string[];
  taskQueue: string;
  concurrency: number;
  rateLimit?: number;
  health?: string;
  metrics?: string;
  drain: string;
  heartbeatTimeout: string;
  heartbeatInterval?: string;
}

/** What the worker needs of its process. */
interface Host {
  writeLine: (line: string, isWarning: boolean) => void;
  /** `drain` is for the first signal, and `leave` for a second. */
  onSignals: (drain: () => void, leave: () => void) => void;
}

const LEAST_HEARTBEAT_TIMEOUT_MS = 2000;

export async function serve(flags: WorkerFlags, { writeLine, onSignals }: Host): Promise<void> {
  const { taskQueue, concurrency, mcp: mcpConfig, allowEnv, heartbeatInterval } = flags;
  const heartbeatTimeoutMs = durationMs(flags.heartbeatTimeout, '--heartbeat-timeout');
  if (heartbeatTimeoutMs < LEAST_HEARTBEAT_TIMEOUT_MS)
    throw new LonghaulError('--heartbeat-timeout must be at least 2s.');
  const healthAddress = flags.health === undefined ? undefined : addressOf(flags.health, '--health');
  const log = installRuntime(flags.metrics, writeLine);
  const onNotice = (message: string): void => log.info(message);

  const context = await Context.open({ onNotice });
  const { storage } = context.store;
  await assertWritable(context.store);

  const standing = await createWorker({
    taskQueue,
    concurrency,
    mcpConfig,
    allowEnv,
    heartbeatInterval,
    onNotice,
    storedWorkOnly: await isEmbedded(context.config),
    tools: flags.tools === undefined ? [] : await loadTools(flags.tools),
    timings: { heartbeatTimeoutMs },
    temporal: {
      maxTaskQueueActivitiesPerSecond: flags.rateLimit,
      shutdownGraceTime: durationMs(flags.drain, '--drain'),
    },
  });

  let isDraining = false;
  const health = healthAddress && (await serveHealth(healthAddress, context, () => isDraining));
  onSignals(
    () => {
      isDraining = true;
      log.info('Draining: the calls in flight will finish and be stored');
      standing.stop().catch(() => undefined);
    },
    () => log.warn('Leaving at once. Other workers will retry the calls that were in flight'),
  );
  const running = standing.run();
  log.info('Worker ready', { taskQueue, concurrency, store: storage.location });
  await running;
  health?.close();
  await context.close();
  log.info('Worker stopped');
}

function installRuntime(metrics: string | undefined, writeLine: Host['writeLine']): DefaultLogger {
  const logger = new DefaultLogger('INFO', (entry) => writeLine(asJson(entry), entry.level !== 'INFO'));
  const address = metrics === undefined ? undefined : addressOf(metrics, '--metrics');
  try {
    Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' }), forward: {} },
        metrics: address && { prometheus: { bindAddress: `${address.host}:${address.port}` } },
      },
    });
  } catch (cause) {
    throw new LonghaulError(`Cannot serve metrics on ${metrics ?? ''}: ${messageOf(cause)}`, { cause });
  }
  return logger;
}

function asJson({ level, message, meta, timestampNanos }: LogEntry): string {
  const { taskToken, ...fields } = meta ?? {};
  const time = new Date(Number(timestampNanos / 1_000_000n)).toISOString();
  const plain = (_: string, value: unknown): unknown =>
    value instanceof Error ? value.message : typeof value === 'bigint' ? String(value) : value;
  return JSON.stringify({ time, level: level.toLowerCase(), message, ...fields }, plain);
}

function addressOf(text: string, flag: string): { host: string; port: number } {
  const [, host = '127.0.0.1', port = ''] = /^(?:(.+):)?(\d{1,5})$/.exec(text) ?? [];
  if (!(Number(port) > 0 && Number(port) < 65_536))
    throw new LonghaulError(`${flag} takes a port, or host:port; got "${text}".`);
  return { host: host === 'localhost' ? '127.0.0.1' : host, port: Number(port) };
}

/** Healthy means able to take work: not draining, and in touch with Temporal. */
async function serveHealth(
  { host, port }: { host: string; port: number },
  context: Context,
  isDraining: () => boolean,
): Promise<Server> {
  const check = async (): Promise<string> => {
    const { client } = await context.temporal();
    await promptly(client, () => client.workflowService.getSystemInfo({}));
    return isDraining() ? 'draining' : 'ok';
  };
  const server = createServer((request, response) => {
    if (request.url !== '/healthz') return void response.writeHead(404).end();
    void check()
      .catch(() => 'temporal_unreachable')
      .then((status) =>
        response
          .writeHead(status === 'ok' ? 200 : 503, { 'content-type': 'application/json' })
          .end(JSON.stringify({ status })),
      );
  });
  await once(server.listen(port, host.replace(/^\[|\]$/g, '')), 'listening').catch((cause: unknown) => {
    throw new LonghaulError(`Cannot serve the health check on ${host}:${port}: ${messageOf(cause)}`, {
      cause,
    });
  });
  return server;
}
