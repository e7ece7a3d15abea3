/** Converts between a whole message and the events that stream it. */
import { isCall } from './blocks.js';
import type { Block } from './types.js';
import type { Usage } from './usage.js';

const SHORTEST_DELTA = 48;
const MOST_DELTAS = 40;

export interface WireMessage {
  id: string;
  content: Block[];
  stop_reason: string | null;
  container?: { id: string; expires_at: string } | null;
  usage: Usage;
  [field: string]: unknown;
}

export interface WireEvent {
  type: string;
  index?: number;
  message?: WireMessage;
  content_block?: Block;
  delta?: Partial<Block> & { partial_json?: string; signature?: string; citation?: object };
  usage?: Usage;
  [field: string]: unknown;
}

export function startEvent(message: WireMessage, usage: Usage): WireEvent {
  const { incomplete_content, ...rest } = message;
  const unknownYet = { stop_reason: null, stop_sequence: null, stop_details: null, container: null };
  const incomplete = incomplete_content ? { incomplete_content: [] } : {};
  return { type: 'message_start', message: { ...rest, ...unknownYet, ...incomplete, content: [], usage } };
}

export function endEvents(message: WireMessage): WireEvent[] {
  const { stop_reason, stop_sequence = null, stop_details = null, container = null } = message;
  const { cache_creation, service_tier, ...usage } = message.usage;
  return [
    { type: 'message_delta', delta: { stop_reason, stop_sequence, stop_details, container }, usage },
    { type: 'message_stop' },
  ];
}

/** What a block streams in pieces. A cut call has only half of its input. */
export function streamedText(block: Block, cut: boolean): string {
  if (!isCall(block)) return block.text ?? block.thinking ?? '';
  const characters = Array.from(JSON.stringify(block.input ?? {}));
  return characters.slice(0, cut ? Math.floor(characters.length / 2) : undefined).join('');
}

export function blockEvents(
  block: Block,
  index: number,
  { cut = false, replayed = false, incomplete = false } = {},
): WireEvent[] {
  const text = streamedText(block, cut);
  const shown = replayed ? streamedText(block, true) : '';
  const delta = (delta: WireEvent['delta'], again = false): WireEvent => ({
    type: 'content_block_delta',
    index,
    delta,
    ...(again && { replayed: true }),
  });
  const pieces = (type: string, field: string): WireEvent[] => [
    ...split(shown).map((piece) => delta({ type, [field]: piece }, true)),
    ...split(text.slice(shown.length)).map((piece) => delta({ type, [field]: piece })),
  ];
  const framed = (emptied: Partial<Block>, deltas: WireEvent[]): WireEvent[] => [
    { type: 'content_block_start', index, content_block: { ...block, ...emptied } },
    ...deltas,
    { type: 'content_block_stop', index, ...(incomplete && { incomplete }) },
  ];

  if (isCall(block)) return framed({ input: {} }, pieces('input_json_delta', 'partial_json'));
  if (block.type === 'text') {
    const citations = (block.citations ?? []) as object[];
    const cited = citations.map((citation) => delta({ type: 'citations_delta', citation }, replayed));
    return framed({ text: '', ...(cited.length > 0 && { citations: [] }) }, [
      ...cited,
      ...pieces('text_delta', 'text'),
    ]);
  }
  if (block.type === 'thinking') {
    const signed = cut ? [] : [delta({ type: 'signature_delta', signature: block.signature as string })];
    return framed({ thinking: '', signature: '' }, [...pieces('thinking_delta', 'thinking'), ...signed]);
  }
  if (block.type === 'compaction') {
    const { content, encrypted_content } = block;
    return framed({ content: null, encrypted_content: null }, [
      delta({ type: 'compaction_delta', content, encrypted_content }),
    ]);
  }
  return framed({}, []);
}

function split(text: string): string[] {
  const size = Math.max(SHORTEST_DELTA, Math.ceil(text.length / MOST_DELTAS));
  const pieces: string[] = [];
  for (let start = 0; start < text.length;) {
    const endsInsidePair = (text.codePointAt(start + size - 1) ?? 0) > 0xffff;
    const end = start + size + (endsInsidePair ? 1 : 0);
    pieces.push(text.slice(start, end));
    start = end;
  }
  return pieces;
}

/** The message that a recorded stream adds up to, if it began one. */
export function accumulate(events: WireEvent[]): WireMessage | undefined {
  const message = structuredClone(events.find(({ type }) => type === 'message_start')?.message);
  if (!message) return undefined;
  const inputs = new Map<Block, string>();
  for (const { type, index = -1, content_block: started, delta = {}, usage = {} } of events) {
    const block = message.content[index];
    if (started) message.content.push({ ...started });
    else if (type === 'message_delta') {
      Object.assign(message, delta);
      Object.assign(
        message.usage,
        Object.fromEntries(Object.entries(usage).filter(([, count]) => count !== null)),
      );
    } else if (block) {
      const { type: kind, text, thinking, citation, partial_json: json, ...whole } = delta;
      if (text) block.text = (block.text ?? '') + text;
      if (thinking) block.thinking = (block.thinking ?? '') + thinking;
      if (citation) block.citations = [...((block.citations ?? []) as object[]), citation];
      if (json) inputs.set(block, (inputs.get(block) ?? '') + json);
      Object.assign(block, whole);
    }
  }
  for (const [block, json] of inputs) block.input = parseInput(json);
  return message;
}

function parseInput(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    // The recording was cut inside this call.
    return {};
  }
}
