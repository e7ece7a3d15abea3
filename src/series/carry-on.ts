/** Whether a command carries on the run or the batch that it last began, or begins a new one. */
import { ignoreUnreadable, isUnreadable, LonghaulError } from '../core/errors.js';
import type { Limits } from '../core/job/limits.js';
import { hasNote } from '../core/job/notes.js';
import type { LimitReason } from '../core/job/result.js';
import type { BatchSettings, ManifestJob } from '../core/log/batch.js';
import type { RunTerms } from '../core/log/executions.js';
import type { RunState } from '../core/log/run-state.js';
import { termsOfJob } from '../queries/job-terms.js';
import { readJobs } from '../queries/batch-jobs.js';
import { readBatch } from '../queries/batch-summary.js';
import { mapInOrder, type Reader } from '../queries/reader.js';
import { batchesOf, newestOf, seriesOf } from '../store/series.js';
import type { BatchLog, Store } from '../store/store.js';
import { batchesBefore } from './comparison.js';
import { Finder } from './finder.js';
import { DEFAULT_MAX_AGE_MS, isYounger, LAST, type SeriesRequest } from './request.js';

export interface BatchCommand {
  settings: BatchSettings;
  request: SeriesRequest;
}

const LIMIT_OF: Record<LimitReason, keyof Limits> = {
  max_continuations: 'maxContinuations',
  wall_budget: 'wallBudgetMs',
  max_cost: 'maxCostUsd',
  max_total_tokens: 'maxTotalTokens',
};

export function carriesOnRun(
  { header, execution, result }: RunState,
  terms: RunTerms,
  again = false,
): boolean {
  if (!header || !execution || !result) return true;
  if (again) return false;
  const { outcome } = result;
  if (outcome.status === 'aborted')
    return (
      isYounger(header.at) ||
      outcome.reason === 'spend_cap' ||
      isHigher(LIMIT_OF[outcome.reason], terms, execution)
    );
  return (
    isYounger(header.at) ||
    (outcome.status === 'completed' && addsTask(terms, execution) && isYounger(result.at))
  );
}

export async function carriesOnBatch(reader: Reader, log: BatchLog, command: BatchCommand): Promise<boolean> {
  const { id, execution, result } = log.state;
  const { request } = command;
  if (!execution) return true;
  if (request.since === id && !result)
    throw new LonghaulError(`${id} has not ended. Finish it first: longhaul resume ${id}`);
  if (result && request.again) return false;
  try {
    if (!result) return !(await isTooOldToResume(reader, log, request));
    if (await wouldBeOwnBaseline(reader, log, request)) return false;
    return (await isCurrent(reader, log, request)) || (await continuesOlderWork(reader, log, command));
  } catch (error) {
    if (!isUnreadable(error)) throw error;
    // A night must run, whatever has become of the one before. Anything else would buy again what a backup may hold.
    return request.since === undefined && isYounger(log.state.plan.at, request.maxAgeMs);
  }
}

/** With `--since`, an interrupted batch in which nothing has happened within the max age is not tonight's. */
export async function isStaleNight(
  reader: Reader,
  log: BatchLog,
  { since, maxAgeMs }: SeriesRequest,
): Promise<boolean> {
  const { store } = reader;
  const isYoung = (record: { at: string } | undefined): boolean => !!record && isYounger(record.at, maxAgeMs);
  if (since === undefined || isYoung(log.state.execution) || (await reader.liveStatus(log)) === 'running')
    return false;
  const lastRecords = await mapInOrder(store.jobsOf(log), async ({ run }) =>
    isYoung(await store.run(run.id).peek().catch(ignoreUnreadable)),
  );
  return !lastRecords.includes(true);
}

/** The batch that was made from this one's file after an edit, and has taken over its unfinished jobs. */
export async function successorOf(store: Store, { state }: BatchLog): Promise<string | undefined> {
  const { id, plan } = state;
  for await (const { state: later } of batchesOf(store, seriesOf(state))) {
    if (later.id === id) return undefined;
    const isEdit = later.plan.fingerprint !== plan.fingerprint && later.plan.tag === plan.tag;
    const maxAgeMs = later.plan.series?.maxAgeMs ?? DEFAULT_MAX_AGE_MS;
    if (isEdit && Date.parse(later.plan.at) - Date.parse(plan.at) < maxAgeMs) return later.id;
  }
  return undefined;
}

async function isTooOldToResume(reader: Reader, log: BatchLog, request: SeriesRequest): Promise<boolean> {
  if (await isStaleNight(reader, log, request)) return true;
  return (await isOvertaken(reader.store, log, request)) && (await reader.liveStatus(log)) !== 'running';
}

/**
 * With a max age: whether the series has a newer batch than this old one. A new batch reuses the old one's answers
 * anyway.
 */
async function isOvertaken(
  store: Store,
  { state }: BatchLog,
  { series, maxAgeMs }: SeriesRequest,
): Promise<boolean> {
  if (maxAgeMs === undefined || isYounger(state.plan.at)) return false;
  const newest = await newestOf(store, series);
  return newest !== undefined && newest.state.id !== state.id;
}

/** If the only batch that `--since` can mean is the command's own, finished one, the command is the next night. */
async function wouldBeOwnBaseline(reader: Reader, log: BatchLog, request: SeriesRequest): Promise<boolean> {
  const { id, plan } = log.state;
  if (request.since !== LAST) return request.since === id;
  // Reading the batch shows whether it is damaged, too.
  const { nextStep } = await readBatch(reader, log);
  if (plan.since !== undefined || nextStep) return false;
  const earlier = await batchesBefore(new Finder(reader, request.entries, id), log, request).next();
  return earlier.done === true;
}

/**
 * Whether the batch began within 12 hours and has no answer that is too old. One that has spent its budget counts too,
 * so that repeating a command never gives it a new budget on the same day.
 */
async function isCurrent(
  reader: Reader,
  log: BatchLog,
  { maxAgeMs = DEFAULT_MAX_AGE_MS }: SeriesRequest,
): Promise<boolean> {
  const { at, series: { oldestKept = at } = {} } = log.state.plan;
  if (!isYounger(at, Math.min(maxAgeMs, DEFAULT_MAX_AGE_MS))) return false;
  return isYounger(oldestKept, maxAgeMs) || lacksMoney(reader, log);
}

/** The cap stopped the batch, or the command raises the budget or the limit that did, or adds a task such as `--check`. */
async function continuesOlderWork(
  reader: Reader,
  log: BatchLog,
  { settings, request }: BatchCommand,
): Promise<boolean> {
  const { plan, result } = log.state;
  if (!result || (await isOvertaken(reader.store, log, request))) return false;
  // A night, or a table that is kept by a max age, has a new batch for each day instead.
  const isOneOff = request.since === undefined && request.maxAgeMs === undefined;
  if (isOneOff && hasNote(result.outcome.notes, 'spend_cap_reached')) return true;
  const hasHigherBudget = (settings.budgetUsd ?? Infinity) > (plan.budgetUsd ?? Infinity);
  if (hasHigherBudget && (await lacksMoney(reader, log))) return true;

  const termsOf = (entry: ManifestJob): [now: RunTerms, before: RunTerms] => [
    termsOfJob(settings, request.entries[entry.index] ?? entry),
    termsOfJob(plan, entry),
  ];
  const raised: ManifestJob[] = [];
  let hasNewTask = false;
  for await (const entry of reader.store.jobsOf(log)) {
    const [now, before] = termsOf(entry);
    hasNewTask ||= addsTask(now, before);
    if (Object.values(LIMIT_OF).some((limit) => isHigher(limit, now, before))) raised.push(entry);
  }
  for await (const { entry, row } of readJobs(reader, log, { entries: raised }))
    if (row.status === 'aborted' && isHigher(LIMIT_OF[row.reason as LimitReason], ...termsOf(entry)))
      return true;

  if (!hasNewTask || !isYounger(result.at, request.maxAgeMs)) return false;
  // Under a max age, the next night keeps the answers as well, and has money for the task.
  return request.maxAgeMs === undefined || !(await lacksMoney(reader, log));
}

async function lacksMoney(reader: Reader, log: BatchLog): Promise<boolean> {
  const { nextStep } = await readBatch(reader, log);
  return nextStep?.action === 'resume' && nextStep.budgetUsd !== undefined;
}

function isHigher(limit: keyof Limits, now: RunTerms, before: RunTerms): boolean {
  return (now.limits[limit] ?? Infinity) > (before.limits[limit] ?? Infinity);
}

export function addsTask(now: RunTerms, before: RunTerms): boolean {
  const repaired = before.repair?.columns;
  if (now.repair && repaired && !now.repair.columns?.every((name) => repaired.includes(name))) return true;
  return now.tasks.some(({ task }) => !before.tasks.some((had) => had.task === task));
}
