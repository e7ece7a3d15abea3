import { type BatchRecord, BatchState } from '../core/batch.js';
import { LonghaulError } from '../core/errors.js';
import type { RunRecord } from '../core/records.js';
import { RunState } from '../core/run-state.js';
import { folderStorage } from './folder.js';
import { Journal } from './journal.js';
import { Manifest } from './manifest.js';
import type { Storage } from './storage.js';

export type RunLog = Journal<RunRecord, RunState>;
export type BatchLog = Journal<BatchRecord, BatchState>;

/** Where things are in a store. The logs that it hands out are empty until they are synced. */
export class Store {
  constructor(readonly storage: Storage) {}

  run(id: string): RunLog {
    return new Journal(this.storage, folderOf('runs', id), new RunState(id));
  }

  batch(id: string): BatchLog {
    return new Journal(this.storage, folderOf('batches', id), new BatchState(id));
  }

  manifestOf({ folder, state }: BatchLog): Manifest {
    return new Manifest(this.storage, folder, state.plan.manifest);
  }

  async ids(kind: 'runs' | 'batches' | 'schedules'): Promise<string[]> {
    return (await this.storage.list(kind)).map(decodeURIComponent);
  }

  /** Where the content of a file that a run produced is kept. */
  fileKey(id: string, fileId: string): string {
    return folderOf(`${folderOf('runs', id)}/files`, fileId);
  }
}

/** A name as one path element, whatever it holds. */
export function folderOf(parent: string, name: string): string {
  return `${parent}/${encodeURIComponent(name).replace(/^\./, '%2E')}`;
}

/** `location` is a folder or `s3://bucket/prefix`. */
export async function openStore(location: string): Promise<Store> {
  if (location.startsWith('s3://')) {
    const { s3Storage } = await import('./s3.js');
    return new Store(s3Storage(location));
  }
  if (/^\w+:\/\//.test(location)) {
    throw new LonghaulError(`The store must be a folder or s3://bucket/prefix; got ${location}.`);
  }
  return new Store(folderStorage(location));
}
