import { columnsOf } from '../core/job/columns.js';
import type { BatchTerms, ManifestJob } from '../core/log/batch.js';
import type { RunTerms } from '../core/log/executions.js';
import type { RunState } from '../core/log/run-state.js';
import { termsFor, withTasks } from '../tasks/index.js';
import type { RowView } from '../tasks/task.js';
import { limitsIn } from '../jobs/schema.js';

/** What an execution of a job is to do: as the job says, unless its batch says otherwise for all its jobs. */
export function termsOfJob(
  batch: Pick<BatchTerms, 'economy'> & Partial<BatchTerms>,
  { job, index, baseline, previous, reused, corrections }: Pick<ManifestJob, 'job'> & Partial<ManifestJob>,
): RunTerms {
  const isLeftOut = index !== undefined && batch.notRepaired?.includes(index);
  return withTasks(job, {
    limits: limitsIn(batch, job),
    economy: batch.economy,
    check: batch.check ?? (job.check === true ? {} : job.check || undefined),
    // `check ID` buys no repairs, even for a job that asks for them.
    repair: (isLeftOut ? undefined : batch.repair) ?? (job.repair && !batch.tasksOnly ? {} : undefined),
    baseline,
    corrections,
    previous: previous && { id: previous.id, fingerprint: previous.fingerprint },
    columns: reused && columnsOf(job.columns),
  });
}

export function hasTasksLeft(run: RunState, batch: BatchTerms, entry: ManifestJob): boolean {
  return termsFor(run, termsOfJob(batch, entry)).tasks.length > 0;
}

/** A batch shows a run with the batch's own columns and corrections, whichever columns the run was bought with. */
export function viewOfEntry({ job, corrections }: Pick<ManifestJob, 'job' | 'corrections'>): RowView {
  return { columns: columnsOf(job.columns), corrections };
}
