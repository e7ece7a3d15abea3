/** Every kind of record that a store holds. */
import type { BatchRecord, ManifestPage, ScheduleTemplate } from './batch.js';
import type { ListTableRecord } from './list-table.js';
import type { PackRecord } from './pack.js';
import type { RunRecord } from './records.js';
import type { AuditRecord, CorrectionRecord } from './review.js';
import type { ScheduleLogRecord } from './schedule.js';
import type { CapRecord, LedgerRecord } from './spend-cap.js';

/** The format that this release writes. `store/older-formats.ts` converts the earlier ones as they are read. */
export const FORMAT_VERSION = 3;

/** One of the ids that a command, or a batch file, has had. */
export interface CommandRecord {
  type: 'command';
  id: string;
  /** The standing queue, or null for a client's own worker. Format 1 did not record it. */
  taskQueue?: string | null;
  /**
   * In a file's log: the batch was made from this other path. The file had the same jobs, and so carried the batch on.
   */
  madeFrom?: string;
}

export type StoredRecord =
  | CapRecord
  | LedgerRecord
  | RunRecord
  | BatchRecord
  | CommandRecord
  | ManifestPage
  | ScheduleTemplate
  | ScheduleLogRecord
  | CorrectionRecord
  | PackRecord
  | ListTableRecord
  | AuditRecord;
