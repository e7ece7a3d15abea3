import { finishBatch, openBatch, planJobs } from './batch.js';
import { type CallInput, callModel } from './call-model.js';
import { callWebhook, writeOut } from './deliver.js';
import type { Dependencies } from './dependencies.js';
import { finishRun, readRunResult } from './finish-run.js';
import { openRun } from './open-run.js';
import { OrderDesk } from './order-desk.js';
import { activity, type Pulse } from './pulse.js';
import { runTool } from './run-tool.js';

/** The names here are in every history, so they are kept for good. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Activities` is inferred from it.
export function activitiesFor(deps: Dependencies) {
  const desk = new OrderDesk(deps);
  const using = <Input, Output>(
    perform: (deps: Dependencies, input: Input, pulse: Pulse) => Promise<Output>,
  ): ((input: Input) => Promise<Output>) => activity((input: Input, pulse) => perform(deps, input, pulse));

  return {
    openRun: using(openRun),
    callModel: activity((input: CallInput, pulse) => callModel(deps, desk, input, pulse)),
    withdrawOrder: activity(desk.withdraw.bind(desk)),
    runTool: using(runTool),
    finishRun: using(finishRun),
    readRunResult: using(readRunResult),
    openBatch: using(openBatch),
    planJobs: using(planJobs),
    finishBatch: using(finishBatch),
    writeOut: using(writeOut),
    callWebhook: using(callWebhook),
  };
}

export type Activities = ReturnType<typeof activitiesFor>;
