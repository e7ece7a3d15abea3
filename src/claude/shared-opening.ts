/** What a run's first request has in common with those of other runs, so that the prompt cache holds it once. */
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { BetaCacheControlEphemeral, BetaContentBlockParam } from '@anthropic-ai/sdk/resources/beta';
import { LRUCache } from 'lru-cache';
import type { FrozenJob, RequestParams } from '../core/job/job.js';

/** A little under the shortest life of a cache entry, which each read renews. */
const ENTRY_LIFE_MS = 270_000;

type Opening = Pick<RequestParams, 'system' | 'messages'>;

/** The job's system prompt and messages, with a block that ends where the shared part does, and `mark` on it. */
export function openingOf({ params, shared }: FrozenJob, mark?: BetaCacheControlEphemeral): Opening {
  const { system, messages } = params;
  const [first] = messages;
  if (!shared || first?.role !== 'user' || typeof first.content === 'string') return { system, messages };

  const content = first.content.flatMap((block, index) =>
    index === shared.blocks && shared.characters ? splitAt(shared.characters, block) : block,
  );
  const last = shared.characters ? shared.blocks : shared.blocks - 1;
  const marked = content.map((block, index) =>
    mark && index === last ? { ...block, cache_control: mark } : block,
  );
  const marksSystem = mark && last < 0 && typeof system === 'string';
  return {
    system: marksSystem ? [{ type: 'text', text: system, cache_control: mark }] : system,
    messages: messages.with(0, { ...first, content: marked }),
  };
}

/** The character at `index` is a line break, and the gap between two blocks takes its place. */
function splitAt(index: number, block: BetaContentBlockParam): BetaContentBlockParam[] {
  if (block.type !== 'text') return [block];
  return [block.text.slice(0, index), block.text.slice(index + 1)].map((text) => ({ type: 'text', text }));
}

/** A cache entry can be read only once its response has begun, so on each worker one run goes ahead of the rest. */
export class CacheWarmer {
  /** Resolves to whether the run that went ahead has written the entry. */
  readonly #ahead = new LRUCache<string, Promise<boolean>>({
    max: 1000,
    ttl: ENTRY_LIFE_MS,
    updateAgeOnGet: true,
  });

  /** Waits for the run that is ahead. If there is none this one is, and gets a function to say how it went. */
  async takePlace(
    job: FrozenJob,
    { longestMs, signal }: { longestMs: number; signal: AbortSignal },
  ): Promise<((hasBegun: boolean) => void) | undefined> {
    const key = keyOf(job);
    let patience: Promise<true> | undefined;
    for (let ahead = this.#ahead.get(key); ahead; ahead = this.#ahead.get(key)) {
      patience ??= sleep(longestMs, true as const, { signal, ref: false }).catch(() => true as const);
      if (await Promise.race([ahead, patience])) return undefined;
    }
    let settle: ((hasBegun: boolean) => void) | undefined;
    this.#ahead.set(key, new Promise((resolve) => (settle = resolve)));
    return (hasBegun) => {
      if (settle && !hasBegun) this.#ahead.delete(key);
      settle?.(hasBegun);
      settle = undefined;
    };
  }
}

function keyOf(job: FrozenJob): string {
  const { params, shared } = job;
  const content = openingOf(job).messages[0]?.content ?? [];
  const blocks = content.slice(0, (shared?.blocks ?? 0) + (shared?.characters ? 1 : 0));
  return createHash('sha256')
    .update(JSON.stringify([params.model, params.tools, params.system, blocks]))
    .digest('hex');
}
