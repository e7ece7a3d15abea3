import { unescape } from 'node:querystring';
import type { JobRecord } from '../core/log/executions.js';
import type { Storage } from './storage.js';

/** A name as one path element, whatever it holds. */
export function folderOf(parent: string, name: string): string {
  return `${parent}/${encodeURIComponent(name).replace(/^\./, '%2E')}`;
}

/** The names inside a folder. What `folderOf` did not make, such as a file manager's copy, is left out. */
export async function namesIn(storage: Storage, parent: string): Promise<string[]> {
  const isOurs = (element: string): boolean => folderOf(parent, unescape(element)) === `${parent}/${element}`;
  return (await storage.list(parent)).filter(isOurs).map((element) => unescape(element));
}

/** Names the log of a run or a batch. */
export interface LogName {
  kind: 'run' | 'batch';
  id: string;
}

export function folderOfLog(kind: LogName['kind'], id: string): string {
  return folderOf(kind === 'run' ? 'runs' : 'batches', id);
}

/** The single run or the batch that a user started, and of which this run is a part. */
export function topLevelOf(id: string, header: Pick<JobRecord, 'batch' | 'parent'> | undefined): LogName {
  if (header?.batch !== undefined) return { kind: 'batch', id: header.batch };
  return { kind: 'run', id: header?.parent?.task ? header.parent.id : id };
}

/** The runs and batches that are named under a prefix which is laid out as the store itself is. */
export async function logNamesIn(storage: Storage, prefix = ''): Promise<LogName[]> {
  const runs = await namesIn(storage, `${prefix}runs`);
  const batches = await namesIn(storage, `${prefix}batches`);
  return [
    ...runs.map((id): LogName => ({ kind: 'run', id })),
    ...batches.map((id): LogName => ({ kind: 'batch', id })),
  ];
}
