import { Pacer } from '../claude/pacer.js';
import { UsualCosts } from '../claude/usual-costs.js';
import { finishBatch, openBatch, planJobs, readerOf } from './batch.js';
import { CapKeeper } from './cap-keeper.js';
import { type CallInput, callModel } from './call-model.js';
import { callWebhook, warnOfRun, writeOut } from './deliver.js';
import type { Dependencies, Resources } from './dependencies.js';
import { finishRun, readRunResult } from './finish-run.js';
import { activity, type Heartbeat } from './heartbeat.js';
import { startListTable } from './list-table.js';
import { MessageBatchRunner } from './message-batch-runner.js';
import { deliverRun, withOlderEnd } from './older-histories.js';
import { openRun } from './open-run.js';
import { runTool } from './run-tool.js';
import { planSideRuns } from './side-runs.js';
import { withholding } from './withhold.js';
import type { Ref } from '../core/protocol.js';

/** The names of the activities are stored in workflow histories, so they must never change. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Activities` is inferred from it.
export function activitiesFor(resources: Resources) {
  const deps = {
    ...resources,
    pacer: new Pacer(resources.timings),
    usualCosts: new UsualCosts(),
    capKeeper: new CapKeeper(readerOf(resources.store)),
  };
  const messageBatches = new MessageBatchRunner(deps);
  deps.onClose(() => messageBatches.packer.close());
  const using = <Input extends { execution: string }, Output>(
    perform: (deps: Dependencies, input: Input, heartbeat: Heartbeat) => Promise<Output>,
  ): ((input: Input) => Promise<Output>) =>
    withholding(
      activity((input: Input, heartbeat) =>
        deps.recentWrites.during(input.execution, () => perform(deps, input, heartbeat)),
      ),
      deps.store.sealedText,
      !deps.preview,
    );

  return {
    openRun: using(openRun),
    callModel: using((_, input: CallInput, heartbeat) => callModel(deps, messageBatches, input, heartbeat)),
    withdrawOrder: using((_, input: Ref & { segment: number }, heartbeat) =>
      messageBatches.withdraw(input, heartbeat),
    ),
    runTool: using(runTool),
    planSideRuns: using(planSideRuns),
    finishRun: using(finishRun),
    deliverRun: using(deliverRun),
    startListTable: using(startListTable),
    warnOfRun: using(withOlderEnd(warnOfRun)),
    // A user's own workflow asks for the text.
    readRunResult: activity((id: string) => readRunResult(deps, id)),
    openBatch: using(openBatch),
    planJobs: using(planJobs),
    finishBatch: using(withOlderEnd(finishBatch)),
    writeOut: using(withOlderEnd(writeOut)),
    callWebhook: using(withOlderEnd(callWebhook)),
  };
}

export type Activities = ReturnType<typeof activitiesFor>;
