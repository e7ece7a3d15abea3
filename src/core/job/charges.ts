/** Who pays for a run that several batches have worked on. A request is charged to the execution that sent it. */
import { lostOf } from '../conversation/lost-attempts.js';
import type { Attempt } from '../log/conversation-records.js';
import type { RunState } from '../log/run-state.js';
import type { Charge, Charges } from '../log/side-runs.js';
import { groupBy } from '../mapping.js';
import { sumUsd, toUsd } from '../usage.js';

export const NO_CHARGE: Charge = { costUsd: 0, lost: { attempts: 0, costUsd: 0, estimatedCostUsd: 0 } };

/**
 * What each execution of a run has cost, by its token, side runs included. `inFlight` is the attempt that a live worker
 * is still making.
 */
export function chargesByExecution({ conversation, sideRuns }: RunState, inFlight?: Attempt): Charges {
  const { segments, unstored } = conversation;
  const parts: [token: string | undefined, Charge][] = [];
  for (const { sent, bill } of segments)
    parts.push([sent.execution, { ...NO_CHARGE, costUsd: toUsd(bill.micros) }]);
  for (const [token, attempts] of groupBy(unstored, ([, { execution }]) => execution)) {
    const { usage, ...lost } = lostOf({ segments, unstored: new Map(attempts) }, inFlight);
    parts.push([token, { costUsd: lost.costUsd, lost }]);
  }
  for (const { spend } of sideRuns.all) parts.push(...Object.entries(spend?.charges ?? {}));
  return addUp(parts);
}

/** What the batches that reuse a run have paid for it, by their ids. */
export function paidByOthers(run: RunState, inFlight?: Attempt): Charges | undefined {
  const payers = new Map(run.executions.flatMap(({ token, paidBy }) => (paidBy ? [[token, paidBy]] : [])));
  if (payers.size === 0) return undefined;
  const charges = Object.entries(chargesByExecution(run, inFlight));
  return addUp(charges.map(([token, charge]) => [payers.get(token), charge]));
}

/** The part of a run's cost that the batch which began it pays: all that the other batches did not. */
export function remainderOf(totals: Charge, paidBy: Charges): Charge {
  return Object.values(paidBy).reduce(
    (rest, paid) => addCharge(rest, paid, -1),
    addCharge(NO_CHARGE, totals),
  );
}

export function addCharge(sum: Charge, { costUsd, lost }: Charge, sign: 1 | -1 = 1): Charge {
  return {
    costUsd: sumUsd([sum.costUsd, sign * costUsd]),
    lost: {
      attempts: sum.lost.attempts + sign * lost.attempts,
      costUsd: sumUsd([sum.lost.costUsd, sign * lost.costUsd]),
      estimatedCostUsd: sumUsd([sum.lost.estimatedCostUsd, sign * lost.estimatedCostUsd]),
    },
  };
}

function addUp(parts: [payer: string | undefined, Charge][]): Charges {
  const sums = new Map<string, Charge>();
  for (const [payer, charge] of parts)
    if (payer !== undefined) sums.set(payer, addCharge(sums.get(payer) ?? NO_CHARGE, charge));
  return Object.fromEntries(sums);
}
