/** Folds a run's log into the state that its workflow starts from, whether it is new, resumed or continued. */
import { activityInfo } from '@temporalio/activity';
import type { Origin } from '../core/pool/protocol.js';
import { endingIn, hasAnswer } from '../core/job/outcome.js';
import type { OpenedRun, Ref } from '../core/protocol.js';
import { missingTasks, researchLimits } from '../core/log/side-runs.js';
import { beginChild } from '../lifecycle/children.js';
import { webhookUrl } from './batch.js';
import { deliveriesOf } from './deliver-run.js';
import { type Dependencies, workflowTimingsOf } from './dependencies.js';
import { assertInStore } from '../lifecycle/guards.js';

export async function openRun(deps: Dependencies, input: Ref & { origin?: Origin }): Promise<OpenedRun> {
  const { store, logs, timings, isSearchable } = deps;
  const log = await logs.load(input.id);
  const { state: run } = log;
  const { origin } = input;
  if (origin) await beginChild(store, log, { ...input, origin, taskQueue: activityInfo().taskQueue });
  else assertInStore(run, input, store);
  if (!run.execution) throw new Error(`The log of ${run.id} has no execution.`);

  const { economy, clockStartedAt, wrapUp } = run.execution;
  // A webhook that cannot be called is found before anything is spent.
  if (run.execution.webhook !== undefined && !run.result) webhookUrl(run.execution.webhook, deps.secrets);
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
    searchTag: run.job.tag !== undefined && (await deps.isTagSearchable()) ? run.job.tag : undefined,
    pace: workflowTimingsOf(timings),
    isDeep: run.job.deep && true,
    hasAnswer: (run.job.deep && hasAnswer(run)) || undefined,
    hasDeliveries: (await deliveriesOf(store, run, !origin)).length > 0 || undefined,
    tasks: tasks.length > 0 ? tasks : undefined,
    writeUp: wrapUp && endingIn(run.earlierResult?.outcome ?? { status: 'cancelled' }),
  };
}
