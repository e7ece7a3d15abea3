/** Where this month stands against each cap. */
import { costOfAttempt } from '../core/conversation/lost-attempts.js';
import { ignoreUnreadable } from '../core/errors.js';
import type { LiveStatus } from '../core/job/result.js';
import { attemptInFlight } from '../core/job/totals.js';
import type { Attempt } from '../core/log/conversation-records.js';
import type { RunState } from '../core/log/run-state.js';
import { type Hold, Ledger, thisMonth } from '../core/log/spend-cap.js';
import { toUsd } from '../core/usage.js';
import { mapInOrder, type Reader } from './reader.js';

export interface SpendCap {
  /** Null for the cap on all work in the store. */
  tag: string | null;
  /** As YYYY-MM, in UTC. */
  month: string;
  capUsd: number;
  /** This includes pruned runs, and lost attempts at their estimate. */
  spentUsd: number;
  /** Held for the requests that are in flight. */
  reservedUsd: number;
}

export async function readSpendCaps(reader: Reader): Promise<SpendCap[]> {
  const { spendCaps } = reader.store;
  if (!(await spendCaps.exist())) return [];
  const ledger = new Ledger();
  ledger.apply((await spendCaps.ledger()).snapshot);
  ledger.apply({ type: 'holds', holds: await abandonedHolds(reader, ledger) });
  return ledger
    .standings(spendCaps.settings.state.micros)
    .map(({ tag, capMicros, spentMicros, heldMicros }) => ({
      tag,
      month: thisMonth(),
      capUsd: toUsd(capMicros),
      spentUsd: toUsd(spentMicros),
      reservedUsd: toUsd(heldMicros),
    }))
    .sort((a, b) => (a.tag ?? '').localeCompare(b.tag ?? ''));
}

/** The holds that no living worker will charge, each at what its attempt is known or thought to have cost. */
export async function abandonedHolds(reader: Reader, ledger: Ledger): Promise<Hold[]> {
  const open = [...ledger.holds.values()].filter(({ isAbandoned }) => !isAbandoned);
  const found = await mapInOrder(open, async (hold): Promise<Hold[]> => {
    const log = await reader.store.run(hold.run).sync().catch(ignoreUnreadable);
    if (!log) return [{ ...hold, isAbandoned: true }];
    const isGone = !isInUse(hold, log.state, await reader.liveStatus(log));
    return isGone ? [abandoned(hold, log.state), ...reestimated(ledger, log.state)] : [];
  });
  return found.flat();
}

export function abandoned(hold: Hold, run: RunState): Hold {
  const attempt = attemptOf(hold, run);
  return { ...hold, micros: attempt ? costOfAttempt(run.conversation, attempt) : 0, isAbandoned: true };
}

/** A run's abandoned holds whose estimate has changed. Until its first segment, there may have been nothing to go by. */
export function reestimated(ledger: Ledger, run: RunState): Hold[] {
  return [...ledger.holds.values()]
    .filter((hold) => hold.run === run.id && hold.isAbandoned)
    .flatMap((hold) => {
      const now = abandoned(hold, run);
      return now.micros > hold.micros ? now : [];
    });
}

/** The money is held just before the attempt is written, so there may be none. */
export function attemptOf({ id }: Hold, { conversation }: RunState): Attempt | undefined {
  return conversation.attempts.find(({ hold }) => hold === id);
}

function isInUse(hold: Hold, run: RunState, status: LiveStatus): boolean {
  const attempt = attemptOf(hold, run);
  const isOpen = attempt === attemptInFlight(run, status) || attempt === run.conversation.openMessageBatch;
  return status === 'running' && (!attempt || isOpen);
}
