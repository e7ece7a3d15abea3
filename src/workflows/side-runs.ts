import type { Origin, PlannedJob } from '../core/batch-protocol.js';
import type { Ref } from '../core/protocol.js';
import type { WantedTask } from '../core/side-runs.js';
import { storing } from './activities.js';
import { JobPool } from './job-pool.js';

/** Does one task of a run: round after round of side runs, through the pool, until it has no more to try. */
export async function doTask(ref: Ref, wanted: WantedTask): Promise<void> {
  for (const tried: string[] = []; ;) {
    const round = await storing(`Plan the side runs: ${wanted.task}`).planSideRuns({ ...ref, wanted, tried });
    if (round.jobs.length === 0) return;
    tried.push(...round.jobs.map(({ id }) => id));
    const originOf = (_: PlannedJob, maxCostMicros: number): Origin => ({ parent: ref.id, maxCostMicros });
    await new JobPool(round, { execution: ref.execution, originOf }).run(round.jobs);
  }
}
