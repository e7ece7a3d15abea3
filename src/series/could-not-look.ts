/** Research that could not look has not answered its row, so a long max age does not keep it. */
import type { RunState } from '../core/log/run-state.js';
import { claimsOf } from '../evidence/claims.js';
import { lookupsOf } from '../evidence/lookups.js';
import { rowOf } from '../tasks/cells/result.js';
import { DEFAULT_MAX_AGE_MS } from './request.js';

/** Whether all its cells are `could_not_look`, or all its lookups failed. False once a repair has found a value. */
export async function couldNotLook(run: RunState, load: (id: string) => Promise<RunState>): Promise<boolean> {
  const cells = rowOf(run).map(({ cell }) => cell);
  if (cells.some(({ evidence }) => evidence.length > 0)) return false;
  if (cells.length > 0 && cells.every(({ doubt }) => doubt === 'could_not_look')) return true;
  // This spares the reading of a deep run's branches.
  if (claimsOf(run, 'completed').length > 0) return false;
  const { hasLooked, hasGaps } = await lookupsOf(run, load);
  return hasGaps && !hasLooked;
}

/**
 * How long such research is kept before the row is tried again. It ended `at`, and the row has been unable to look
 * `since`. The wait doubles each time, so that a page which is gone for good is not paid for every night.
 */
export function retryAfterMs(at: string, since: string): number {
  return DEFAULT_MAX_AGE_MS + Date.parse(at) - Date.parse(since);
}
