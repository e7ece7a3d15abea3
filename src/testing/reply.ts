/** Turns a scripted reply into the message and events that answer one request. */
import { blocks, isCall, isServerCall, isServerResult, lateResult } from './blocks.js';
import type { CacheUse } from './cache.js';
import { type Position, positionAfter, readEntry } from './conversation.js';
import { randomId } from './digest.js';
import {
  blockEvents,
  endEvents,
  startEvent,
  streamedText,
  type WireEvent,
  type WireMessage,
} from './events.js';
import { withOversizeFetchesFailed, withUnseenFetchesFailed } from './fetch-rules.js';
import type { Submission } from './message-rules.js';
import type { Checkpoint } from './resumption.js';
import { sign } from './signatures.js';
import type { Block, Reply, SimulatedRequest } from './types.js';
import { meter } from './usage.js';

const RESUMABLE_STOPS = ['max_tokens', 'server_timeout', 'pause_turn'];

export interface Accepted extends Submission {
  request: SimulatedRequest;
  /** The calls of the conversation that have no result yet. */
  waiting: Block[];
  /** The block that a resumption token stands for. */
  replayed: Block | undefined;
}

export interface Composed {
  message: WireMessage;
  /** The events up to the end of the content. */
  head: WireEvent[];
  tail: WireEvent[];
}

interface Circumstances {
  cache: CacheUse;
  issueToken: (checkpoint: Checkpoint) => string;
  strictFetch: boolean;
  contextWindow: number;
}

export function compose(
  scripted: Reply,
  accepted: Accepted,
  { cache, issueToken, strictFetch, contextWindow }: Circumstances,
): Composed {
  const { request, body, conversation, waiting, replayed } = accepted;
  const reply = afterThinking(scripted, body.max_tokens);
  const resumption = body.resumption?.type === 'enabled';
  const allowed = withUnseenFetchesFailed(draftContent(reply, accepted), accepted, strictFetch);
  const drafts = withOversizeFetchesFailed(allowed, accepted, contextWindow);
  const { content, positions } = signContent(drafts, conversation.end, request.turn);
  const cutBlock = reply.cut ? content.at(-1) : undefined;
  const finished = cutBlock ? content.slice(0, -1) : content;
  const stop = stopReason(reply, [...waiting, ...finished], body.tool_choice?.type === 'none');

  const resume = (): object => {
    if (reply.resumable === false) return { type: 'unavailable' };
    const position = positions[finished.length - 1] ?? conversation.end;
    return { type: 'available', token: issueToken({ turn: request.turn, position, cutBlock }) };
  };
  const usage = meter({
    content,
    cache,
    promptTokens: conversation.tokens,
    scripted: reply.usage,
    tier: request.via === 'batch' ? 'batch' : 'standard',
  });
  const details = stopDetails(stop, resumption ? resume : undefined);
  const message: WireMessage = {
    id: randomId('msg'),
    type: 'message',
    role: 'assistant',
    model: body.model,
    content: cutBlock && !resumption ? [...finished, asCut(cutBlock)] : finished,
    ...(resumption && { incomplete_content: cutBlock ? [asIncomplete(cutBlock)] : [] }),
    stop_reason: stop,
    stop_sequence: reply.stopSequence ?? null,
    stop_details: reply.stopDetails ? { type: stop, ...details, ...reply.stopDetails } : details,
    container: reply.container
      ? { id: reply.container, expires_at: new Date(request.at + 300_000).toISOString() }
      : null,
    usage: usage.final,
  };
  const streamed = content.flatMap((block, index) => {
    const cut = block === cutBlock;
    return blockEvents(block, index, {
      cut,
      incomplete: cut && resumption,
      replayed: drafts[index] === replayed,
    });
  });
  return { message, head: [startEvent(message, usage.first), ...streamed], tail: endEvents(message) };
}

/** Thinking counts against `max_tokens`, so it can leave no room for the content. */
function afterThinking(reply: Reply, maxTokens: number): Reply {
  if ((reply.thinkingTokens ?? 0) < maxTokens) return reply;
  return { content: [blocks.thinking('')], cut: true, usage: { ...reply.usage, outputTokens: maxTokens } };
}

function draftContent(reply: Reply, { body, waiting, replayed }: Accepted): Block[] {
  const usesTool = (block: Block): boolean => isCall(block) || isServerResult(block);
  const scripted = reply.content
    .flat()
    .filter((block) => body.tool_choice?.type !== 'none' || !usesTool(block));
  const answeredByScript = new Set(scripted.map((block) => block.tool_use_id));
  const owed = (calls: Block[]): Block[] =>
    calls.filter((call) => isServerCall(call) && !answeredByScript.has(call.id)).map(lateResult);
  const drafts = [...owed(waiting), ...(replayed ? [replayed, ...owed([replayed])] : []), ...scripted];
  // A result arrives in one piece, so the cut falls in its call.
  const last = drafts.at(-1);
  const cutsCall = reply.cut && last && isServerResult(last) && drafts.slice(-2).some(isServerCall);
  return cutsCall ? drafts.slice(0, -1) : drafts;
}

/** `positions` holds the place after each block. */
function signContent(
  drafts: Block[],
  start: Position,
  turn: number,
): { content: Block[]; positions: Position[] } {
  const content: Block[] = [];
  const positions: Position[] = [];
  for (const draft of drafts) {
    const before = positions.at(-1) ?? start;
    const paired = isServerResult(draft)
      ? { ...draft, tool_use_id: draft.tool_use_id ?? content.findLast(isServerCall)?.id }
      : draft;
    const block = sign(paired, before, turn);
    content.push(block);
    positions.push(positionAfter(readEntry(block, before), 'assistant'));
  }
  return { content, positions };
}

function stopReason({ stop, cut, stopSequence }: Reply, turnSoFar: Block[], toolsForbidden: boolean): string {
  if (toolsForbidden && (stop === 'tool_use' || stop === 'pause_turn')) return 'end_turn';
  if (stop !== undefined) return stop;
  if (cut) return 'max_tokens';
  if (stopSequence !== undefined) return 'stop_sequence';
  return turnSoFar.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
}

function stopDetails(stop: string, resume: (() => object) | undefined): object | null {
  if (stop === 'refusal') {
    return {
      type: stop,
      category: null,
      explanation: null,
      resumption: resume ? { type: 'unavailable' } : null,
    };
  }
  if (!resume) return null;
  return RESUMABLE_STOPS.includes(stop) ? { type: stop, resumption: resume() } : { type: stop };
}

function asCut(block: Block): Block {
  if (isCall(block)) return { ...block, input: {} };
  return block.type === 'thinking' ? { ...block, signature: '' } : block;
}

function asIncomplete(block: Block): Block {
  const type = `incomplete_${block.type}`;
  if (isCall(block))
    return { type, tool_use_id: block.id, name: block.name, partial_json: streamedText(block, true) };
  if (block.type === 'thinking') return { type, thinking: block.thinking };
  return { type, text: block.text, citations: block.citations ?? null };
}
