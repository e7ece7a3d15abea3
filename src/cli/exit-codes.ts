import type { BatchResult, Status } from '../index.js';

export const EXIT = {
  ok: 0,
  failed: 1,
  usage: 2,
  unfinished: 3,
  refused: 4,
  timeout: 124,
  interrupted: 130,
} as const;

const BY_STATUS: Record<Status, number> = {
  completed: EXIT.ok,
  failed: EXIT.failed,
  aborted: EXIT.unfinished,
  truncated: EXIT.unfinished,
  needs_approval: EXIT.unfinished,
  cancelled: EXIT.unfinished,
  refused: EXIT.refused,
};

export function exitCodeOf(result: { status: Status } | BatchResult): number {
  if ('status' in result) return BY_STATUS[result.status];
  const isWhole = result.counts.completed === result.jobs.length && !result.unfilledCells;
  return isWhole ? EXIT.ok : EXIT.unfinished;
}
