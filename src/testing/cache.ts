import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { isThinking } from './blocks.js';
import { asBlocks, type Conversation } from './conversation.js';
import { canonical, hash, orderedJson } from './digest.js';
import { rejectIf } from './errors.js';
import type { Block } from './types.js';

const LIFETIME_MS = { '5m': 300_000, '1h': 3_600_000 };
const LOOKBACK_BLOCKS = 20;
const MINIMUM_TOKENS: [RegExp, number][] = [
  [/opus-4-[56]|haiku-4-5/, 4096],
  [/opus-4-7/, 2048],
  [/opus-4-8|sonnet-4|sonnet-5$/, 1024],
];

type Ttl = keyof typeof LIFETIME_MS;

/** The prompt up to and including one block; `ttl` is set where that block is a breakpoint. */
export interface Prefix {
  key: string;
  tokens: number;
  ttl: Ttl | undefined;
}

export interface CacheUse {
  read: number;
  written: number;
  writtenForAnHour: number;
}

/** Lists a request's prefixes in the order tools, system, messages, and refuses illegal breakpoints. */
export function readPrefixes(body: MessageCreateParams, conversation: Conversation): Prefix[] {
  const prefixes: Prefix[] = [];
  let key = body.model;
  let tokens = 0;
  const add = (block: object, identity: string, size: number): Prefix => {
    key = hash(key, identity);
    tokens += size;
    const prefix = { key, tokens, ttl: ttlOf(block) };
    prefixes.push(prefix);
    return prefix;
  };

  for (const part of [...(body.tools ?? []), ...asBlocks(body.system)]) {
    add(part, orderedJson(part), Math.floor(canonical(part).length / 4));
  }
  key = hash(key, canonical([body.tool_choice ?? { type: 'auto' }, body.thinking, body.output_config]));
  let lastCacheable: Prefix | undefined;
  for (const { block, digest, tokens: size } of conversation.entries) {
    const prefix = add(block, digest + hiddenFromDigest(block), size);
    if (!isThinking(block)) lastCacheable = prefix;
  }

  const automatic = ttlOf(body);
  if (automatic && lastCacheable) {
    rejectIf(
      (lastCacheable.ttl ?? automatic) !== automatic,
      "The top-level `cache_control` conflicts with the last block's",
    );
    lastCacheable.ttl = automatic;
  }
  const ttls = prefixes.flatMap(({ ttl }) => ttl ?? []);
  rejectIf(
    ttls.length > 4,
    `A maximum of 4 blocks with \`cache_control\` may be provided. Found ${ttls.length}`,
  );
  rejectIf(ttls.join().includes('5m,1h'), 'A 1h `cache_control` block must not come after a 5m one');
  return prefixes;
}

function ttlOf(holder: object): Ttl | undefined {
  const mark = (holder as { cache_control?: { ttl?: Ttl } | null }).cache_control;
  return mark ? (mark.ttl ?? '5m') : undefined;
}

/** Outer white space and the key order of a call's input leave signatures whole, but miss the cache. */
function hiddenFromDigest(block: Block): string {
  return block.text === undefined ? orderedJson(block.input) : String(block.text.length);
}

export class PromptCache {
  readonly #entries = new Map<string, { readableAt: number; usedAt: number; ttl: Ttl }>();

  /** How many tokens a request would read, without reading them. */
  peek(prefixes: Prefix[], at: number): number {
    if (!prefixes.some(({ ttl }) => ttl)) return 0;
    const isLive = ({ key }: Prefix): boolean => {
      const entry = this.#entries.get(key);
      return entry !== undefined && at - entry.usedAt < LIFETIME_MS[entry.ttl];
    };
    return prefixes.findLast(isLive)?.tokens ?? 0;
  }

  /**
   * Reads the longest live prefix, and writes every breakpoint. Lifetimes count from the start of the request, but
   * only a request that arrives once this response has begun can read what it writes.
   */
  use(prefixes: Prefix[], { model, at }: { model: string; at: number }): CacheUse {
    const minimum = MINIMUM_TOKENS.find(([models]) => models.test(model))?.[1] ?? 512;
    const breakpoints = prefixes.flatMap(({ key, tokens, ttl }, index) =>
      ttl && tokens >= minimum ? [{ key, tokens, ttl, index }] : [],
    );
    let read = 0;
    for (const { index } of breakpoints) {
      for (const { key, tokens } of prefixes.slice(Math.max(0, index + 1 - LOOKBACK_BLOCKS), index + 1)) {
        const entry = this.#entries.get(key);
        if (!entry || at < entry.readableAt || at - entry.usedAt >= LIFETIME_MS[entry.ttl]) continue;
        entry.usedAt = at;
        read = Math.max(read, tokens);
      }
    }
    for (const { key, ttl } of breakpoints) {
      const readableAt = this.#entries.get(key)?.readableAt ?? Date.now();
      this.#entries.set(key, { readableAt, usedAt: at, ttl });
    }
    const writtenUpTo = (last?: { tokens: number }): number => Math.max(0, (last?.tokens ?? 0) - read);
    return {
      read,
      written: writtenUpTo(breakpoints.at(-1)),
      writtenForAnHour: writtenUpTo(breakpoints.findLast(({ ttl }) => ttl === '1h')),
    };
  }
}
