/** One streamed request, watched for stalls. It never throws: whatever happens, the caller has a bill to record. */
import type Anthropic from '@anthropic-ai/sdk';
import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta';
import type { RequestParams } from '../core/job.js';
import { classify, type Fault } from './errors.js';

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
  const { signal, idleMs, pingsOnlyMs, onSnapshot } = options;
  const seen: { connected?: true; snapshot?: BetaMessage; stopped?: true; stalled?: true } = {};
  const stream = client.beta.messages.stream(params, {
    signal,
    maxRetries: 0,
    timeout: idleMs,
    streamIdleTimeout: idleMs,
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
  if (seen.stopped && seen.snapshot?.stop_reason) return { message: settled(seen.snapshot), requestId };
  const fault = { requestId, ...classify(error, seen.connected) };
  // If we hung up, the API may be at work, or its reply may be waiting unread for a process that was suspended.
  const mayHaveBegun = seen.connected ?? signal.aborted;
  // An error event before the message began is a rejection like any other.
  const lost = seen.snapshot !== undefined || (mayHaveBegun && !fault.answered);
  return { fault, lost, partial: seen.snapshot };
}

/** The SDK parses a tool's input when it is first read, which can throw if the input was cut. */
function settled(message: BetaMessage): BetaMessage {
  for (const block of message.content) {
    try {
      Reflect.get(block, 'input');
    } catch {
      Object.defineProperty(block, 'input', { value: {}, enumerable: true });
    }
  }
  return message;
}
