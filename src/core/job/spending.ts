/** A job's spending: that of its own conversation, and of its side runs. */
import { isLost } from '../conversation/lost-attempts.js';
import type { Conversation } from '../log/conversation.js';
import type { RunState } from '../log/run-state.js';
import type { Purchase, Spending } from '../usage.js';

export function spendingOf({ conversation, model, sideRuns }: RunState): Spending {
  const sides = sideRuns.all.flatMap(({ spend }) => spend?.spending ?? []);
  return addSpending([spendingIn(conversation, model), ...sides]);
}

function spendingIn({ segments, unstored }: Conversation, model: string): Spending {
  const paid = [...segments, ...[...unstored.values()].filter(isLost)];
  return {
    requests: segments.length + unstored.size,
    responses: segments.length,
    savedMicros: sumOf(segments, ({ bill }) => bill.savedMicros),
    unpriced: [...new Set(segments.flatMap(({ bill }) => bill.unpriced ?? []))],
    purchases: byMinute(paid.flatMap(({ at, bill }) => (bill ? { at, model, micros: bill.micros } : []))),
  };
}

function addSpending(parts: Spending[]): Spending {
  return {
    requests: sumOf(parts, ({ requests }) => requests),
    responses: sumOf(parts, ({ responses }) => responses),
    savedMicros: sumOf(parts, ({ savedMicros }) => savedMicros),
    unpriced: [...new Set(parts.flatMap(({ unpriced }) => unpriced))],
    purchases: byMinute(parts.flatMap(({ purchases }) => purchases)),
  };
}

/** Keeps the summary of a run with thousands of responses small. */
function byMinute(purchases: Purchase[]): Purchase[] {
  const minutes = new Map<string, Purchase>();
  for (const { at, model, micros } of purchases.toSorted((a, b) => a.at.localeCompare(b.at))) {
    const key = `${at.slice(0, 'YYYY-MM-DDTHH:MM'.length)} ${model}`;
    minutes.set(key, { at, model, micros: micros + (minutes.get(key)?.micros ?? 0) });
  }
  return [...minutes.values()];
}

function sumOf<T>(items: T[], amountOf: (item: T) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}
