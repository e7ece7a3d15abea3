/** Which format version a record is written with. The lowest that can read it lets older workers serve plain runs. */
import type { BatchRecord, ManifestPage, ScheduleTemplate } from './batch.js';
import type { RunRecord } from './records.js';

/** The newest format that this release reads. */
export const FORMAT_VERSION = 2;

/** One of the ids that a command, or a batch file, has had. */
export interface CommandRecord {
  type: 'command';
  id: string;
  /** Null for a client's own worker. Format 1 did not record it. */
  taskQueue?: string | null;
}

export type StoredRecord = RunRecord | BatchRecord | CommandRecord | ManifestPage | ScheduleTemplate;

/** What format 1 knew how to leave out of a request. */
const FORMAT_1_FEATURES = [undefined, 'container', 'token', 'resumption', 'compaction'];

export function lowestFormatOf(record: StoredRecord): 1 | 2 {
  return isMisreadByFormat1(record) ? 2 : 1;
}

function isMisreadByFormat1(record: StoredRecord): boolean {
  if ('entries' in record) return record.entries.some(({ job, reused }) => reused ?? job.attachments);
  if (!('type' in record)) return false;
  if (record.type === 'failure') return !FORMAT_1_FEATURES.includes(record.concession);
  if (record.type !== 'execution') return false;
  return 'manifest' in record ? record.first !== undefined : record.wrapUp !== undefined;
}
