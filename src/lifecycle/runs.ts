/** Starting, resuming and deciding on runs. */
import { LonghaulError } from '../core/errors.js';
import type { CheckSettings, Execution, RunTerms } from '../core/executions.js';
import type { Job } from '../core/job.js';
import { defaultLimits, type LimitOptions } from '../core/limits.js';
import { hasAnswer } from '../core/outcome.js';
import { AttachmentReader } from '../jobs/attachments.js';
import { dateOf, freezeJob } from '../jobs/freeze.js';
import { fingerprintOf } from '../jobs/identity.js';
import { assertFitsEconomy } from '../jobs/refused-settings.js';
import { checkJob, checkLimits } from '../jobs/schema.js';
import { termsOfJob } from '../jobs/terms.js';
import { load } from '../queries/reader.js';
import type { RunLog } from '../store/store.js';
import { assertSameJob } from './begin.js';
import { chooseId, type IdOptions } from './choose-id.js';
import type { Context } from './context.js';
import { startOrJoin } from './start.js';

export interface RunOptions extends IdOptions {
  /** Send each segment through the Message Batches API, at half the token price. */
  economy?: boolean;
  /** @internal The tools that a standing worker must have, which do not change the job's identity. */
  toolNames?: string[];
  /** @internal Begins the id. */
  label?: string;
}

export interface ResumeOptions {
  /** Limits that are not given stay as they were. */
  limits?: LimitOptions;
  /** Null moves it to the client's own worker. @default the standing queue that it was on, if any */
  taskQueue?: string | null;
  /** @default as it was */
  economy?: boolean;
  /** For a run that has stopped: write up what it has found, in one call, and research no further. */
  wrapUp?: boolean;
}

export async function startRun(context: Context, input: Job, options: RunOptions): Promise<RunLog> {
  const { economy = false, taskQueue, toolNames, label = '' } = options;
  const reader = new AttachmentReader();
  const job = await reader.pin(checkJob(input));
  const fingerprint = fingerprintOf([job], options.toolsModule);
  const frozen = await freezeJob(
    { tools: toolNames, ...job },
    { date: dateOf(new Date()), economy, readAttachment: (sha256) => reader.contents.get(sha256) },
  );
  for (const warning of frozen.warnings ?? []) context.config.onNotice(warning);
  const title = `${label} ${frozen.preview ? frozen.title : ''}`;
  const log = await load(
    context.store.run(await chooseId(context, { kind: 'run', fingerprint, title }, options)),
  );
  const header = { type: 'job', fingerprint, job: frozen } as const;
  assertSameJob(log, header);
  const terms = termsOfJob({ economy }, { job });
  await startOrJoin(context, { kind: 'run', log, header, terms }, { taskQueue });
  return log;
}

export interface CheckOptions extends Omit<ResumeOptions, 'wrapUp'>, CheckSettings {}

export async function checkRun(
  context: Context,
  log: RunLog,
  { model, ...options }: CheckOptions,
): Promise<void> {
  const { state: run } = await log.sync();
  const status = run.result?.outcome.status ?? 'unfinished';
  if (!hasAnswer(run))
    throw new LonghaulError(
      `Only an answer can be checked, and ${run.id} is ${status}. See: longhaul show ${run.id}`,
    );
  await resumeRun(context, log, options, { model: model ?? run.execution?.check?.model });
}

export async function resumeRun(
  context: Context,
  log: RunLog,
  options: ResumeOptions,
  check?: CheckSettings,
): Promise<void> {
  const { execution, header, id } = (await log.sync()).state;
  if (header?.parent)
    throw new LonghaulError(
      `${id} is a side run, which only its parent carries on: longhaul resume ${header.parent.id}`,
    );
  const economy = options.economy ?? execution?.economy ?? false;
  if (economy) assertFitsEconomy(log.state.job.params);
  const defaults = defaultLimits(economy);
  // The wall budget of a direct run would end an economy run at its first wait.
  const wall = economy && !execution?.economy ? { wallBudgetMs: defaults.wallBudgetMs } : {};
  const limits = { ...defaults, ...execution?.limits, ...wall, ...checkLimits(options.limits) };
  const terms: RunTerms = {
    limits,
    economy,
    check: check ?? execution?.check,
    ...(options.wrapUp && { wrapUp: true }),
  };
  await startOrJoin(
    context,
    { kind: 'run', log, terms },
    { taskQueue: queueToResumeOn(execution, options), resumed: true },
  );
}

export function queueToResumeOn(
  previous: Execution | undefined,
  { taskQueue }: Pick<ResumeOptions, 'taskQueue'>,
): string | undefined {
  return taskQueue === undefined && !previous?.owner ? previous?.taskQueue : (taskQueue ?? undefined);
}

export async function decideOnCalls(
  context: Context,
  log: RunLog,
  decision: { approved: boolean; reason?: string },
  options: ResumeOptions,
): Promise<void> {
  const { state: run } = await log.sync();
  await log.append(() => {
    const segment = run.conversation.at(-1);
    if (!segment || run.result?.outcome.status !== 'needs_approval') {
      throw new LonghaulError(`${run.id} is not waiting for approval. See: longhaul show ${run.id}`);
    }
    if (segment.approval && segment.approval.approved !== decision.approved) {
      throw new LonghaulError(
        `The calls of ${run.id} have been decided the other way. Carry on with: longhaul resume ${run.id}`,
      );
    }
    return segment.approval ? undefined : { type: 'approval', segment: segment.number, ...decision };
  });
  await resumeRun(context, log, options);
}
