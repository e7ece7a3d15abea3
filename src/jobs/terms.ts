import type { BatchTerms, ManifestEntry } from '../core/log/batch.js';
import type { RunTerms } from '../core/log/executions.js';
import { withTasks } from '../tasks/index.js';
import { limitsIn } from './schema.js';

/** What an execution of a job is to do: as the job says, unless its batch says otherwise for all its jobs. */
export function termsOfJob(
  batch: Pick<BatchTerms, 'economy'> & Partial<BatchTerms>,
  { job, baseline }: Pick<ManifestEntry, 'job' | 'baseline'>,
): RunTerms {
  const check = batch.check ?? (job.check === true ? {} : job.check || undefined);
  return withTasks(job, { limits: limitsIn(batch, job), economy: batch.economy, check, baseline });
}
