/** Which format version a record is written with. The lowest that can read it lets older workers serve plain runs. */
import type { BatchRecord, BatchTerms, ManifestEntry, ManifestPage, ScheduleTemplate } from './batch.js';
import type { RunTerms } from './executions.js';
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

const NEW_TERMS: (keyof RunTerms | keyof BatchTerms)[] = [
  'first',
  'tasksOnly',
  'wrapUp',
  'check',
  'since',
  'baseline',
];

export function lowestFormatOf(record: StoredRecord): 1 | 2 {
  return isMisreadByFormat1(record) ? 2 : 1;
}

function isMisreadByFormat1(record: StoredRecord): boolean {
  if ('entries' in record) return record.entries.some(isEntryMisreadByFormat1);
  if (!('type' in record)) return record.since !== undefined;
  switch (record.type) {
    case 'side_runs':
    case 'side_spend':
    case 'task':
    case 'plan_review':
      return true;
    case 'job':
      return (record.parent ?? record.job.deep ?? record.job.columns) !== undefined;
    case 'failure':
      return !FORMAT_1_FEATURES.includes(record.concession);
    case 'execution':
      if (!('manifest' in record) && (record.webhook ?? record.out) !== undefined) return true;
      return NEW_TERMS.some((name) => Reflect.get(record, name) !== undefined);
    default:
      return false;
  }
}

/** A batch's jobs become requests on the worker, so an old one would drop what it does not know. */
function isEntryMisreadByFormat1({ job, reused, baseline }: ManifestEntry): boolean {
  const { columns, attachments, check, deep, tag, domains, blockDomains, prompt = '' } = job;
  const hasOptionalValue = /\?\s*\}\}/.test(prompt);
  return [
    reused,
    baseline,
    columns,
    attachments,
    check,
    deep,
    tag,
    domains,
    blockDomains,
    hasOptionalValue,
  ].some(Boolean);
}
