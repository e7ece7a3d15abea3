/** The records of a batch's log. Its jobs' results are in their own logs. */
import type { BatchResult } from './batch-result.js';
import { LonghaulError } from './errors.js';
import type { Execution, Stamped } from './executions.js';
import type { PinnedJob } from './job.js';
import type { Limits } from './limits.js';
import type { Overview } from './result.js';

/** Jobs a manifest page, which keeps memory and payloads flat. Stores and histories depend on this value. */
export const PAGE_SIZE = 100;

export interface ManifestEntry {
  key: string;
  /** What follows the batch's id in the run's id. */
  suffix: string;
  job: PinnedJob;
  vars?: Record<string, string>;
}

export function runIdOf(batchId: string, { suffix }: ManifestEntry): string {
  return `${batchId}.${suffix}`;
}

export interface BatchHeader {
  type: 'batch';
  fingerprint: string;
  title: string;
  /** The day that its jobs are told, as YYYY-MM-DD. */
  date: string;
  jobs: number;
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
}

export interface BatchExecution extends Execution, BatchSettings {
  /** The manifest as this execution's command wrote it, since the limits in a file can change. */
  manifest: string;
  /** Set by `resume`, which also takes up truncated and cancelled jobs. */
  resumed: boolean;
}

/** What a schedule keeps in the store, to make each night's batch from. */
export interface ScheduleTemplate extends BatchSettings, Pick<BatchHeader, 'fingerprint' | 'title' | 'jobs'> {
  manifest: string;
  cron: string;
  timeZone: string;
  workflowsUrl?: string;
}

/** A batch's result without its list of jobs. */
export type BatchOutcome = Omit<BatchResult, 'jobs'>;

export interface BatchResultRecord {
  type: 'result';
  outcome: BatchOutcome;
  overview: Overview;
}

export type BatchRecord = BatchHeader | BatchExecution | BatchResultRecord;

export class BatchState {
  header: Stamped<BatchHeader> | undefined;
  readonly executions: Stamped<BatchExecution>[] = [];
  result: Stamped<BatchResultRecord> | undefined;

  constructor(readonly id: string) {}

  /** The header and the newest execution, which every batch that has started has. */
  get plan(): Stamped<Omit<BatchHeader, 'type'>> & BatchExecution {
    if (!this.header || !this.execution)
      throw new LonghaulError(`The batch ${this.id} never started. Run its command again.`);
    return { ...this.execution, ...this.header, type: 'execution' };
  }

  get execution(): Stamped<BatchExecution> | undefined {
    return this.executions.at(-1);
  }

  apply(record: Stamped<BatchRecord>): void {
    if (record.type === 'batch') this.header = record;
    if (record.type === 'execution') this.executions.push(record);
    this.result = record.type === 'result' ? record : undefined;
  }
}
