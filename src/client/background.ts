/** Starts a worker in a process of its own. That process is `workers/background.ts`. */
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, open, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { readConfig, type Settings } from '../config.js';
import { LonghaulError } from '../core/errors.js';
import type { Placement, WorkerSetup } from '../core/log/executions.js';
import type { LocalWorker } from '../lifecycle/context.js';

const PROGRAM = fileURLToPath(new URL('../../dist/workers/background.js', import.meta.url));

export type ToWorker =
  | {
      type: 'start';
      settings: Pick<Settings, 'home' | 'store' | 'preview' | 'quiet'>;
      setup: WorkerSetup;
      logFile: string;
    }
  /** An execution of this run or batch is about to begin on the worker's queue. */
  | { type: 'work'; id: string };

export type FromWorker =
  | { type: 'notice'; message: string }
  | { type: 'ready'; placement: Placement }
  | { type: 'refused'; message: string };

/**
 * A worker for `connect({ worker })` that outlives the client. It starts when first needed, logs to a file in the home,
 * and ends once the client has gone and its work has ended.
 */
export function backgroundWorker(given: WorkerSetup = {}): LocalWorker {
  const setup = {
    ...given,
    toolsModule: given.toolsModule && resolve(given.toolsModule),
    mcpConfig: given.mcpConfig && resolve(given.mcpConfig),
  };
  return async (settings) => {
    const { home, store, preview, quiet, env, onNotice } = readConfig(settings);
    const day = new Date().toISOString().slice(0, 10);
    const log = join(home, 'logs', `worker-${day}-${randomBytes(4).toString('hex')}.log`);
    await mkdir(dirname(log), { recursive: true, mode: 0o700 });
    const file = await open(log, 'ax', 0o600);
    const child = spawn(process.execPath, [PROGRAM], {
      env,
      stdio: ['ignore', file.fd, file.fd, 'ipc'],
      detached: true,
      windowsHide: true,
    });
    const exited = once(child, 'exit').then(() => undefined);
    // A worker that has died is reported by its exit.
    const send = (message: ToWorker): Promise<void> =>
      new Promise((sent) => child.send(message, () => sent()));

    const answer = new Promise<Exclude<FromWorker, { type: 'notice' }>>((answered, failed) => {
      child.on('message', (message: FromWorker) =>
        message.type === 'notice' ? onNotice(message.message) : answered(message),
      );
      exited.then(
        () => failed(new LonghaulError(`The background worker did not start. Its log is ${log}`)),
        failed,
      );
    });
    const [reply] = await Promise.all([
      answer,
      send({ type: 'start', settings: { home, store, preview, quiet }, setup, logFile: log }),
      file.close(),
    ]);
    const disconnect = (): void => {
      if (child.connected) child.disconnect();
    };
    if (reply.type === 'refused') {
      disconnect();
      await exited;
      await rm(log, { force: true });
      throw new LonghaulError(reply.message);
    }
    return {
      placement: reply.placement,
      stopped: exited,
      stop: () => {
        disconnect();
        child.unref();
        return Promise.resolve();
      },
      handOver: (id) => send({ type: 'work', id }),
    };
  };
}
