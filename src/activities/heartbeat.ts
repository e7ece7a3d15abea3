/** What every activity shares: heartbeats on a timer, and errors in the form that Temporal acts on. */
import { channel } from 'node:diagnostics_channel';
import { ApplicationFailure, cancellationSignal, Context } from '@temporalio/activity';
import { TemporalFailure } from '@temporalio/common';
import pRetry, { type RetryContext } from 'p-retry';
import type { Config } from '../config.js';
import { LonghaulError, messageOf, StoreError } from '../core/errors.js';
import { LIVE_CHANNEL, type LiveCall } from '../core/protocol.js';
import { duration } from '../core/text.js';
import { durationMs } from '../jobs/duration.js';
import { isTemporalCloud } from '../lifecycle/temporal/server.js';

/** Temporal Cloud bills each heartbeat. */
const HEARTBEAT_INTERVAL_MS = { cloud: 10_000, elsewhere: 500 };
const SHORTEST_BEAT_MS = 150;
/** For all of a worker's activities together, since each heartbeat is a write to Temporal's database. */
const BEATS_A_SECOND = 40;
const HEARTBEAT_TEXT_CHARACTERS = 600;
const HEARTBEAT_BLOCKS = 8;

const live = channel(LIVE_CHANNEL);
let activitiesInFlight = 0;

/** What an activity reports in its heartbeats. Both fields are read at each beat. */
export interface Heartbeat {
  watch?: () => Omit<LiveCall, 'id'> & { preview: boolean };
  problem?: string;
}

export function activity<Input, Output>(
  perform: (input: Input, heartbeat: Heartbeat) => Promise<Output>,
): (input: Input) => Promise<Output> {
  return async (input) => {
    const context = Context.current();
    const heartbeat: Heartbeat = {};
    const beat = (): void => {
      report(context, heartbeat);
      timer = setTimeout(beat, beatInterval(context));
    };
    // A stream can be silent for minutes, so its events cannot drive the heartbeat.
    let timer = setTimeout(beat, beatInterval(context));
    activitiesInFlight += 1;
    try {
      return await perform(input, heartbeat);
    } catch (error) {
      if (error instanceof StoreError) report(context, { problem: error.message });
      else if (heartbeat.problem !== undefined) report(context, heartbeat);
      throw toFailure(error);
    } finally {
      activitiesInFlight -= 1;
      clearTimeout(timer);
    }
  };
}

/** The least time between two heartbeats that reach the server. */
export async function heartbeatIntervalOf(
  config: Config,
  timeoutMs: number,
  written = config.heartbeatInterval,
): Promise<number> {
  // With a longer one, a single late heartbeat would lose a call that is being paid for.
  const longestMs = timeoutMs / 2;
  if (written === undefined) {
    const { cloud, elsewhere } = HEARTBEAT_INTERVAL_MS;
    return (await isTemporalCloud(config)) ? Math.min(cloud, longestMs) : elsewhere;
  }
  const ms = durationMs(written, 'The heartbeat interval');
  if (ms > 0 && ms <= longestMs) return ms;
  throw new LonghaulError(
    `The heartbeat interval must be above 0 and at most half of the heartbeat timeout, so at most ${duration(longestMs)}; got ${written}.`,
  );
}

/** Cancellation arrives only in the reply to a heartbeat, so they are as frequent as the load allows. */
function beatInterval({ info }: Context): number {
  return Math.min(
    Math.max(SHORTEST_BEAT_MS, (activitiesInFlight * 1000) / BEATS_A_SECOND),
    (info.heartbeatTimeoutMs || Infinity) / 3,
  );
}

function report(context: Context, { watch, problem }: Heartbeat): void {
  const { preview, blocks, attempt, waiting } = watch?.() ?? {};
  const call: LiveCall = { id: context.info.workflowExecution?.workflowId ?? '', attempt, waiting, problem };
  live.publish({ ...call, blocks });
  const shortened = blocks
    ?.slice(-HEARTBEAT_BLOCKS)
    .map((block) => ({ ...block, text: block.text.slice(-HEARTBEAT_TEXT_CHARACTERS) }));
  context.heartbeat({ ...call, blocks: preview ? shortened : undefined });
}

function toFailure(error: unknown): unknown {
  if (error instanceof TemporalFailure) return error;
  // Someone may free the disk, or the bucket may come back.
  if (error instanceof StoreError) return ApplicationFailure.retryable(error.message, 'store');
  const failure = ApplicationFailure.nonRetryable(
    messageOf(error),
    error instanceof LonghaulError ? 'setup' : 'internal',
  );
  if (error instanceof Error) failure.stack = error.stack;
  return failure;
}

/** Saves what has been paid for or done, however long the store takes to accept it. */
export async function persist<T>(heartbeat: Heartbeat, save: () => Promise<T>): Promise<T> {
  const onFailedAttempt = ({ error }: RetryContext): void => {
    if (!(error instanceof StoreError)) throw error;
    heartbeat.problem = `${error.message} What was paid for is held in memory until it can be saved.`;
    // Not p-retry's `signal`, because a cancelled call still gets its one try.
    cancellationSignal().throwIfAborted();
  };
  const saved = await pRetry(save, { retries: Infinity, minTimeout: 100, maxTimeout: 2000, onFailedAttempt });
  heartbeat.problem = undefined;
  return saved;
}
