import { type ChildProcess, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chmod, open, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import getPort, { clearLockedPorts } from 'get-port';
import pRetry from 'p-retry';
import { LonghaulError, messageOf } from '../core/errors.js';
import { SEARCH_ATTRIBUTES } from '../core/search-attributes.js';
import { identifyProcess } from './process.js';
import { setUp } from './setup.js';
import {
  isRunning,
  LOOPBACK,
  type Ports,
  readState,
  type ServerState,
  terminate,
  USUAL_PORTS,
  writeState,
} from './state.js';

const DATABASE = 'temporal.db';
const DATABASE_FILES = [DATABASE, `${DATABASE}-wal`, `${DATABASE}-shm`, `${DATABASE}-journal`];
const LOG = 'server.log';
/** Exists while the database has never been used, and so may lack half of its schema. */
const UNPROVEN = 'database-is-new';

const DYNAMIC_CONFIG = {
  // On the defaults, every step of a run waits 100 ms and every timer or retry at least a second.
  'history.transferProcessorMaxPollRPS': 1000,
  'history.timerProcessorMaxTimeShift': '10ms',
  // SQLite scans the finished timers at each look for new ones, so they must be deleted soon.
  'history.timerProcessorUpdateAckInterval': '2s',
  // A task that gives up on a busy batch's lock backs off, and no later task is deleted until it is done.
  'history.cacheNonUserContextLockTimeout': '5s',
  // SQLite serves one call at a time. The default 512 of each queue up for it, time out and start again.
  'history.transferProcessorSchedulerWorkerCount': 24,
  'history.timerProcessorSchedulerWorkerCount': 16,
  'history.visibilityProcessorSchedulerWorkerCount': 8,
};

/** A commit lost to a power cut is no loss, since the store is the record. */
const PRAGMAS = { journal_mode: 'WAL', synchronous: 'NORMAL' };

/** The server outlives the command, so it gets none of its secrets, nor any TEMPORAL_* setting. */
const INHERITED_VARIABLES = ['PATH', 'HOME', 'TMPDIR', 'TEMP', 'TMP', 'USERPROFILE', 'APPDATA', 'SystemRoot'];

class EarlyExit extends Error {}

interface Launch {
  cli: string;
  folder: string;
  lastPorts: Ports;
}

/** Starts a detached server and records it. The caller holds the lock. A failure leaves no process. */
export async function launch(options: Launch): Promise<ServerState> {
  const preferred = [options.lastPorts, USUAL_PORTS];
  // Without this, the ports of a server that this process started a moment ago would count as taken.
  clearLockedPorts();
  // A port can be taken between our look and the server's bind, for example by another home's server.
  // The loser exits without a dependable message, so every early exit gets more tries, on unusual ports.
  return pRetry(async (attempt) => startOn(await freePorts(attempt === 1 ? preferred : []), options), {
    retries: 2,
    minTimeout: 0,
    shouldRetry: ({ error }) => error.cause instanceof EarlyExit,
  });
}

async function freePorts(preferred: Ports[]): Promise<Ports> {
  return {
    grpc: await getPort({ host: LOOPBACK, port: preferred.map(({ grpc }) => grpc) }),
    ui: await getPort({ host: LOOPBACK, port: preferred.map(({ ui }) => ui) }),
  };
}

async function startOn(ports: Ports, { cli, folder, lastPorts }: Launch): Promise<ServerState> {
  await discardUnprovenDatabase(folder);
  // A namespace that no other home's server has tells ours from a stranger's on the same port.
  const signature = `longhaul-home-${createHash('sha256').update(folder).digest('hex').slice(0, 12)}`;
  const exited = new AbortController();
  let state: ServerState | undefined;
  const log = await open(join(folder, LOG), 'w', 0o600);
  try {
    const child = spawnHeld(cli, serverArguments(ports, signature), { folder, logFile: log.fd });
    // A signal may come from a command that has taken over the start. Another try would make two servers.
    child.once('exit', (code, signal) =>
      exited.abort(signal ? new Error(`it got ${signal}`) : new EarlyExit(`it exited with ${String(code)}`)),
    );
    await once(child, 'spawn');
    child.unref();
    state = { process: identifyProcess(child.pid), ports: lastPorts, ready: false, starting: true };
    await record(folder, state);
    child.stdin?.end('\n');

    await setUp({ ports, signature, exited: exited.signal });
    for (const file of DATABASE_FILES.map((name) => join(folder, name)).filter(existsSync)) {
      await chmod(file, 0o600);
    }
    await rm(join(folder, UNPROVEN), { force: true });
    exited.signal.throwIfAborted();
    state = { process: state.process, ports, ready: true };
    await record(folder, state);
    return state;
  } catch (cause) {
    if (state) await terminate(state, ['SIGKILL']);
    throw await startFailure({ cli, folder, cause });
  } finally {
    await log.close();
  }
}

/**
 * The process becomes the server only when it is sent a line, and exits if ours dies first. So a kill cannot leave a
 * server that no record names, beside which the next command would start a second one on the same database.
 */
function spawnHeld(
  cli: string,
  args: string[],
  { folder, logFile }: { folder: string; logFile: number },
): ChildProcess {
  const options = { cwd: folder, env: serverEnvironment(), detached: true, windowsHide: true };
  if (process.platform === 'win32')
    return spawn(cli, args, { ...options, stdio: ['ignore', logFile, logFile] });
  const held = ['-c', 'read -r line && exec "$@"', 'sh', cli, ...args];
  const child = spawn('/bin/sh', held, { ...options, stdio: ['pipe', logFile, logFile] });
  // Its exit is reported as such.
  child.stdin?.on('error', () => undefined);
  return child;
}

/** A command that was suspended can have lost the lock, and must not overwrite the record of another's server. */
async function record(folder: string, state: ServerState): Promise<void> {
  const last = await readState(folder);
  if (last && last.process.pid !== state.process.pid && isRunning(last))
    throw new Error('another command has taken over the start');
  await writeState(folder, state);
}

async function discardUnprovenDatabase(folder: string): Promise<void> {
  if (existsSync(join(folder, DATABASE)) && !existsSync(join(folder, UNPROVEN))) return;
  await writeFile(join(folder, UNPROVEN), '', { mode: 0o600 });
  await Promise.all(DATABASE_FILES.map((name) => rm(join(folder, name), { force: true })));
}

function serverArguments(ports: Ports, signature: string): string[] {
  return [
    'server',
    'start-dev',
    `--ip=${LOOPBACK}`,
    `--port=${ports.grpc}`,
    `--ui-ip=${LOOPBACK}`,
    `--ui-port=${ports.ui}`,
    `--db-filename=${DATABASE}`,
    `--namespace=${signature}`,
    '--log-level=error',
    ...Object.entries(PRAGMAS).map(([name, value]) => `--sqlite-pragma=${name}=${value}`),
    ...Object.entries(SEARCH_ATTRIBUTES).map(([name, type]) => `--search-attribute=${name}=${type}`),
    ...Object.entries(DYNAMIC_CONFIG).map(
      ([name, value]) => `--dynamic-config-value=${name}=${JSON.stringify(value)}`,
    ),
  ];
}

function serverEnvironment(): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(INHERITED_VARIABLES.map((name) => [name, process.env[name]])),
    TEMPORAL_VERSION_CHECK_DISABLED: '1',
    TEMPORAL_NOTIFY_ON_NEW_VERSION: 'false',
  };
}

async function startFailure(failure: {
  cli: string;
  folder: string;
  cause: unknown;
}): Promise<LonghaulError> {
  const { cli, folder, cause } = failure;
  const log = join(folder, LOG);
  const lines = (await readFile(log, 'utf8')).trim().split('\n');
  const complaint = lines.findLast((line) => /^(error|panic):|fatal/i.test(line)) ?? lines.at(-1);
  const detail = [messageOf(cause), complaint?.slice(0, 400)].filter(Boolean).join(': ');
  return new LonghaulError(
    `Temporal did not start (${detail}). Its log is ${log}. Check that ${cli} is a recent Temporal CLI, or ` +
      `set TEMPORAL_ADDRESS to use another server. If the database is damaged, delete ${folder}: runs are ` +
      'kept in the store.',
    { cause },
  );
}
