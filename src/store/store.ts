import { type BatchRecord, BatchState, manifestJob, type ManifestJob } from '../core/log/batch.js';
import { ignoreUnreadable, LonghaulError } from '../core/errors.js';
import type { Parent, Stamped } from '../core/log/executions.js';
import { type PackRecord, PackState } from '../core/log/pack.js';
import { explainMissing } from '../core/optional-packages.js';
import type { RunRecord } from '../core/log/records.js';
import { RunState } from '../core/log/run-state.js';
import { Blobs } from './blobs.js';
import { Days } from './days.js';
import { folderStorage } from './folder.js';
import { Journal } from './journal.js';
import { Manifest } from './manifest.js';
import { completeFrom } from './older-formats.js';
import { folderOf, folderOfLog, type LogName, logNamesIn, namesIn, topLevelOf } from './paths.js';
import { Records } from './records.js';
import { SealedText } from './sealed-text.js';
import { SpendCaps } from './spend-caps.js';
import type { Storage } from './storage.js';
import { Uses } from './uses.js';

export type RunLog = Journal<RunRecord, RunState> & { kind: 'run' };
export type BatchLog = Journal<BatchRecord, BatchState> & { kind: 'batch' };
export type PackLog = Journal<PackRecord, PackState>;
export type Log = RunLog | BatchLog;

/** Where things are in a store. The logs that it hands out are empty until they are synced. */
export class Store {
  readonly uses: Uses;
  readonly days: Days;
  readonly blobs: Blobs;
  readonly records: Records;
  readonly sealedText: SealedText;
  readonly spendCaps: SpendCaps;

  constructor(readonly storage: Storage) {
    this.uses = new Uses(storage);
    this.days = new Days(storage);
    this.blobs = new Blobs(storage, this.uses);
    this.records = new Records(storage, this.blobs);
    this.sealedText = new SealedText(storage);
    this.spendCaps = new SpendCaps(this.records);
  }

  run(id: string): RunLog {
    const run = new RunState(id);
    const resolve = (record: Stamped<RunRecord>): Promise<void> | undefined => {
      completeFrom(run, record);
      return record.type === 'job' && record.parent ? this.#loadConversation(run, record.parent) : undefined;
    };
    const beforeWrite = (record: RunRecord, at: string): Promise<void> => {
      const top = topLevelOf(id, record.type === 'job' ? record : run.header);
      return this.days.note(top, at, !run.header && top.id === id);
    };
    const journal = new Journal(this.records, folderOfLog('run', id), run, { resolve, beforeWrite });
    return Object.assign(journal, { kind: 'run' as const });
  }

  batch(id: string): BatchLog {
    const batch = new BatchState(id);
    const journal = new Journal<BatchRecord, BatchState>(this.records, folderOfLog('batch', id), batch, {
      beforeWrite: (_, at) => this.days.note({ kind: 'batch', id }, at, !batch.header),
    });
    return Object.assign(journal, { kind: 'batch' as const });
  }

  log({ kind, id }: LogName): Log {
    return kind === 'run' ? this.run(id) : this.batch(id);
  }

  pack(folder: string): PackLog {
    return new Journal(this.records, folder, new PackState());
  }

  /** A run as it is now, for a caller that will not write to it. */
  readonly readRun = async (id: string): Promise<RunState> => (await this.run(id).sync()).state;

  /** The same, or undefined if the run's log is damaged or of a later release. */
  readRunIfIntact(id: string): Promise<RunState | undefined> {
    return this.readRun(id).catch(ignoreUnreadable);
  }

  /** The batch with this id, synced, if it has begun. */
  async begunBatch(id: string | undefined): Promise<BatchLog | undefined> {
    const log = id === undefined ? undefined : await this.batch(id).sync();
    return log?.state.execution && log;
  }

  /** The run or the batch with this id, if there is one. */
  async find(id: string): Promise<Log | undefined> {
    for (const log of id === '' ? [] : [this.run(id), this.batch(id)]) if (await log.exists()) return log;
    return undefined;
  }

  manifestOf({ folder, state }: BatchLog): Manifest {
    const { manifest, setup } = state.plan;
    return new Manifest(this, folder, manifest, setup?.toolsModule);
  }

  /** A batch's jobs at positions `from` up to `to`, each with its run. */
  async *jobsOf(log: BatchLog, from = 0, to = log.state.plan.jobs): AsyncGenerator<ManifestJob> {
    const { id, plan } = log.state;
    for await (const [entry, index] of this.manifestOf(log).entries(from, to))
      yield manifestJob({ id, fingerprint: plan.fingerprint }, entry, index);
  }

  /** The same as one list. `jobsOf` holds only a page of jobs in memory. */
  async allJobsOf(log: BatchLog, from?: number, to?: number): Promise<ManifestJob[]> {
    const jobs: ManifestJob[] = [];
    for await (const job of this.jobsOf(log, from, to)) jobs.push(job);
    return jobs;
  }

  /** The jobs from `from` up to `to` in the order of starting: first those with no answer, then the oldest. */
  async jobsInTurn(log: BatchLog, from: number, to: number): Promise<ManifestJob[]> {
    const { id, plan } = log.state;
    const entries = await this.manifestOf(log).inTurn(from, to);
    return entries.map(([entry, index]) => manifestJob({ id, fingerprint: plan.fingerprint }, entry, index));
  }

  /** Every run and every batch. */
  allLogNames(): Promise<LogName[]> {
    return logNamesIn(this.storage);
  }

  ids(kind: 'runs' | 'batches' | 'schedules'): Promise<string[]> {
    return namesIn(this.storage, kind);
  }

  /** A follow-up stores no copy of the conversation that it continues, so that is read from its parent's log. */
  async #loadConversation(run: RunState, { id, conversationOf = id, records }: Parent): Promise<void> {
    if (records === undefined) return;
    run.continues = (await this.run(conversationOf).upTo(records)).state;
    run.conversation.tools = run.continues.conversation.tools;
  }

  /** Where the content of a file that a run produced is kept. */
  fileKey(id: string, fileId: string): string {
    return folderOf(`${folderOfLog('run', id)}/files`, fileId);
  }
}

/** `location` is a folder or `s3://bucket/prefix`. */
export async function openStore(location: string): Promise<Store> {
  if (location.startsWith('s3://')) {
    const { s3Storage } = await import('./s3.js').catch(explainMissing('An S3 store'));
    return new Store(s3Storage(location));
  }
  if (/^\w+:\/\//.test(location)) {
    throw new LonghaulError(`The store must be a folder or s3://bucket/prefix; got ${location}.`);
  }
  return new Store(folderStorage(location));
}
