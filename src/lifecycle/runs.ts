/** Starting, resuming and deciding on runs. */
import { isDeepStrictEqual } from 'node:util';
import { assertSameJob, hasWorkLeft, inheritedClock, obstacleTo } from '../core/carry-on.js';
import { LonghaulError } from '../core/errors.js';
import { type Execution, isOpen, type JobRecord } from '../core/executions.js';
import type { Job } from '../core/job.js';
import { defaultLimits, type LimitOptions, type Limits } from '../core/limits.js';
import { endingFields, resultRecord } from '../core/outcome.js';
import { logfmt, plural } from '../core/text.js';
import { AttachmentReader } from '../jobs/attachments.js';
import { dateOf, freezeJob } from '../jobs/freeze.js';
import { fingerprintOf } from '../jobs/identity.js';
import { checkJob, checkLimits, limitsIn } from '../jobs/schema.js';
import type { RunLog } from '../store/store.js';
import { chooseId, type IdOptions } from './choose-id.js';
import type { Context } from './context.js';
import { carryOn, type Subject, type Wish } from './executions.js';
import { awaitEnd, cancel, tidyAfterCrash } from './follow.js';
import { liveStatus } from './liveness.js';

export interface RunOptions extends IdOptions {
  /** Hands the run to standing workers. @default the client's own worker, or else `longhaul` */
  taskQueue?: string;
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
}

interface Terms {
  limits: Limits;
  economy: boolean;
  header?: JobRecord;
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
  const title = `${label} ${frozen.preview ? frozen.title : ''}`;
  const log = await context.store
    .run(await chooseId(context, { kind: 'run', fingerprint, title }, options))
    .sync();
  assertSameJob(log.state, fingerprint);

  const limits = limitsIn({ economy }, job);
  await takeUp(
    context,
    log,
    { limits, economy, header: { type: 'job', fingerprint, job: frozen } },
    { taskQueue, resumed: false },
  );
  return log;
}

export async function resumeRun(context: Context, log: RunLog, options: ResumeOptions): Promise<void> {
  const { execution } = (await log.sync()).state;
  const economy = options.economy ?? execution?.economy ?? false;
  const defaults = defaultLimits(economy);
  // The wall budget of a direct run would end an economy run at its first wait.
  const wall = economy && !execution?.economy ? { wallBudgetMs: defaults.wallBudgetMs } : {};
  const limits = { ...defaults, ...execution?.limits, ...wall, ...checkLimits(options.limits) };
  await takeUp(
    context,
    log,
    { limits, economy },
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

export async function cancelRun(context: Context, log: RunLog): Promise<void> {
  const { state: run } = await log.sync();
  const subject = runSubject(context, log);
  if (
    run.openMessageBatch &&
    !run.result &&
    context.hasWorker &&
    (await liveStatus(context, 'run', run)) === 'interrupted'
  ) {
    // Only a worker has the key to cancel a Message Batch. If none can start, the result warns of the open one.
    await carryOn(context, subject, { cancel: true }).then(
      () => awaitEnd(context, subject),
      () => undefined,
    );
  }
  await cancel(context, subject);
  // A run that waits for approval has no open execution, but the user still means it to stop.
  await log.append(() =>
    run.result?.outcome.status === 'needs_approval' ? resultRecord(run, { status: 'cancelled' }) : undefined,
  );
}

async function takeUp(
  context: Context,
  log: RunLog,
  terms: Terms,
  wish: Wish & { resumed: boolean },
): Promise<void> {
  const { state: run } = log;
  const { onNotice } = context.config;
  const { execution: previous, result } = run;
  const subject = runSubject(context, log, terms);

  if (result && !hasWorkLeft(run, terms.limits, wish.resumed)) {
    const advice = obstacleTo(run, terms.limits) ?? `To carry it on: longhaul resume ${run.id}`;
    const again = wish.resumed ? '' : ' For a new run, add --again.';
    onNotice(`This is the stored result of ${run.id}; nothing was sent. ${advice}${again}`);
    return tidyAfterCrash(context, subject);
  }

  const termsDiffer = !isDeepStrictEqual(
    [previous?.limits, previous?.economy],
    [terms.limits, terms.economy],
  );
  const isOutOfTime = inheritedClock(run, terms.limits).clockStartedAt === undefined;
  if ((await carryOn(context, subject, { ...wish, replace: termsDiffer || isOutOfTime })) === 'joined') {
    onNotice(
      `Joining ${run.id}, which is already under way${previous && termsDiffer ? ' and keeps its own limits' : ''}.`,
    );
  } else if (previous) {
    onNotice(
      `Carrying on ${run.id} (${result?.outcome.status ?? 'interrupted'}) after ${plural(run.segments.length, 'stored segment')}.`,
    );
    if (run.header?.batch) onNotice("Its own limits bound it now, and its batch's budget does not.");
  }
}

export function runSubject(context: Context, log: RunLog, terms?: Terms): Subject {
  const { state: run } = log;
  return {
    kind: 'run',
    state: run,
    sync: () => log.sync(),
    summary: () => (run.job.preview ? run.job.title : run.job.params.model),
    begin: async (execution, mayBegin) => {
      const { limits, economy } = terms ?? run.execution ?? { limits: defaultLimits(false), economy: false };
      await log.append(() => (run.header ? undefined : terms?.header));
      if (terms?.header) assertSameJob(run, terms.header.fingerprint);
      return log.append(() =>
        mayBegin()
          ? { type: 'execution', ...execution, limits, economy, ...inheritedClock(run, limits) }
          : undefined,
      );
    },
    end: async (token, stop) => {
      if (
        (await log.append(() => (isOpen(run, token) ? resultRecord(run, stop) : undefined))) &&
        run.result
      ) {
        context.config.onNotice(logfmt(endingFields(run.result.outcome)));
      }
    },
  };
}
