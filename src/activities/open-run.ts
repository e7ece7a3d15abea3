/** Folds a run's log into the state that its workflow starts from, whether it is new, resumed or continued. */
import { activityInfo } from '@temporalio/activity';
import type { Origin } from '../core/batch-protocol.js';
import type { OpenedRun, Ref } from '../core/protocol.js';
import type { Ending } from '../core/result.js';
import { missingTasks, researchLimits } from '../core/side-runs.js';
import { beginChild } from '../lifecycle/children.js';
import { type Dependencies, workflowTimingsOf } from './dependencies.js';
import { assertInStore } from './guards.js';

export async function openRun(deps: Dependencies, input: Ref & { origin?: Origin }): Promise<OpenedRun> {
  const { store, logs, timings, isSearchable } = deps;
  const log = await logs.load(input.id);
  const { state: run } = log;
  const { origin } = input;
  if (origin) await beginChild(store, log, { ...input, origin, taskQueue: activityInfo().taskQueue });
  else assertInStore(run, input, store);
  if (!run.execution) throw new Error(`The log of ${run.id} has no execution.`);

  const { economy, clockStartedAt, wrapUp } = run.execution;
  const tasks = missingTasks(run, run.execution);
  return {
    stored: run.result?.outcome,
    tally: run.loop,
    policy: wrapUp ? { ...run.job.policy, wrapUp } : run.job.policy,
    limits: researchLimits(run.job, run.execution),
    economy,
    clockStartedAt,
    ordered: run.openMessageBatch !== undefined,
    searchable: await isSearchable(),
    pace: workflowTimingsOf(timings),
    tasks: tasks.length > 0 ? tasks : undefined,
    writeUp: wrapUp && endingOf(run.earlierResult?.outcome ?? { status: 'cancelled' }),
  };
}

/** Without the totals that an outcome also has. */
function endingOf(outcome: Ending): Ending {
  const { status, reason, error } = outcome as Ending & { reason?: string; error?: string };
  return { status, reason, error } as Ending;
}
