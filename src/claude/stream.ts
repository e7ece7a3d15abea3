/** One streamed request, watched for stalls. It never throws: whatever happens, the caller has a bill to record. */
import type Anthropic from '@anthropic-ai/sdk';
import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta';
import type { RequestParams } from '../core/job.js';
import { classify, type Fault } from './errors.js';

/** Timers can fire a little before the clock says that they are due. */
const TIMER_SLACK_MS = 1000;

export type Reply =
  | { message: BetaMessage; requestId?: string; fault?: never }
  | {
      fault: Fault;
      /** The request may have been billed. */
      lost: boolean;
      /** What had arrived of the response. */
      partial?: BetaMessage;
    };

export interface StreamOptions {
  signal: AbortSignal;
  /** The request, if it is already encoded. */
  body: Buffer[] | undefined;
  /** The longest wait for any byte, and for anything but pings. */
  idleMs: number;
  pingsOnlyMs: number;
  /** Gets the response so far as it grows, and whether its last block is still open. */
  onSnapshot: (snapshot: BetaMessage, inBlock: boolean) => void;
}

export async function streamMessage(
  client: Anthropic,
  params: RequestParams,
  options: StreamOptions,
): Promise<Reply> {
  const { signal, body, idleMs, pingsOnlyMs, onSnapshot } = options;
  const seen: { connected?: true; snapshot?: BetaMessage; stopped?: true; stalled?: true } = {};
  const givesUpAt = Date.now() + idleMs - TIMER_SLACK_MS;
  const stream = client.beta.messages.stream(params, {
    signal,
    maxRetries: 0,
    timeout: idleMs,
    streamIdleTimeout: idleMs,
    ...(body && asBody(body)),
  });
  const watchdog = setTimeout(() => {
    seen.stalled = true;
    stream.abort();
  }, pingsOnlyMs);

  stream.on('connect', () => (seen.connected = true));
  stream.on('streamEvent', (event, snapshot) => {
    watchdog.refresh();
    seen.snapshot = snapshot;
    if (event.type === 'message_stop') seen.stopped = true;
    onSnapshot(snapshot, event.type === 'content_block_start' || event.type === 'content_block_delta');
  });

  let error: unknown = new Error('The stream ended without a stop reason.');
  try {
    await stream.done();
  } catch (thrown) {
    error = seen.stalled ? new Error('The stream stalled: only pings arrived.') : thrown;
  } finally {
    clearTimeout(watchdog);
  }

  const requestId = stream.request_id ?? undefined;
  // A response that reached its end is whole, even if the connection broke afterwards.
  if (seen.stopped && seen.snapshot?.stop_reason)
    return { message: withReadableInputs(seen.snapshot), requestId };
  const fault = { requestId, ...classify(error, seen.connected) };
  // If we hung up, the API may be at work, or its reply may be waiting unread for a process that was suspended.
  const mayHaveBegun = seen.connected ?? (signal.aborted || Date.now() >= givesUpAt);
  // An error event before the message began is a rejection like any other.
  const lost = seen.snapshot !== undefined || (mayHaveBegun && !fault.answered);
  return { fault, lost, partial: seen.snapshot };
}

function asBody(chunks: Buffer[]): Anthropic.RequestOptions {
  const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  return {
    body: chunks.values(),
    headers: { 'content-type': 'application/json', 'content-length': String(length) },
    // To be ready for a redirect, `fetch` would keep a copy of the body.
    fetchOptions: { redirect: 'error' },
  };
}

/** The SDK parses a tool's input when it is first read, which can throw if the input was cut. */
function withReadableInputs(message: BetaMessage): BetaMessage {
  for (const block of message.content) {
    try {
      Reflect.get(block, 'input');
    } catch {
      Object.defineProperty(block, 'input', { value: {}, enumerable: true });
    }
  }
  return message;
}
