/** The records of a batch's log. Its jobs' results are in their own logs. */
import type { BatchData, BatchJobResult } from '../job/batch-result.js';
import type { Baseline, PreviousAnswer } from '../job/changes.js';
import type { RepairSettings } from '../job/columns.js';
import type { Correction } from '../job/corrections.js';
import { LonghaulError } from '../errors.js';
import type { Execution, Stamped } from './executions.js';
import type { CheckSettings, PinnedJob } from '../job/job.js';
import type { Limits } from '../job/limits.js';
import type { BatchNote } from '../job/notes.js';
import type { Overview } from '../job/result.js';
import type { MissedNights } from './schedule.js';

/**
 * The jobs in one page of a manifest. Pages keep memory and payloads small. Stores and histories depend on this value.
 */
export const PAGE_SIZE = 100;

/** Names a run. The fingerprint shows whether the id has since been given to another job. */
export interface RunReference {
  id: string;
  fingerprint: string;
  /** The batch that bought it. */
  batch: string;
}

export interface ManifestEntry {
  key: string;
  /** What follows the batch's id in the id of a run that the batch starts. */
  suffix: string;
  job: PinnedJob;
  vars?: Record<string, string>;
  /** The job's cells in the user's own sheet, with their titles. */
  row?: [title: string, value: string][];
  /** The user gave the key. */
  hasOwnKey?: boolean;
  /** Format 2 only: what `research` is now, but with the job's columns. */
  identity?: string;
  /** Equal for jobs that ask for the same research, in any batch and at any position. */
  research?: string;
  /** The job's run. A schedule's template has none, and nor has format 1. */
  run?: RunReference;
  /** `run` is an earlier batch's. */
  reused?: true;
  /** When the research of a reused run ended. */
  asOf?: string;
  /** When `--reuse` asked for that run, whatever its age. */
  askedForAt?: string;
  /**
   * The row's newest answer apart from `run`. Each batch copies it from the one before, so no batch has to search far.
   */
  previous?: PreviousAnswer;
  /** The row shows `previous` for as long as it has no answer of its own. */
  showsPrevious?: true;
  /** The reused run was stopped before its end, its cells or its comparison. It starts with the rows that have no answer. */
  isHalfDone?: true;
  /**
   * The row's run in the batch before failed. Such rows start first, so failing again must not halt the batch each
   * night.
   */
  hasFailed?: true;
  /** The row's research has been unable to look ever since the one that ended at this time. */
  couldNotLookSince?: string;
  baseline?: Baseline;
  /** The row's change, if that is known without a comparison. */
  change?: 'kept' | 'unknown';
}

export interface ManifestPage {
  entries: ManifestEntry[];
}

/** A manifest's entry as it is read. */
export interface ManifestJob extends ManifestEntry {
  index: number;
  run: RunReference;
  /** The corrections of the row. They belong to the series, so no manifest holds them: `withCorrections` adds them. */
  corrections?: Correction[];
}

/** The entry with its position and its run, which is the batch's own unless the entry names one. */
export function manifestJob(
  batch: { id: string; fingerprint: string },
  entry: ManifestEntry,
  index: number,
): ManifestJob {
  const own = {
    id: `${batch.id}.${entry.suffix}`,
    fingerprint: `${batch.fingerprint}.${index}`,
    batch: batch.id,
  };
  return { ...entry, index, run: entry.run ?? own };
}

/** Gives each job that reuses nothing a run of the batch's own. */
export function withRuns(
  id: string,
  fingerprint: string,
  entries: ManifestEntry[],
  { numbersRuns }: Pick<BatchHeader, 'numbersRuns'> = {},
): ManifestEntry[] {
  return entries.map((entry, position) => {
    const suffix = numbersRuns ? String(position + 1) : entry.suffix;
    const { index, ...named } = manifestJob({ id, fingerprint }, { ...entry, suffix }, position);
    return named;
  });
}

export interface BatchHeader {
  type: 'batch';
  fingerprint: string;
  title: string;
  /** The day that its jobs are told, as YYYY-MM-DD. */
  date: string;
  jobs: number;
  /** The tag of its jobs, if all have the same. */
  tag?: string;
  /** The absolute path of its batch file. */
  file?: string;
  /** It was started to buy everything anew. */
  again?: true;
  /** The ids of its runs hold positions and no keys, because Temporal may not see the batch's text. */
  numbersRuns?: boolean;
  /** For a schedule's night: the nights that were due since the last one, and did not run. */
  missed?: MissedNights;
  /** For a schedule's night: the files that have been edited since the schedule read them. */
  changedFiles?: string[];
  /** Jobs of earlier batches whose orders share a Message Batch with this one's. They are collected when it has ended. */
  leftBehind?: string[];
}

/** What a user can change from one execution of a batch to the next. */
export interface BatchSettings {
  economy: boolean;
  budgetUsd: number | null;
  concurrency: number;
  /** These override each job's own limits. */
  limits: Partial<Limits>;
  /** Where the worker writes the results, when no client stays to do it. */
  out: string | null;
  webhook: string | null;
  /** Where the command that follows it writes the results. */
  clientOut?: string;
}

/** What one execution of a batch is to do. */
export interface BatchTerms extends BatchSettings {
  /** The manifest as this execution's command wrote it, since the limits in a file can change. */
  manifest: string;
  /** Set by `resume`, which also tries truncated and cancelled jobs again. */
  resumed: boolean;
  /** Only this many jobs, from the top, may run. */
  first?: number;
  /** Every job is checked, whatever it says itself. */
  check?: CheckSettings;
  /** Every job's cells are repaired, whatever it says itself. */
  repair?: RepairSettings;
  /** The positions of the jobs that `repair` leaves out, because they had no answer when it was asked for. */
  notRepaired?: number[];
  /** No job is researched: it does only the tasks of the jobs that have their answer. */
  tasksOnly?: true;
  /** The batch that its jobs are compared with. Null if they are to be, and there is none. */
  since?: string | null;
  /** Not in formats 1 and 2. */
  series?: SeriesTerms;
}

/** How a batch uses the earlier batches of its series. */
export interface SeriesTerms {
  /** Set only if the user gave `--max-age`. */
  maxAgeMs?: number;
  /** The time of the oldest answer that it reuses. */
  oldestKept?: string;
  unreadable?: UnreadableBatch[];
  /** Of the corrections that no longer apply. */
  notes?: BatchNote[];
}

export interface UnreadableBatch {
  /** Null if the record that named it is damaged. */
  batch: string | null;
  problem: string;
}

export interface SourceFile {
  path: string;
  sha256: string;
}

export interface BatchExecution extends Execution, BatchTerms {}

/** What a schedule keeps in the store, to make each night's batch from. */
export interface ScheduleTemplate
  extends BatchSettings, Pick<BatchHeader, 'fingerprint' | 'title' | 'jobs' | 'tag' | 'file'> {
  manifest: string;
  cron: string;
  timeZone: string;
  workflowsUrl?: string;
  /** What each night is compared with: `last` for the night before, or a batch. */
  since?: string;
  maxAgeMs?: number;
  /** The files that its jobs were read from, as they were then. */
  sources?: SourceFile[];
  /** The options that its file was read with, for `schedule update`. Format 1 did not keep them. */
  readWith?: object;
  /** Set only if the user chose. Otherwise the worker decides each night. */
  preview?: boolean;
}

/** A batch's result without its list of jobs. */
export type BatchOutcome = Omit<BatchData, 'jobs'>;

export interface BatchResultRecord {
  type: 'result';
  outcome: BatchOutcome;
  overview: Overview;
  /**
   * The jobs that began and did not complete, or were still at work. `ls` reads these again, since they can change.
   * Formats 1 and 2 lack the list.
   */
  unfinished?: { index: number; costUsd: number }[];
}

/** Any other job has been resumed by its own id since the batch ended. The batch's result counts it as this says. */
export interface ReopenedJob extends Pick<BatchJobResult, 'status' | 'costUsd'> {
  type: 'job_reopened';
  index: number;
}

export type BatchRecord = BatchHeader | BatchExecution | BatchResultRecord | ReopenedJob;

export class BatchState {
  header: Stamped<BatchHeader> | undefined;
  readonly executions: Stamped<BatchExecution>[] = [];
  result: Stamped<BatchResultRecord> | undefined;
  /** Since `result`. */
  reopened: ReopenedJob[] = [];
  /** The first execution after the last ending. Any others since have taken over from it. */
  firstToken: string | undefined;

  constructor(readonly id: string) {}

  /** The header and the newest execution, which every batch that has started has. */
  get plan(): Stamped<Omit<BatchHeader, 'type'>> & BatchExecution {
    if (!this.header || !this.execution)
      throw new LonghaulError(`The batch ${this.id} never started. Start it again.`);
    return { ...this.execution, ...this.header, type: 'execution' };
  }

  get execution(): Stamped<BatchExecution> | undefined {
    return this.executions.at(-1);
  }

  apply(record: Stamped<BatchRecord>): void {
    if (record.type === 'job_reopened') {
      this.reopened.push(record);
      return;
    }
    this.reopened = [];
    if (record.type === 'batch') this.header = record;
    if (record.type === 'execution') {
      if (this.result || !this.execution) this.firstToken = record.token;
      this.executions.push(record);
    }
    this.result = record.type === 'result' ? record : undefined;
  }
}

export function sharedTag(entries: ManifestEntry[]): string | undefined {
  const [tag, ...others] = new Set(entries.map(({ job }) => job.tag));
  return others.length === 0 ? tag : undefined;
}
