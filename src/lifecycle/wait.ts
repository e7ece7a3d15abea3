/** Waiting for work that another process does, without ever taking it over. */
import { setTimeout as delay } from 'node:timers/promises';
import { durationMs } from '../jobs/duration.js';
import type { Log } from '../store/store.js';
import type { Context } from './context.js';
import { lookAfter } from './follow.js';
import { noteOutage } from './store-outage.js';

const FIRST_LOOK_MS = 100;
const LONGEST_LOOK_MS = 1000;

export interface WaitOptions {
  /** Such as `90s` or `2h`. @default no limit */
  timeout?: string;
}

/** `interrupted` means that the process which had the work is gone, so that only `resume` can carry it on. */
export type WaitOutcome = 'ended' | 'timeout' | 'interrupted';

export async function wait(context: Context, log: Log, { timeout }: WaitOptions = {}): Promise<WaitOutcome> {
  const deadline = timeout === undefined ? Infinity : Date.now() + durationMs(timeout, 'The timeout');
  for (let lookMs = FIRST_LOOK_MS; ; lookMs = Math.min(lookMs * 1.5, LONGEST_LOOK_MS)) {
    const outcome = await look(context, log).catch((error: unknown) => noteOutage(context, error));
    if (outcome) return outcome;
    if (Date.now() >= deadline) return 'timeout';
    await delay(Math.min(lookMs, deadline - Date.now()));
    context.closed.throwIfAborted();
  }
}

async function look(context: Context, log: Log): Promise<WaitOutcome | undefined> {
  const { execution, result } = (await log.sync()).state;
  if (result) return 'ended';
  if (execution && !execution.owner) await lookAfter(context, log, execution);
  else if ((await context.liveStatus(log)) === 'interrupted')
    // A worker ends just after its work does.
    return (await log.sync()).state.result ? 'ended' : 'interrupted';
  return undefined;
}
