import { readFile, rename, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, LonghaulError, messageOf } from '../core/errors.js';
import { isAlive, type ProcessId } from './process.js';

export const LOOPBACK = '127.0.0.1';

export interface Ports {
  grpc: number;
  ui: number;
}

export const USUAL_PORTS: Ports = { grpc: 7233, ui: 8233 };

/** The server that was last started in a home. It is kept after a stop, so that links to the UI stay good. */
export interface ServerState {
  process: ProcessId;
  /** Those of the last server that became ready. */
  ports: Ports;
  /** False from the spawn until the server is known to be ours and is set up, and again once it is stopping. */
  ready: boolean;
  /**
   * Set while a start is under way, and stays if it fails or is interrupted. A server that was stopped on purpose lacks
   * it.
   */
  starting?: true;
}

export function serverFolder(home: string): string {
  return resolve(home, 'temporal');
}

export async function readState(folder: string): Promise<ServerState | undefined> {
  try {
    const state = JSON.parse(
      await readFile(join(folder, 'server.json'), 'utf8'),
    ) as Partial<ServerState> | null;
    return state?.process && state.ports ? (state as ServerState) : undefined;
  } catch (cause) {
    if (cause instanceof SyntaxError || codeOf(cause) === 'ENOENT') return undefined;
    throw unusableFolder(folder, cause);
  }
}

/** Only the holder of the lock writes; the rename is for readers, who take none. */
export async function writeState(folder: string, state: ServerState): Promise<void> {
  const draft = join(folder, 'server.json.draft');
  await writeFile(draft, JSON.stringify(state), { mode: 0o600 });
  await rename(draft, join(folder, 'server.json'));
}

export function unusableFolder(folder: string, cause: unknown): LonghaulError {
  return new LonghaulError(
    `Cannot use ${folder} (${messageOf(cause)}). Check the folder and its permissions, or set LONGHAUL_HOME.`,
    { cause },
  );
}

/** The recorded host is ignored, because a laptop's name can change with its network. */
export function isRunning(state: ServerState): boolean {
  return isAlive({ ...state.process, host: hostname() }) === true;
}

/** Sends each signal in turn until the recorded process has gone. One that merely has its pid is left alone. */
export async function terminate(state: ServerState, signals: NodeJS.Signals[]): Promise<void> {
  for (const signal of signals) {
    if (!isRunning(state)) return;
    try {
      process.kill(state.process.pid, signal);
    } catch (error) {
      if (codeOf(error) !== 'ESRCH') throw error;
    }
    const patience = AbortSignal.timeout(5_000);
    while (isRunning(state) && !patience.aborted) await sleep(20);
  }
  if (isRunning(state)) {
    throw new LonghaulError(`The Temporal server does not stop. End process ${state.process.pid} by hand.`);
  }
}
