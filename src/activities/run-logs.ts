import { activityInfo, ApplicationFailure } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import type { Ref } from '../core/protocol.js';
import { type Executed, hasExecution, isOpen } from '../core/records.js';
import type { RunLog, Store } from '../store/store.js';

/** The logs of the runs in flight, so that a step reads only what is new. Any of them can be read again. */
export class RunLogs {
  readonly #cache = new LRUCache<string, RunLog>({
    max: 10_000,
    maxSize: 512e6,
    sizeCalculation: (log) => log.bytes + 1,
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

export function assertInStore(state: Executed, ref: Ref, store: Store): void {
  if (!hasExecution(state, ref.execution)) throw wrongStore(ref.id, store);
}

export function wrongStore(id: string, store: Store): ApplicationFailure {
  return ApplicationFailure.nonRetryable(
    `A worker's store (${store.storage.location}) does not have ${id}. Give workers and clients the same LONGHAUL_STORE.`,
    'wrong_store',
  );
}

/** Keeps a worker that wakes up late from spending for an execution that is over. */
export function assertOpen(state: Executed, ref: Ref): void {
  if (!isOpen(state, ref.execution)) throw superseded(ref);
}

export function superseded({ id }: Ref): ApplicationFailure {
  return ApplicationFailure.nonRetryable(
    `This execution of ${id} has ended, or a newer one has taken over.`,
    'superseded',
  );
}
