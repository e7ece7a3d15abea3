import type { Ending } from '../core/job/result.js';
import { takesStep } from './older-histories.js';
import type { Run } from './run.js';
import { doTask } from './side-runs.js';

/** Deep research. Every step is side runs through the pool, under the run's own limits and wall clock. */
export async function researchDeeply(run: Run): Promise<Ending> {
  if (run.settings.hasAnswer && takesStep(run.settings, 'side-runs')) return { status: 'completed' };
  const plan = await doTask(run, { task: 'plan' });
  if (plan.ending) return plan.ending;

  do {
    const research = await doTask(run, { task: 'branches' });
    if (research.ending) return research.ending;
  } while ((await doTask(run, { task: 'gaps' })).hasMore);

  return writeReport(run);
}

export async function writeReport(run: Run): Promise<Ending> {
  const report = await doTask(run, { task: 'write' });
  return report.ending ?? { status: 'completed' };
}
