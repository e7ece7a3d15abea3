/** Deep research: a run whose side runs plan, research branches, look for gaps and write the report. */
import type { Job } from './job.js';

export type DeepTaskName = 'plan' | 'branches' | 'gaps' | 'write';

export interface DeepSettings {
  /** The most questions in the plan, and in each look for gaps. @default 6 */
  branches: number;
  /** The most looks for gaps. @default 2 */
  rounds: number;
  /** Stop as `needs_approval` with the plan, before any branch starts. @default false */
  reviewPlan: boolean;
}

export type DeepPlan = DeepSettings;

export function deepPlanOf({ deep }: Pick<Job, 'deep'>): DeepPlan | undefined {
  return deep ? { branches: 6, rounds: 2, reviewPlan: false, ...(deep !== true && deep) } : undefined;
}
