import type { PendingCall } from '../../core/job/result.js';
import type { RunState } from '../../core/log/run-state.js';
import type { CitedText } from '../../evidence/claims.js';

/** What a deep run's result shows. Its parent's log keeps it, so that reading it needs no side run. */
export interface DeepReport {
  passages: CitedText[];
  /** The writer's JSON, for a job with an output schema. */
  json?: string;
  /** The side run that wrote it. */
  writer?: string;
  /** The questions that it has no research on, and why. */
  notCovered: string[];
  warnings: string[];
  pending: PendingCall[];
}

export function deepReportOf({ sideRuns }: RunState): DeepReport | undefined {
  return sideRuns.resultOf({ task: 'write' })?.findings as DeepReport | undefined;
}
