/** A command's client, with a worker of its own that starts if the command turns out to need one. */
import { backgroundWorker } from '../client/background.js';
import { connect } from '../client/connect.js';
import { type Located, storeFor } from '../client/locate.js';
import type { BatchHandle, Longhaul, RunHandle, WorkerSetup } from '../index.js';

import { EXIT } from './exit-codes.js';
import { type FollowFlags, setupOf, type ToolFlags } from './flags.js';
import { onSignals } from './signals.js';
import { exit, output, say, warn } from './terminal.js';
import { isTerminal } from './views/live.js';

const sessions = new Set<Longhaul>();
/** The ids that this process is following, for the advice on how to carry on. */
const following = new Set<string>();
let interrupted: Promise<never> | undefined;

export interface SessionOptions extends WorkerSetup {
  /** Leaves all work to standing workers. */
  standing?: boolean;
  /** Its own worker runs in the background. */
  detach?: boolean;
  /** Logs a line for every run that ends, where nothing else would. */
  logEndings?: boolean;
}

/** The session of a command that starts work. */
export function sessionFor(flags: ToolFlags & FollowFlags & { demo?: boolean }): SessionOptions {
  return { ...setupOf(flags), standing: flags.taskQueue !== undefined, detach: flags.detach };
}

export async function withSession<T>(
  options: SessionOptions,
  use: (longhaul: Longhaul) => Promise<T>,
): Promise<T> {
  const { standing, detach, logEndings, ...setup } = options;
  const foreground: ReturnType<typeof backgroundWorker> = async (settings, meanwhile) => {
    const { workerFrom } = await import('../workers/from-setup.js');
    return workerFrom(setup, logEndings ? sayEnding : undefined)(settings, meanwhile);
  };
  const worker = detach ? backgroundWorker(setup) : foreground;
  const longhaul = await connect({
    store: storeFor(setup.demo),
    worker: standing ? undefined : worker,
    onNotice: warn,
    quiet: output.isQuiet,
  });
  if (process.listenerCount('SIGTERM') === 0) onSignals(drain, adviseOnCarryingOn);
  sessions.add(longhaul);
  try {
    return await use(longhaul);
  } finally {
    // After a signal, `interrupted` ends the process, whatever the command's result was.
    await (interrupted ?? longhaul.close());
    sessions.delete(longhaul);
  }
}

export function handleOf(
  longhaul: Longhaul,
  { id, kind }: Pick<Located, 'id' | 'kind'>,
): Promise<RunHandle | BatchHandle> {
  return kind === 'run' ? longhaul.getRun(id) : longhaul.getBatch(id);
}

/** A terminal has a progress bar, so it shows only the runs that did not complete. A log gets every line. */
function sayEnding(line: string, status: unknown): void {
  if (!isTerminal || status !== 'completed') say(line);
}

/** Call it once work has started. Money may be spent from then on, so an error exits with 1 and no longer with 2. */
export function nowFollowing(id: string): void {
  following.add(id);
  process.exitCode = EXIT.failed;
}

function drain(): void {
  warn('Stopping: any call in flight here will finish and be stored. Press Ctrl-C again to leave at once.');
  interrupted = Promise.all([...sessions].map((longhaul) => longhaul.close())).then(() => {
    adviseOnCarryingOn();
    return exit(EXIT.interrupted);
  });
}

function adviseOnCarryingOn(): void {
  const [id] = following;
  if (id === undefined) return;
  warn(
    `Nothing was cancelled. To continue, run the same command again, or: longhaul resume ${following.size > 1 ? '--all' : id}`,
  );
}
