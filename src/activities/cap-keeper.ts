/** Holds a worker's requests to the store's monthly caps. Every model call passes here, whatever it is for. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { costOfAttempt, isLost } from '../core/conversation/lost-attempts.js';
import type { Spend } from '../core/job/limits.js';
import type { CapNote } from '../core/job/notes.js';
import type { Ending } from '../core/job/result.js';
import type { Attempt } from '../core/log/conversation-records.js';
import type { RunState } from '../core/log/run-state.js';
import { admission, type Hold, isNear, isReached, type Standing } from '../core/log/spend-cap.js';
import { SHARE_RULES } from '../core/pool/shares.js';
import type { Prices } from '../core/prices.js';
import { toUsd } from '../core/usage.js';
import { worstCaseOfRead } from '../jobs/page-reads.js';
import type { Reader } from '../queries/reader.js';
import { abandoned, abandonedHolds, attemptOf, reestimated } from '../queries/spend-caps.js';
import type { SpendCaps } from '../store/spend-caps.js';

const LOOK_EVERY_MS = 250;
/** Searching for abandoned holds reads a log for each, so it pauses for this long, or ten times as long as it took. */
const SEARCH_PAUSE_MS = 2000;

/** `usual` is what the requests of other runs have lately cost. */
export function holdFor(run: RunState, usual: Spend | undefined, prices: Prices): Hold {
  const dearest = Math.max(usual?.micros ?? 0, ...run.conversation.segments.map(({ bill }) => bill.micros));
  const likely = dearest > 0 ? dearest * SHARE_RULES.timesAverage : SHARE_RULES.requestMicros;
  const micros = worstCaseOfRead(run, run.execution?.economy ?? false, prices)?.micros ?? likely;
  return { id: randomUUID(), run: run.id, tag: run.job.tag ?? null, micros, mustFit: run.job.expectsPdf };
}

export class CapKeeper {
  readonly #caps: SpendCaps;
  #nextSearchAt = 0;

  constructor(private readonly reader: Reader) {
    this.#caps = reader.store.spendCaps;
  }

  async hold(run: RunState, hold: Hold): Promise<ReturnType<typeof admission> | 'no_cap'> {
    if (!(await this.#caps.exist())) return 'no_cap';
    // A run makes one request at a time, so any hold that it still has is that of a worker that died.
    const ledger = await this.#caps.ledger();
    const earlier = [...ledger.holds.values()].filter((each) => each.run === run.id && !each.isAbandoned);
    if (earlier.length > 0)
      await this.#caps.abandon([...earlier.map((each) => abandoned(each, run)), ...reestimated(ledger, run)]);

    const verdict = await this.#caps.hold(hold);
    return verdict === 'wait' && (await this.#freeAbandoned()) ? this.#caps.hold(hold) : verdict;
  }

  /** Returns when asking again is worth it, or after `longestMs`. */
  async waitForRoom(hold: Hold, longestMs: number, signal: AbortSignal): Promise<void> {
    // On Node 20, a timeout signal that only `AbortSignal.any` refers to is garbage collected and never fires.
    const deadline = Date.now() + longestMs;
    while (!signal.aborted && Date.now() < deadline) {
      if (admission(await this.#caps.standingsFor(hold.tag), hold) !== 'wait') return;
      const waitMs = Math.min(LOOK_EVERY_MS, deadline - Date.now());
      await sleep(Math.max(0, waitMs), undefined, { signal }).catch(() => undefined);
    }
  }

  /** For an attempt that has ended. */
  async charge(run: RunState, attempt: Attempt): Promise<void> {
    const { job, conversation } = run;
    if (attempt.hold !== undefined) {
      const ledger = await this.#caps.ledger();
      const hold = ledger.holds.get(attempt.hold);
      // What it is counted at will change with the run's first segment, so its hold stays.
      if (hold && conversation.segments.length === 0 && isLost(attempt))
        return this.#caps.abandon([abandoned(hold, run)]);
      const earlier = reestimated(ledger, run);
      if (earlier.length > 0) await this.#caps.abandon(earlier);
    }
    // An attempt that began while there was no cap holds nothing.
    await this.#caps.charge(attempt.hold ?? attempt.attempt, {
      tag: job.tag ?? null,
      micros: costOfAttempt(conversation, attempt),
    });
  }

  async releaseIfUnused(run: RunState, hold: Hold): Promise<void> {
    if (!attemptOf(hold, run)) await this.#caps.charge(hold.id, { tag: hold.tag, micros: 0 });
  }

  /** The note for a run that is ending, if a cap has stopped it or is nearly reached. */
  async noteFor({ job }: RunState, ending: Ending): Promise<CapNote | undefined> {
    const standings = await this.#caps.standingsFor(job.tag ?? null);
    const leftOf = ({ capMicros, spentMicros }: Standing): number => capMicros - spentMicros;
    const [tightest] = standings.sort((a, b) => leftOf(a) - leftOf(b));
    // A run that another limit stopped may have been denied its write-up by the cap.
    if (tightest && ending.status === 'aborted' && (ending.reason === 'spend_cap' || isReached(tightest)))
      return noteOn('spend_cap_reached', tightest);
    const near = standings.find(isNear);
    return near && noteOn('spend_cap_near', near);
  }

  /** Marks the holds of dead workers as abandoned, and says whether there were any. */
  async #freeAbandoned(): Promise<boolean> {
    const began = Date.now();
    if (began < this.#nextSearchAt) return false;
    this.#nextSearchAt = Infinity;
    try {
      const holds = await abandonedHolds(this.reader, await this.#caps.ledger());
      await this.#caps.abandon(holds);
      return holds.length > 0;
    } finally {
      this.#nextSearchAt = Date.now() + Math.max(SEARCH_PAUSE_MS, 10 * (Date.now() - began));
    }
  }
}

function noteOn(kind: CapNote['kind'], { tag, capMicros }: Standing): CapNote {
  return { kind, tag, capUsd: toUsd(capMicros) };
}
