/** Folds a run's log into the state that its workflow starts from, whether it is new, resumed or continued. */
import { activityInfo } from '@temporalio/activity';
import { hasAnswer } from '../core/job/research-rules.js';
import { endingIn } from '../core/job/result.js';
import { spendingOf } from '../core/job/spending.js';
import { researchLimits } from '../core/job/totals.js';
import type { OpenedRun, Origin, Ref } from '../core/protocol.js';
import { beginChild } from '../lifecycle/children.js';
import { batchWithFolder } from '../lifecycle/delivery.js';
import { webhookUrl } from '../lifecycle/post-webhook.js';
import { assertInStore, foreignWorkflow } from '../lifecycle/worker-checks.js';
import { type Dependencies, workflowTimingsOf } from './dependencies.js';

export async function openRun(deps: Dependencies, input: Ref & { origin?: Origin }): Promise<OpenedRun> {
  const { store, logs, timings, isSearchable } = deps;
  const log = await logs.load(input.id);
  const { state: run } = log;
  const { origin } = input;
  if (origin && 'job' in origin && deps.storedWorkOnly) throw foreignWorkflow();
  if (origin) await beginChild(store, log, { ...input, origin, taskQueue: activityInfo().taskQueue });
  else assertInStore(run, input, store);
  if (!run.execution) throw new Error(`The log of ${run.id} has no execution.`);

  const { economy, clockStartedAt, wrapUp } = run.execution;
  // A webhook that cannot be called is found before anything is spent.
  if (run.execution.webhook !== undefined && !run.result) webhookUrl(run.execution.webhook, deps.secrets);

  return {
    stored: run.result && { ...run.result.outcome, responses: spendingOf(run).responses },
    tally: run.conversation.loop,
    policy: wrapUp ? { ...run.job.policy, wrapUp } : run.job.policy,
    limits: researchLimits(run.execution),
    economy,
    clockStartedAt,
    ordered: run.conversation.openMessageBatch !== undefined,
    searchable: await isSearchable('LonghaulStatus', 'LonghaulStopReason', 'LonghaulCostUsd'),
    searchTag: run.job.tag !== undefined && (await isSearchable('LonghaulTag')) ? run.job.tag : undefined,
    pace: workflowTimingsOf(timings),
    research: run.job.research.kind,
    hasAnswer: hasAnswer(run),
    startsTable: run.job.research.kind === 'list' && !run.execution.owner,
    deliveries: {
      // A job that runs by its own id changes its batch's results.
      hasOut:
        run.execution.out !== undefined || (!origin && (await batchWithFolder(store, log)) !== undefined),
      hasWebhook: run.execution.webhook !== undefined,
    },
    tasks: run.sideRuns.missing(run.execution.tasks),
    writeUp: wrapUp && endingIn(run.earlierResult?.outcome ?? { status: 'cancelled' }),
  };
}
