/** Runs that a workflow starts, and no client has stored. */
import type { ManifestEntry } from '../core/log/batch.js';
import { LonghaulError } from '../core/errors.js';
import { assertAffordable } from '../core/job/deep.js';
import { researchOf } from '../core/job/research.js';
import { leftOf } from '../core/job/totals.js';
import {
  hasExecution,
  isOpen,
  type JobRecord,
  type Placement,
  placementOf,
  type RunTerms,
} from '../core/log/executions.js';
import type { Origin, Ref } from '../core/protocol.js';
import { toUsd } from '../core/usage.js';
import { obstacleTo } from '../core/job/work-left.js';
import { dateOf, freezeJob } from '../jobs/freeze.js';
import { checkId, fingerprintOf } from '../jobs/identity.js';
import { jobOfEntry } from '../jobs/prompt.js';
import { checkJob } from '../jobs/schema.js';
import { sharedOpeningOf } from '../jobs/shared-opening.js';
import { termsOfJob } from '../queries/job-terms.js';
import { withCorrections } from '../queries/batch-jobs.js';
import { correctionsOf } from '../store/corrections.js';
import type { BatchLog, RunLog, Store } from '../store/store.js';
import { termsFor } from '../tasks/index.js';
import { beginExecution } from './begin.js';
import { assertInStore, assertOpen, notInStore, superseded } from './worker-checks.js';

interface ChildStart {
  header: JobRecord | undefined;
  terms: RunTerms;
  placement: Placement;
  resumed: boolean;
}

/** Begins the execution, unless the run has it already or has no work left. */
export async function beginChild(
  store: Store,
  log: RunLog,
  { execution: token, origin, taskQueue }: Ref & { origin: Origin; taskQueue: string },
): Promise<void> {
  const { state: run } = log;
  // A job's second turn has the same token as its first.
  const hasBegun = 'isSecondTurn' in origin && origin.isSecondTurn ? isOpen : hasExecution;
  if (hasBegun(run, token)) return;
  const { header, placement, resumed, ...start } = await startFrom(store, origin, {
    id: run.id,
    execution: token,
    taskQueue,
  });
  const terms = termsFor(run, start.terms);
  const mayBegin = (): boolean => !hasBegun(run, token) && !obstacleTo(run, terms, resumed);
  await beginExecution(store, { kind: 'run', log, header, terms }, { ...placement, token }, mayBegin);
}

function startFrom(
  store: Store,
  origin: Origin,
  { id, execution, taskQueue }: Ref & { taskQueue: string },
): Promise<ChildStart> {
  if ('job' in origin) return inlineStart(id, origin, taskQueue);
  if ('batch' in origin) return batchJobStart(store, { id: origin.batch, execution }, id, origin);
  return sideRunStart(store, { id: origin.parent, execution }, id, origin.maxCostMicros);
}

/**
 * The parent has stored the side run's job already. The side run gets the parent's limits, with its own share of money
 * and tokens.
 */
async function sideRunStart(store: Store, ref: Ref, id: string, maxCostMicros: number): Promise<ChildStart> {
  const parent = await store.readRun(ref.id);
  assertOpen(parent, ref);
  if (!parent.execution) throw superseded(ref);
  if (!parent.sideRuns.all.some((side) => side.id === id))
    throw notInStore(`${ref.id} has no side run ${id}.`);
  const { limits, economy } = parent.execution;
  const open = parent.sideRuns.all.filter(({ spend }) => spend?.status !== 'completed').length;
  const maxTotalTokens =
    limits.maxTotalTokens && Math.max(1, Math.floor(leftOf(parent, limits).tokens / open));
  return {
    header: undefined,
    terms: { limits: { ...limits, maxTotalTokens, maxCostUsd: toUsd(maxCostMicros) }, economy, tasks: [] },
    placement: placementOf(parent.execution),
    resumed: true,
  };
}

async function inlineStart(
  id: string,
  origin: Extract<Origin, { job: unknown }>,
  taskQueue: string,
): Promise<ChildStart> {
  checkId(id);
  const { attachments, ...job } = checkJob(origin.job);
  // Otherwise anyone who can start a workflow could read the worker's files.
  if (attachments?.length)
    throw new LonghaulError('A job from a workflow cannot attach files. Put their content in "messages".');
  const economy = origin.economy ?? false;
  const terms = termsOfJob({ economy }, { job });
  assertAffordable(researchOf(job), terms.limits);
  const frozen = await freezeJob(job, { economy, date: dateOf(new Date()), readAttachment: () => undefined });
  return {
    header: { type: 'job', fingerprint: fingerprintOf([job]), job: frozen },
    terms,
    // Its text has passed through Temporal already.
    placement: { taskQueue, preview: true },
    resumed: false,
  };
}

async function batchJobStart(
  store: Store,
  batch: Ref,
  id: string,
  { index, maxCostMicros }: Extract<Origin, { batch: string }>,
): Promise<ChildStart> {
  const log = await store.batch(batch.id).sync();
  assertInStore(log.state, batch, store);
  assertOpen(log.state, batch);
  const { plan } = log.state;
  const { date, economy, resumed } = plan;
  const { readAttachment } = store.manifestOf(log);
  for await (const entry of store.jobsOf(log, index, Math.min(index + 1, plan.first ?? plan.jobs))) {
    const { run, reused } = entry;
    if (run.id !== id) break;
    const corrections = entry.job.columns && (await correctionsOf(store, log.state));
    const terms = termsOfJob(plan, withCorrections(entry, corrections));
    const frozen = await freezeJob(jobOfEntry(entry, plan), { date, economy, readAttachment });
    frozen.shared = sharedOpeningOf(entry, await neighboursOf(store, log, index), date);
    return {
      header: { type: 'job', fingerprint: run.fingerprint, batch: run.batch, job: frozen },
      terms: {
        ...terms,
        limits: { ...terms.limits, maxCostUsd: Math.min(toUsd(maxCostMicros), terms.limits.maxCostUsd) },
        paidBy: reused && batch.id,
      },
      placement: { ...placementOf(plan), preview: entry.job.preview ?? plan.preview },
      resumed,
    };
  }
  throw notInStore(`The batch ${batch.id} has no job ${id} to run.`);
}

async function neighboursOf(store: Store, log: BatchLog, index: number): Promise<ManifestEntry[]> {
  const around = await store.allJobsOf(log, Math.max(0, index - 1), Math.min(index + 2, log.state.plan.jobs));
  return around.filter((entry) => entry.index !== index);
}
