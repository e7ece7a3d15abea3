import type { PlannedJob, Round } from '../core/pool/protocol.js';
import type { WantedTask } from '../core/log/side-runs.js';
import type { Origin } from '../core/protocol.js';
import { storing } from './activities.js';
import { capReached } from './failures.js';
import { JobPool } from './job-pool.js';
import { plannedJobsFrom, takesStep } from './older-histories.js';
import type { Run } from './run.js';

/** Does one task of a run: round after round of side runs, through the pool, until it has no more to try. */
export async function doTask(run: Run, wanted: WantedTask): Promise<Pick<Round, 'ending' | 'hasMore'>> {
  if (!takesStep(run.settings, 'side-runs')) return {};
  const { ref, triedSideRuns: tried } = run;
  const originOf = ({ isSecondTurn }: PlannedJob, maxCostMicros: number): Origin => ({
    parent: ref.id,
    maxCostMicros,
    isSecondTurn,
  });
  for (;;) {
    const round = await storing(`Plan the side runs: ${wanted.task}`).planSideRuns({ ...ref, wanted, tried });
    if (round.branches?.length) run.showBranches(round.branches);
    if (round.jobs.length === 0) return round;
    tried.push(...round.jobs.map(({ id }) => id));
    const pool = new JobPool(round, {
      execution: ref.execution,
      originOf,
      onJobEnd: (_, { id }, outcome) => outcome && run.showEnded(id, outcome),
    });
    await pool.run(plannedJobsFrom(round.jobs));
    // Going on would let the task conclude for good from side runs that only lack money.
    if (pool.ledger.cappedTags) throw capReached();
  }
}
