/** `check`: checks the claims of a run or a batch that has its answers. */
import type { CheckSettings } from '../core/job/job.js';
import type { BatchLog, RunLog } from '../store/store.js';
import type { BatchSettingOptions } from './batch-plan.js';
import { resumeBatch } from './batches.js';
import type { Context } from './context.js';
import { type ResumeOptions, resumeRun } from './runs.js';
import { untilAnswered, untilEnded } from './turns.js';

export interface CheckOptions extends Omit<ResumeOptions, 'wrapUp'>, CheckSettings {}

export async function checkRun(
  context: Context,
  log: RunLog,
  { model, ...options }: CheckOptions,
): Promise<void> {
  await untilAnswered(context, log, 'checked');
  const check = { model: model ?? log.state.execution?.check?.model };
  await resumeRun(context, log, options, { check, repair: undefined });
}

export async function checkBatchJobs(
  context: Context,
  log: BatchLog,
  { model, ...options }: CheckOptions & BatchSettingOptions,
): Promise<void> {
  await untilEnded(context, log, 'Check');
  const { plan } = log.state;
  const check = { model: model ?? plan.check?.model };
  await resumeBatch(context, log, options, { check, repair: undefined, tasksOnly: true, first: plan.first });
}
