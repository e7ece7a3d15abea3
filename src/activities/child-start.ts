import { activityInfo } from '@temporalio/activity';
import type { Origin } from '../core/batch-protocol.js';
import { assertSameJob, hasWorkLeft, inheritedClock } from '../core/carry-on.js';
import { LonghaulError } from '../core/errors.js';
import { hasExecution, type Placement } from '../core/executions.js';
import type { PinnedJob } from '../core/job.js';
import type { Limits } from '../core/limits.js';
import type { Ref } from '../core/protocol.js';
import { toUsd } from '../core/usage.js';
import { fillPrompt } from '../jobs/batch.js';
import { dateOf, freezeJob, type FreezeOptions } from '../jobs/freeze.js';
import { checkId, fingerprintOf } from '../jobs/identity.js';
import { checkJob, limitsIn } from '../jobs/schema.js';
import type { RunLog, Store } from '../store/store.js';
import { assertInStore, assertOpen } from './guards.js';

/** A run that a workflow starts, and no client has stored. */
interface Start extends FreezeOptions {
  job: PinnedJob;
  fingerprint: string;
  limits: Limits;
  placement: Placement;
  batch?: string;
  resumed: boolean;
}

export async function beginFromWorkflow(
  store: Store,
  log: RunLog,
  input: Ref & { origin: Origin },
): Promise<void> {
  const { origin, execution } = input;
  if (hasExecution(log.state, execution)) return;
  await begin(
    log,
    execution,
    'job' in origin ? inlineStart(input, origin) : await batchStart(store, input, origin),
  );
}

async function begin(log: RunLog, token: string, start: Start): Promise<void> {
  const { job, fingerprint, limits, placement, economy, batch, resumed } = start;
  const frozen = await freezeJob(job, start);
  await log.append((run) => (run.header ? undefined : { type: 'job', fingerprint, batch, job: frozen }));
  assertSameJob(log.state, fingerprint);
  await log.append((run) =>
    hasExecution(run, token) || !hasWorkLeft(run, limits, resumed)
      ? undefined
      : { type: 'execution', token, ...placement, economy, limits, ...inheritedClock(run, limits) },
  );
}

function inlineStart({ id }: Ref, origin: Extract<Origin, { job: unknown }>): Start {
  checkId(id);
  const { attachments, ...job } = checkJob(origin.job);
  // Otherwise anyone who can start a workflow could read the worker's files.
  if (attachments?.length)
    throw new LonghaulError('A job from a workflow cannot attach files. Put their content in "messages".');
  const economy = origin.economy ?? false;
  return {
    job,
    fingerprint: fingerprintOf([job], undefined),
    economy,
    date: dateOf(new Date()),
    readAttachment: () => undefined,
    limits: limitsIn({ economy }, job),
    placement: { taskQueue: activityInfo().taskQueue },
    resumed: false,
  };
}

async function batchStart(
  store: Store,
  { execution }: Ref,
  origin: Extract<Origin, { batch: string }>,
): Promise<Start> {
  const log = await store.batch(origin.batch).sync();
  const ref = { id: origin.batch, execution };
  assertInStore(log.state, ref, store);
  assertOpen(log.state, ref);
  const { plan } = log.state;
  const { date, economy, resumed, taskQueue, owner, setup, workflowsUrl } = plan;
  const manifest = store.manifestOf(log);
  for await (const { job, vars } of manifest.entries(origin.index, origin.index + 1)) {
    return {
      ...{ date, economy, resumed, batch: origin.batch },
      // Not the job's own: the tools that a manifest names can differ between executions.
      fingerprint: `${plan.fingerprint}.${origin.index}`,
      job: { ...job, prompt: job.prompt && fillPrompt(job.prompt, vars, date) },
      readAttachment: (sha256) => manifest.readAttachment(sha256),
      limits: { ...limitsIn(plan, job), maxCostUsd: toUsd(origin.maxCostMicros) },
      placement: { taskQueue, owner, setup, workflowsUrl },
    };
  }
  throw new Error(`The batch ${origin.batch} has no job ${origin.index}.`);
}
