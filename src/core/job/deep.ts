/** Deep research: a run whose side runs plan, research branches, look for gaps and write the report. */
import { LonghaulError } from '../errors.js';
import type { Job } from './job.js';
import type { Limits } from './limits.js';
import type { Branch, Evidence, LiveStatus } from './result.js';
import type { RunState } from '../log/run-state.js';
import { dollars } from '../text.js';
import { toMicros } from '../usage.js';

export type DeepTaskName = 'plan' | 'branches' | 'gaps' | 'write';

export interface DeepSettings {
  /** The most questions in the plan, and in each look for gaps. @default 8 */
  branches: number;
  /** The most looks for gaps. @default 2 */
  rounds: number;
  /** Stop as `needs_approval` with the plan, before any branch starts. @default false */
  reviewPlan: boolean;
}

/** What some research found: its own words, and the passages of the sources that they rest on. */
export interface Notes {
  /** The run that they were made from. */
  runId: string;
  subject: string;
  text: string;
  evidence: Evidence[];
}

/** A question about research that is done. Nothing is planned or searched: a part is read in one request. */
export interface Reading {
  parts: Notes[][];
  /** What there are no notes on, and why. */
  notCovered: string[];
}

export type DeepPlan = DeepSettings | Reading;

/** What a branch's parent keeps of it. */
export interface BranchAbout {
  question: string;
  /** The first plan is round 0, and each look for gaps is one more. */
  round: number;
}

/** Less would not pay for a plan, one search and a report. */
export const LEAST_DEEP_USD = 0.25;
const WRITER = { share: 0.2, mostMicros: 1_500_000 };

/** Set aside before any branch gets its share, so that the money always ends in a report. */
export function writerMicros({ maxCostUsd }: Limits): number {
  return Math.min(WRITER.mostMicros, Math.round(toMicros(maxCostUsd) * WRITER.share));
}

export function assertFitsDeep(job: Pick<Job, 'deep'>, { maxCostUsd }: Limits, where = 'The job'): void {
  if (!job.deep || maxCostUsd >= LEAST_DEEP_USD) return;
  throw new LonghaulError(
    `${where}: a cost limit of ${dollars(maxCostUsd)} is too small for deep research. It needs at least ${dollars(LEAST_DEEP_USD)}, and does better with several dollars.`,
  );
}

/** `live` is the status of those that have begun and not ended. */
export function branchesOf({ sideRuns }: RunState, live: LiveStatus): (Branch & BranchAbout)[] {
  return sideRuns.of({ task: 'branches' }).map(({ id, about, spend }) => ({
    ...{ id, ...(about as BranchAbout) },
    status: spend?.status === 'interrupted' ? live : (spend?.status ?? 'not_started'),
    costUsd: spend?.costUsd ?? 0,
  }));
}

export function deepPlanOf({ deep }: Pick<Job, 'deep'>): DeepPlan | undefined {
  return deep ? { branches: 8, rounds: 2, reviewPlan: false, ...(deep !== true && deep) } : undefined;
}
