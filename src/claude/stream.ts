/** One streamed request, watched for stalls. It never throws: whatever happens, the caller has a bill to record. */
import type Anthropic from '@anthropic-ai/sdk';
import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta';
import type { RequestParams } from '../core/job/job.js';
import { safeExcerpt, type SecretValues } from '../core/secrets.js';
import { isThinking } from '../core/conversation/blocks.js';
import { classify, type ErrorBody, type Fault, faultIn } from './errors.js';

/** Timers can fire a little before the clock says that they are due. */
const TIMER_SLACK_MS = 1000;
/** Thinking that is not displayed sends only pings, for as long as the hour after which the API ends a request. */
const LONGEST_THINKING_MS = 70 * 60_000;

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
  /** The secrets to remove from error messages. */
  secrets: SecretValues;
  /** The request, if it is already encoded. */
  body: Buffer[] | undefined;
  /** The longest wait for any byte, and for anything but pings. */
  idleMs: number;
  pingsOnlyMs: number;
  /** Called once, when the API has taken the request on. */
  onBegin: (headers: Headers | undefined) => void;
  /** Gets the response so far as it grows, and whether its last block is still open. */
  onSnapshot: (snapshot: BetaMessage, inBlock: boolean) => void;
}

export async function streamMessage(
  client: Anthropic,
  params: RequestParams,
  options: StreamOptions,
): Promise<Reply> {
  const { signal, secrets, body, idleMs, pingsOnlyMs, onBegin, onSnapshot } = options;
  const seen: {
    connected?: true;
    snapshot?: BetaMessage;
    stopped?: true;
    stalled?: true;
    body?: Promise<string | undefined>;
  } = {};
  const givesUpAt = Date.now() + idleMs - TIMER_SLACK_MS;
  const stream = client.beta.messages.stream(params, {
    signal,
    maxRetries: 0,
    timeout: idleMs,
    streamIdleTimeout: idleMs,
    ...(body && asBody(body)),
  });
  let thinkingSince: number | undefined;
  const watchdog = setTimeout(() => {
    if (thinkingSince !== undefined && Date.now() - thinkingSince < LONGEST_THINKING_MS)
      return void watchdog.refresh();
    seen.stalled = true;
    stream.abort();
  }, pingsOnlyMs);

  stream.on('connect', () => {
    seen.connected = true;
    if (stream.response?.headers.get('content-type')?.includes('event-stream')) return;
    seen.body = stream.response
      ?.clone()
      .text()
      .catch(() => undefined);
  });
  stream.on('streamEvent', (event, snapshot) => {
    watchdog.refresh();
    const inBlock = event.type === 'content_block_start' || event.type === 'content_block_delta';
    thinkingSince = inBlock && snapshot.content.slice(-1).some(isThinking) ? Date.now() : undefined;
    if (!seen.snapshot) onBegin(stream.response?.headers);
    seen.snapshot = snapshot;
    if (event.type === 'message_stop') seen.stopped = true;
    onSnapshot(snapshot, inBlock);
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
  const whole = seen.snapshot ? undefined : await seen.body;
  if (whole?.trim() && !/^(event|data):/m.test(whole)) {
    const reply = replyIn(whole, requestId, secrets);
    if (!reply.fault) onBegin(stream.response?.headers);
    return reply;
  }
  const fault = { requestId, ...classify(error, secrets, seen.connected) };
  // If we hung up, the API may be at work, or its reply may be waiting unread for a process that was suspended.
  const mayHaveBegun = seen.connected ?? (signal.aborted || Date.now() >= givesUpAt || fault.wasCut === true);
  // An error event before the message began is a rejection like any other.
  const lost = seen.snapshot !== undefined || (mayHaveBegun && !fault.answered);
  return { fault, lost, partial: seen.snapshot };
}

/** Some gateways answer a streamed request with one body. It has been paid for, and asking again would get another. */
function replyIn(body: string, requestId: string | undefined, secrets: SecretValues): Reply {
  const { error, ...message } = parseObject(body) as Partial<BetaMessage> & { error?: ErrorBody };
  if (error?.type) return { fault: faultIn(error, requestId, secrets), lost: false };
  if (message.stop_reason && Array.isArray(message.content) && message.usage)
    return { message: message as BetaMessage, requestId };
  const text = `The response was neither a stream nor a message: ${safeExcerpt(body, 200, secrets)}`;
  // A page of HTML is a proxy's own, such as one for maintenance, and may pass.
  const retry = body.trimStart().startsWith('<');
  return {
    fault: {
      errorClass: retry ? 'broken_stream' : 'bad_response',
      message: text,
      retry,
      requestId,
      answered: false,
    },
    lost: true,
  };
}

function parseObject(text: string): object {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return {};
  }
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
