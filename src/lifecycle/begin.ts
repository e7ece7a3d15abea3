/** How an execution begins, whether a command, a parent workflow or a schedule asks for it. */
import { type BatchHeader, type BatchSettings, type BatchTerms, withRuns } from '../core/log/batch.js';
import { LonghaulError } from '../core/errors.js';
import type { Execution, JobRecord, Placement, RunTerms, Stamped } from '../core/log/executions.js';
import { inheritedClock } from '../core/job/work-left.js';
import type { RunState } from '../core/log/run-state.js';
import { readJobs } from '../queries/batch-jobs.js';
import type { Reader } from '../queries/reader.js';
import type { SeriesPlan } from '../series/plan.js';
import { Manifest, type ManifestDraft, manifestNameOf } from '../store/manifest.js';
import type { BatchLog, Log, RunLog, Store } from '../store/store.js';

/** A log, with what a new execution of it would do. A `header` is written if the log is still empty. */
export type Start =
  | { kind: 'run'; log: RunLog; header?: JobRecord; terms: RunTerms }
  | { kind: 'batch'; log: BatchLog; header?: BatchHeader; terms: BatchTerms; manifest?: ManifestDraft };

/** The start of a batch whose jobs have been planned against its series. */
export function batchStart(
  log: BatchLog,
  header: BatchHeader,
  settings: BatchSettings & Pick<BatchTerms, 'first'>,
  { entries, readAttachment, since, left, terms: series }: SeriesPlan & Pick<ManifestDraft, 'readAttachment'>,
): Start & { kind: 'batch'; manifest: ManifestDraft } {
  const manifest = {
    entries: withRuns(log.state.id, header.fingerprint, entries, header),
    readAttachment,
    since,
    left,
  };
  const terms = {
    ...settings,
    manifest: manifestNameOf(manifest.entries, since),
    resumed: false,
    since,
    series,
  };
  return { kind: 'batch', log, header, terms, manifest };
}

/** Appends the execution, unless `mayBegin` is false once the log is up to date. Says whether it did. */
export async function beginExecution(
  store: Store,
  start: Start,
  execution: Placement & { token: string },
  mayBegin: () => boolean,
): Promise<boolean> {
  const record = { type: 'execution', ...execution } as const;
  if (start.kind === 'run') {
    const { log, header, terms } = start;
    await log.append((run) => (run.header ? undefined : header));
    assertSameJob(log, header);
    return log.append((run) =>
      mayBegin() ? { ...record, ...terms, ...inheritedClock(run, terms.limits) } : undefined,
    );
  }
  const { log, header, terms, manifest } = start;
  await log.append((batch) => (batch.header ? undefined : header));
  assertSameJob(log, header);
  if (manifest) await new Manifest(store, log.folder, terms.manifest).write(manifest);
  return log.append(() => (mayBegin() ? { ...record, ...terms } : undefined));
}

/**
 * Call this before a batch's job begins by its own id. `ls` trusts the totals that a batch stored when it ended, apart
 * from the jobs that its log names.
 */
export async function reopenInBatch(reader: Reader, { id, header }: RunState): Promise<void> {
  const log = await reader.store.begunBatch(header?.batch);
  if (!log?.state.result) return;
  const entries = (await reader.store.allJobsOf(log)).filter(({ run }) => run.id === id);
  for await (const { entry, row } of readJobs(reader, log, { entries })) {
    const { index } = entry;
    await log.append(({ result, reopened }) => {
      const isNamed = [...(result?.unfinished ?? []), ...reopened].some((job) => job.index === index);
      return result && !isNamed
        ? { type: 'job_reopened', index, status: row.status, costUsd: row.costUsd }
        : undefined;
    });
  }
}

/** The terms of the newest execution, for one that takes it over. */
export function sameTermsAs(log: Log): Start | undefined {
  if (!log.state.execution) return undefined;
  return log.kind === 'run'
    ? { kind: 'run', log, terms: termsOf(log.state.execution) }
    : { kind: 'batch', log, terms: termsOf(log.state.execution) };
}

function termsOf<E extends Stamped<Execution> & { clockStartedAt?: number }>(
  execution: E,
): Omit<E, keyof Placement | 'v' | 'at' | 'type' | 'token' | 'clockStartedAt'> {
  const { v, at, type, token, taskQueue, owner, setup, workflowsUrl, preview, clockStartedAt, ...terms } =
    execution;
  return terms;
}

/** An id belongs to one job for ever, so another job may not be started under it. */
export function assertSameJob(
  { state: { id, header } }: Log,
  given: { fingerprint: string } | undefined,
): void {
  if (!header || !given || header.fingerprint === given.fingerprint) return;
  throw new LonghaulError(
    `The id ${id} belongs to a different job. Choose another id, or carry that one on with: longhaul resume ${id}`,
  );
}
