import type { Ending } from '../core/job/result.js';
import { takesStep } from './older-histories.js';
import type { Run } from './run.js';
import { doTask } from './side-runs.js';

export interface Steps {
  /** The tasks that follow each round of branches. */
  afterRound: string[];
  last: string;
}

export const REPORT: Steps = { afterRound: [], last: 'write' };
export const LIST: Steps = { afterRound: ['candidates', 'merge'], last: 'list' };

/** Deep research. Every step is side runs through the pool, under the run's own limits and wall clock. */
export async function researchDeeply(run: Run, steps: Steps): Promise<Ending> {
  if (run.settings.hasAnswer && takesStep(run.settings, 'side-runs')) return { status: 'completed' };
  const plan = await doTask(run, { task: 'plan' });
  if (plan.ending) return plan.ending;

  do {
    const research = await doTask(run, { task: 'branches' });
    if (research.ending) return research.ending;
    for (const task of steps.afterRound) await doTask(run, { task });
  } while ((await doTask(run, { task: 'gaps' })).hasMore);

  return writeUp(run, steps);
}

export async function writeUp(run: Run, steps: Steps): Promise<Ending> {
  const report = await doTask(run, { task: steps.last });
  return report.ending ?? { status: 'completed' };
}
