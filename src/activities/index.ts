import { Pacer } from '../claude/pacer.js';
import { UsualCosts } from '../claude/usual-costs.js';
import { finishBatch, openBatch, planJobs } from './batch.js';
import { type CallInput, callModel } from './call-model.js';
import { deliverRun, warnOfRun } from './deliver-run.js';
import { callWebhook, writeOut } from './deliver.js';
import type { Dependencies, Resources } from './dependencies.js';
import { finishRun, readRunResult } from './finish-run.js';
import { activity, type Heartbeat } from './heartbeat.js';
import { MessageBatchRunner } from './message-batch-runner.js';
import { openRun } from './open-run.js';
import { runTool } from './run-tool.js';
import { planSideRuns } from './side-runs.js';

/** The names here are in every history, so they are kept for good. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Activities` is inferred from it.
export function activitiesFor(resources: Resources) {
  const deps = { ...resources, pacer: new Pacer(resources.timings), usualCosts: new UsualCosts() };
  const messageBatches = new MessageBatchRunner(deps);
  const using = <Input, Output>(
    perform: (deps: Dependencies, input: Input, heartbeat: Heartbeat) => Promise<Output>,
  ): ((input: Input) => Promise<Output>) =>
    activity((input: Input, heartbeat) => perform(deps, input, heartbeat));

  return {
    openRun: using(openRun),
    callModel: activity((input: CallInput, heartbeat) => callModel(deps, messageBatches, input, heartbeat)),
    withdrawOrder: activity(messageBatches.withdraw.bind(messageBatches)),
    runTool: using(runTool),
    planSideRuns: using(planSideRuns),
    finishRun: using(finishRun),
    deliverRun: using(deliverRun),
    warnOfRun: using(warnOfRun),
    readRunResult: using(readRunResult),
    openBatch: using(openBatch),
    planJobs: using(planJobs),
    finishBatch: using(finishBatch),
    writeOut: using(writeOut),
    callWebhook: using(callWebhook),
  };
}

export type Activities = ReturnType<typeof activitiesFor>;
