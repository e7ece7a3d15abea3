// The embedded Temporal server: one for each home, shared by every command, and running until it is stopped.
// Finding a running one reads two small files; whatever starting one needs is loaded on demand.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, LonghaulError } from '../core/errors.js';
import type { BinaryOptions } from './binary.js';
import {
  isRunning,
  LOOPBACK,
  readState,
  serverFolder,
  type ServerState,
  terminate,
  unusableFolder,
  USUAL_PORTS,
  writeState,
} from './state.js';

const LOCK_PATIENCE_MS = 120_000;

export interface EmbeddedServer {
  address: string;
  uiUrl: string;
  pid: number;
}

/** The home's server, which is started if it is not running. */
export async function ensureServer(options: BinaryOptions): Promise<EmbeddedServer> {
  const running = await findServer(options.home);
  if (running) return running;

  const { findTemporalCli } = await import('./binary.js');
  const cli = await findTemporalCli(options);
  const { launch } = await import('./launch.js');
  const folder = serverFolder(options.home);
  return inTurn(folder, async () => {
    const last = await readState(folder);
    if (last?.ready && isRunning(last)) return describe(last);
    // A command that was killed while it started the server leaves one that is not set up.
    if (last) await terminate(last, ['SIGKILL']);
    return describe(await launch({ cli, folder, lastPorts: last?.ports ?? USUAL_PORTS }));
  });
}

/** The home's server, if it is running. */
export async function findServer(home: string): Promise<EmbeddedServer | undefined> {
  const state = await readState(serverFolder(home));
  return state?.ready && isRunning(state) ? describe(state) : undefined;
}

/** Where the home's server last became ready. It moves if its port is taken while it is down. */
export async function lastAddress(home: string): Promise<string | undefined> {
  const state = await readState(serverFolder(home));
  return state?.ready ? describe(state).address : undefined;
}

/** Starts the home's server again if it has died, or if its start was not finished. After a stop it stays down. */
export async function reviveServer(options: BinaryOptions): Promise<void> {
  const state = await readState(serverFolder(options.home));
  if (!state?.ready && !state?.starting) return;
  const hasDied = !isRunning(state);
  if (hasDied) options.onNotice?.('The embedded Temporal server has died. Starting it again.');
  if (hasDied || !state.ready) await ensureServer(options);
}

/** Stops the home's server, and says whether one was running. Its database stays. */
export async function stopServer(home: string): Promise<boolean> {
  const folder = serverFolder(home);
  if (!(await readState(folder))) return false;
  return inTurn(folder, async () => {
    const state = await readState(folder);
    if (!state) return false;
    const wasRunning = isRunning(state);
    // From here on it is neither handed to another command nor revived.
    await writeState(folder, { process: state.process, ports: state.ports, ready: false });
    await terminate(state, ['SIGTERM', 'SIGKILL']);
    return wasRunning;
  });
}

function describe({ ports, process: { pid } }: ServerState): EmbeddedServer {
  return { address: `${LOOPBACK}:${ports.grpc}`, uiUrl: `http://${LOOPBACK}:${ports.ui}`, pid };
}

async function inTurn<T>(folder: string, action: () => Promise<T>): Promise<T> {
  const { withLock } = await import('./lock.js');
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return await withLock(join(folder, 'lock'), action, LOCK_PATIENCE_MS);
  } catch (cause) {
    if (cause instanceof LonghaulError) throw cause;
    if (codeOf(cause) !== 'ELOCKED') throw unusableFolder(folder, cause);
    throw new LonghaulError(
      'Another command is still starting or stopping Temporal. End it, and try again.',
      {
        cause,
      },
    );
  }
}
