import { activityInfo } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import type { Ref } from '../core/protocol.js';
import { assertInStore } from '../lifecycle/worker-checks.js';
import type { RunLog, Store } from '../store/store.js';

/** Counting this much for each log keeps at most about 10,000. The cache's own `max` would slow down every step. */
const LEAST_LOG_BYTES = 50_000;

/** The logs of the runs in flight, so that a step reads only what is new. Any of them can be read again. */
export class RunLogs {
  readonly #cache = new LRUCache<string, RunLog>({
    maxSize: 512e6,
    sizeCalculation: (log) => log.bytes + LEAST_LOG_BYTES,
    // In a fleet, only the worker that finishes a run hears of its end.
    ttl: 20 * 60_000,
    ttlAutopurge: true,
  });

  constructor(private readonly store: Store) {}

  /** The log, whether or not anything is in it yet. */
  async load(id: string): Promise<RunLog> {
    const log = await (this.#cache.get(cacheKey()) ?? this.store.run(id)).sync();
    // Setting the same value again would not update its size.
    this.#cache.delete(cacheKey());
    this.#cache.set(cacheKey(), log);
    return log;
  }

  async open(ref: Ref): Promise<RunLog> {
    const log = await this.load(ref.id);
    assertInStore(log.state, ref, this.store);
    return log;
  }

  forget(): void {
    this.#cache.delete(cacheKey());
  }
}

/** By workflow run, not by id: a pruned id can be used again. */
function cacheKey(): string {
  return activityInfo().workflowExecution?.runId ?? '';
}
