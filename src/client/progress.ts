/** A run's progress: what is stored comes from its log, and what is still streaming from its heartbeat. */
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { setTimeout as delay } from 'node:timers/promises';
import { type LiveBlock, liveBlocks } from '../core/conversation/blocks.js';
import { LIVE_CHANNEL, type LiveCall, type WaitReason } from '../core/protocol.js';
import type { RunState } from '../core/log/run-state.js';
import { toMicros, toUsd } from '../core/usage.js';
import type { Context } from '../lifecycle/context.js';
import { promptly } from '../lifecycle/temporal/liveness.js';
import { retryInOutage, syncUnlessOutage } from '../lifecycle/store-outage.js';
import { type SideRunProgress, SideRunWatch } from './side-run-watch.js';

const OWN_WORKER_MS = 100;
const OTHER_WORKER_MS = 500;
const RUNS_ASKED = 3;
const IDLE_MS = 1000;

export type Progress =
  /** Text as it streams. It is for watching: a `retry` discards it, and only the result is the answer. */
  | { type: 'text'; text: string }
  /** A server tool call, such as `search: battery passport`. */
  | { type: 'query'; query: string }
  | { type: 'tool'; name: string; isError: boolean }
  /** `costUsd` is the run's total so far. */
  | { type: 'segment'; segment: number; stopReason: string; costUsd: number }
  | { type: 'retry'; error: string }
  | { type: 'waiting'; messageBatchId: string }
  /** The worker holds the next request back. That costs nothing, and is no attempt. */
  | { type: 'queued'; reason: WaitReason }
  | SideRunProgress;

export const WAIT_REASONS: Record<WaitReason, string> = {
  rate_limit: "waiting for the API's rate limit",
  spend_cap: 'waiting for other requests to end, because the monthly cap is nearly spent',
  outage: 'waiting for the API to recover',
};

/** Why some of these runs are waiting, in words. To save calls to Temporal, it asks only about those idle longest. */
export async function waitingReason(context: Context, running: RunState[]): Promise<string | undefined> {
  const isIdle = ({ execution, result, lastRecordAt, conversation: { attemptsAtNext } }: RunState): boolean =>
    execution?.economy === false &&
    !result &&
    attemptsAtNext.every(({ failure }) => failure) &&
    Date.now() - lastRecordAt > IDLE_MS;
  const asked = running
    .filter(isIdle)
    .sort((a, b) => a.lastRecordAt - b.lastRecordAt)
    .slice(0, RUNS_ASKED);
  const calls = await Promise.all(asked.map(({ id }) => heartbeatOf(context, id).catch(() => undefined)));
  const reason = calls.find((call) => call?.waiting)?.waiting;
  return reason && WAIT_REASONS[reason];
}

/** Begins at the start of the current execution, and ends when the run has a result. */
export async function* progressOf(context: Context, id: string): AsyncGenerator<Progress> {
  const log = await retryInOutage(context, () => context.store.run(id).sync());
  const { state: run } = log;
  const events = new ProgressEvents(run);
  const sideRuns = new SideRunWatch(context, run);
  let ownCall: LiveCall | undefined;
  const listen = (message: unknown): void => {
    if ((message as LiveCall).id === id) ownCall = message as LiveCall;
  };
  subscribe(LIVE_CHANNEL, listen);
  try {
    for (;;) {
      yield* events.stored();
      yield* sideRuns.changes();
      if (run.result || !run.execution) return;
      const isOwn = context.owns(run.execution);
      const call = isOwn ? ownCall : await heartbeatOf(context, id).catch(() => undefined);
      if (call) yield* events.live(call);
      await delay(isOwn ? OWN_WORKER_MS : OTHER_WORKER_MS);
      if (context.closed.aborted) return;
      await syncUnlessOutage(context, log);
    }
  } finally {
    unsubscribe(LIVE_CHANNEL, listen);
  }
}

async function heartbeatOf(context: Context, id: string): Promise<LiveCall | undefined> {
  const { client } = await context.temporal();
  const { raw } = await promptly(client, () => client.workflow.getHandle(id).describe());
  const payload = raw.pendingActivities?.[0]?.heartbeatDetails?.payloads?.[0];
  return payload && client.options.loadedDataConverter.payloadConverter.fromPayload<LiveCall>(payload);
}

/** Turns repeated snapshots of a run into events, so that nothing is reported twice. */
class ProgressEvents {
  /** By key: how many characters of a block have been reported, or 1 for an event that has been. */
  readonly #reported = new Map<string, number>();
  #segments: number;

  constructor(private readonly run: RunState) {
    const token = run.execution?.token;
    this.#segments = run.conversation.segments.filter(({ sent }) => sent.execution !== token).length;
    for (const attempt of run.conversation.unstored.values())
      if (attempt.execution !== token) this.#isNew(`${attempt.attempt} failed`);
    const last = run.conversation.segments[this.#segments - 1];
    for (const { block, output } of last?.calls ?? [])
      if (output) this.#isNew(`${this.#segments} ${block.id}`);
  }

  *stored(): Generator<Progress> {
    const { run } = this;
    for (;;) {
      for (const { block, output } of run.conversation.segments[this.#segments - 1]?.calls ?? []) {
        if (output && this.#isNew(`${this.#segments} ${block.id}`))
          yield { type: 'tool', name: block.name, isError: output.isError };
      }
      for (const { segment, attempt, failure, messageBatchId } of run.conversation.unstored.values()) {
        if (segment > this.#segments + 1) continue;
        if (messageBatchId && !failure && this.#isNew(messageBatchId))
          yield { type: 'waiting', messageBatchId };
        const isRetried = failure && !['cancelled', 'duplicate'].includes(failure.errorClass);
        if (isRetried && this.#isNew(`${attempt} failed`)) yield { type: 'retry', error: failure.error };
      }
      const segment = run.conversation.segments[this.#segments];
      if (!segment) return;
      this.#segments += 1;
      const { stopReason } = segment.turn;
      if (stopReason !== 'refusal') yield* this.#blocks(segment.attempt, liveBlocks(segment.message.content));
      const laterMicros = run.conversation.segments
        .slice(this.#segments)
        .reduce((sum, { bill }) => sum + bill.micros, 0);
      yield {
        type: 'segment',
        segment: segment.number,
        stopReason,
        costUsd: toUsd(toMicros(run.totals().costUsd) - laterMicros),
      };
    }
  }

  *live({ attempt = '', blocks = [], waiting, problem }: LiveCall): Generator<Progress> {
    if (waiting && this.#isNew(`${this.#segments} ${waiting}`)) yield { type: 'queued', reason: waiting };
    if (problem !== undefined && this.#isNew(problem)) yield { type: 'retry', error: problem };
    const pending = this.run.conversation.unstored.get(attempt);
    if (pending && !pending.failure) yield* this.#blocks(attempt, blocks);
  }

  *#blocks(attempt: string, blocks: LiveBlock[]): Generator<Progress> {
    for (const { index, type, text, length } of blocks) {
      const key = `${attempt} ${index}`;
      const unreported = length - (this.#reported.get(key) ?? 0);
      if (unreported <= 0) continue;
      this.#reported.set(key, length);
      yield type === 'query' ? { type, query: text } : { type, text: text.slice(-unreported) };
    }
  }

  #isNew(key: string): boolean {
    if (this.#reported.has(key)) return false;
    this.#reported.set(key, 1);
    return true;
  }
}
