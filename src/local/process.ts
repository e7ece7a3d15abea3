import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { codeOf, LonghaulError } from '../core/errors.js';

/** Names one process for good, although its pid will be used again. */
export interface ProcessId {
  host: string;
  pid: number;
  /** Opaque: only ever compared. Empty if the process had already ended. */
  startedAt: string;
}

let ownStart: string | undefined;

export function identifyProcess(pid: number = process.pid): ProcessId {
  const startedAt = pid === process.pid ? (ownStart ??= startOf(pid)) : startOf(pid);
  return { host: hostname(), pid, startedAt: startedAt ?? '' };
}

/** Undefined for a process on another host. A zombie is dead, and a suspended process is alive. */
export function isAlive({ host, pid, startedAt }: ProcessId): boolean | undefined {
  return host === hostname() ? startOf(pid) === startedAt : undefined;
}

/** Only a process of this machine can be known to have died. */
export function hasDied(id: ProcessId | undefined): boolean {
  return id !== undefined && isAlive(id) === false;
}

/** When a process began, or undefined if it has ended. */
function startOf(pid: number): string | undefined {
  if (process.platform === 'linux') return startFromProc(pid);
  if (process.platform === 'win32') {
    const script = `(Get-Process -Id ${pid} -ErrorAction Stop).StartTime.ToFileTimeUtc()`;
    return outputOf('powershell.exe', ['-NoProfile', '-NonInteractive', '-Command', script]) || undefined;
  }
  // A fixed locale and zone keep the text the same for every caller.
  const line = outputOf('/bin/ps', ['-o', 'stat=,lstart=', '-p', String(pid)], { LC_ALL: 'C', TZ: 'UTC' });
  return /^[^Z]\S*\s+(.+)$/.exec(line)?.[1];
}

function startFromProc(pid: number): string | undefined {
  const stat = readProc(`${pid}/stat`);
  if (!stat) return undefined;
  // The command's name may hold spaces and brackets, so fields are counted from its end. See proc(5).
  const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [threads, ticksSinceBoot] = [Number(fields[16]), fields[18]];
  // The first thread can be a zombie while the others still hold the process's ports and files.
  if ((state === 'Z' || state === 'X') && threads <= 1) return undefined;
  return [readProc('sys/kernel/random/boot_id'), ticksSinceBoot].join('+');
}

function readProc(path: string): string | undefined {
  try {
    return readFileSync(`/proc/${path}`, 'utf8').trim();
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ESRCH') return undefined;
    throw error;
  }
}

function outputOf(command: string, args: string[], env?: NodeJS.ProcessEnv): string {
  const { stdout, error } = spawnSync(command, args, { encoding: 'utf8', env, windowsHide: true });
  if (error) {
    throw new LonghaulError(`Cannot list processes (${error.message}). Check that ${command} can be run.`, {
      cause: error,
    });
  }
  return stdout.trim();
}
