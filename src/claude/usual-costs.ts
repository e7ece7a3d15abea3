/** What segments have lately cost on this worker, to estimate a lost attempt of a run that has none of its own. */
import { LRUCache } from 'lru-cache';
import { spendOn } from '../core/conversation/lost-attempts.js';
import type { Spend } from '../core/job/limits.js';
import type { Bill } from '../core/log/conversation-records.js';
import type { RunState } from '../core/log/run-state.js';

const REMEMBERED_SEGMENTS = 21;

export class UsualCosts {
  readonly #recent = new LRUCache<string, Spend[]>({ max: 1000 });

  add(run: RunState, bill: Bill): void {
    for (const key of keysOf(run))
      this.#recent.set(key, [...(this.#recent.get(key) ?? []), spendOn(bill)].slice(-REMEMBERED_SEGMENTS));
  }

  /** The median, so that one unusual job does not use up the limits of the others. */
  estimateFor(run: RunState): Spend | undefined {
    if (run.conversation.segments.length > 0) return undefined;
    const [recent = []] = keysOf(run).flatMap((key) =>
      this.#recent.has(key) ? [this.#recent.get(key)] : [],
    );
    return recent.toSorted((a, b) => a.micros - b.micros)[Math.floor(recent.length / 2)];
  }
}

/** The run's own batch is the best guide, and then any run on the same model at the same price. */
function keysOf({ header, job, execution }: RunState): string[] {
  const kind = `${job.params.model} ${execution?.economy ? 'economy' : 'direct'}`;
  return header?.batch === undefined ? [kind] : [`${kind} ${header.batch}`, kind];
}
