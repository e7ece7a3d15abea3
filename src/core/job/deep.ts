/** Deep research: a run whose side runs plan, research branches, look for gaps and write the report. */
import { LonghaulError } from '../errors.js';
import { statusAndCostOf } from '../log/side-runs.js';
import type { CitedText } from './claims.js';
import type { Limits } from './limits.js';
import type { StoredList } from './list.js';
import type { Note } from './notes.js';
import type { Research } from './research.js';
import type { Branch, LiveStatus, PendingCall } from './result.js';
import type { RunState } from '../log/run-state.js';
import { dollars } from '../text.js';
import { toMicros } from '../usage.js';

/** What a deep run's log stores about each of its branches. */
export interface BranchAbout {
  question: string;
  /** The first plan is round 0, and each look for gaps is one more. */
  round: number;
}

/** Less would not pay for a plan, one search and a report. */
export const LEAST_DEEP_USD = 0.25;
const WRITER = { share: 0.2, mostMicros: 1_500_000 };

/** The money for writing the report. It is set aside before the branches get theirs, so there is always a report. */
export function writerMicros({ maxCostUsd }: Limits): number {
  return Math.min(WRITER.mostMicros, Math.round(toMicros(maxCostUsd) * WRITER.share));
}

export function assertAffordable({ kind }: Research, { maxCostUsd }: Limits, where = 'The job'): void {
  if (kind !== 'deep' || maxCostUsd >= LEAST_DEEP_USD) return;
  throw new LonghaulError(
    `${where}: a cost limit of ${dollars(maxCostUsd)} is too small for deep research. It needs at least ${dollars(LEAST_DEEP_USD)}, and does better with several dollars.`,
  );
}

/** What a deep run's result shows. Its parent's log keeps it, so that reading it needs no side run. */
export interface DeepReport {
  passages: CitedText[];
  /** The writer's JSON, for a job with an output schema. */
  json?: string;
  /** The side run that wrote it. */
  writer?: string;
  /** The questions that it has no research on, and why. */
  notCovered: string[];
  notes: Note[];
  pending: PendingCall[];
  /** For a run that finds a list. */
  list?: StoredList;
}

export function deepReportOf({ sideRuns }: RunState): DeepReport | undefined {
  const last = sideRuns.resultOf({ task: 'write' }) ?? sideRuns.resultOf({ task: 'list' });
  return last?.findings as DeepReport | undefined;
}

/** `live` is the status to give a branch that has begun and not ended. */
export function branchesOf({ sideRuns }: RunState, live: LiveStatus): (Branch & BranchAbout)[] {
  return sideRuns.of({ task: 'branches' }).map(({ id, about, spend }) => ({
    id,
    ...(about as BranchAbout),
    ...statusAndCostOf(spend, live),
  }));
}
