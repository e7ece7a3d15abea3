/** Writes an answer to a direct request, faults included, and records how it ended. */
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorBody } from './errors.js';
import type { WireEvent } from './events.js';
import { type Answer, recordOutcome, type Success } from './model.js';
import type { SimulatedRequest } from './types.js';
import { billFor } from './usage.js';

const PING_INTERVAL_MS = 50;
/** Clients discard what they have not yet read when a socket dies. */
const READING_TIME_MS = 50;

export function sendJson(
  response: ServerResponse,
  status: number,
  body: object,
  headers?: Record<string, string>,
): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export function markServed(request: SimulatedRequest, { message }: Success): void {
  request.outcome = 'served';
  request.messageId = message.id;
  request.usage = billFor(message.usage);
}

export async function deliver(
  answer: Answer,
  request: SimulatedRequest,
  response: ServerResponse,
): Promise<void> {
  if (request.outcome === 'abandoned') return;
  response.setHeader('request-id', request.requestId);
  if ('error' in answer) {
    recordOutcome(request, 'error');
    if (answer.error === 'hangup') response.destroy();
    else sendJson(response, answer.error === 'expired' ? 504 : answer.error, answer.body, answer.headers);
    return;
  }

  const streams = request.via === 'stream' && !answer.asJson;
  if (streams) await streamContent(answer, request, response);
  await answer.midStream?.();
  answer.onEnd?.();
  if (request.outcome !== 'pending') return;
  if (answer.fault && answer.fault !== 'reset_after_stop') return breakOff(answer.fault, request, response);

  markServed(request, answer);
  if (!streams) {
    sendJson(response, 200, answer.message, answer.headers);
    return;
  }
  const ending = answer.tail.map(frame).join('');
  if (answer.fault) await reset(response, ending);
  else response.end(ending);
}

async function streamContent(
  { message, head, delayMs, thinkingMs, headers }: Success,
  request: SimulatedRequest,
  response: ServerResponse,
): Promise<void> {
  request.messageId = message.id;
  request.usage = billFor(head[0]?.message?.usage ?? {});
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache', ...headers });
  if (!delayMs && !thinkingMs) {
    response.write(head.map(frame).join(''));
    return;
  }
  for (const event of head) {
    if (request.outcome !== 'pending') return;
    response.write(frame(event));
    if (delayMs) await sleep(delayMs, undefined, { ref: false });
    if (thinkingMs && event.content_block?.type === 'thinking') {
      const timer = startPings(response);
      await sleep(thinkingMs, undefined, { ref: false });
      clearInterval(timer);
    }
  }
}

async function breakOff(
  fault: Success['fault'],
  request: SimulatedRequest,
  response: ServerResponse,
): Promise<void> {
  const streams = request.via === 'stream';
  if (fault === 'pings' && streams) startPings(response);
  // These two last until the client hangs up.
  if (fault === 'stall' || fault === 'pings') return;

  recordOutcome(request, 'broken');
  if (!streams) response.destroy();
  else if (fault === 'reset') await reset(response, frame({ type: 'ping' }));
  else if (fault === 'overloaded') response.end(frame(errorBody({ status: 529 }, request.requestId)));
  else if (fault === 'garbage') response.end('event: message_delta\ndata: {"type":<garbage>\n\n');
  else response.end();
}

function startPings(response: ServerResponse): NodeJS.Timeout {
  const timer = setInterval(() => response.write(frame({ type: 'ping' })), PING_INTERVAL_MS);
  response.once('close', () => clearInterval(timer));
  return timer;
}

async function reset(response: ServerResponse, lastWords: string): Promise<void> {
  await new Promise((flushed) => response.write(lastWords, flushed));
  await sleep(READING_TIME_MS);
  response.destroy();
}

function frame(event: WireEvent): string {
  return `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}
