/** Converts the records of formats 1 and 2 as they are read, so that no other code knows them. Files are never rewritten. */
import type { Cell } from '../core/job/columns.js';
import type { FrozenJob } from '../core/job/job.js';
import { textNotes } from '../core/job/notes.js';
import { CONVERSATION, type DeepSettings, type Reading } from '../core/job/research.js';
import type { BatchResultRecord, BatchState, ManifestEntry } from '../core/log/batch.js';
import type { RunTerms, Stamped } from '../core/log/executions.js';
import { FORMAT_VERSION, type StoredRecord } from '../core/log/format.js';
import type { ResultRecord, RunRecord } from '../core/log/records.js';
import type { RunState } from '../core/log/run-state.js';
import type { TaskRecord, WantedTask } from '../core/log/side-runs.js';
import { hasLooked } from '../evidence/lookups.js';
import { fingerprintOf } from '../jobs/identity.js';
import { researchIdOf } from '../jobs/row-identity.js';

type OlderCell = Pick<Cell, 'value' | 'doubt'>;

/** A record in today's shape. It keeps its `v`, since some of what it lacks can be had only from the rest of its log. */
export function converted(record: Stamped<StoredRecord>): Stamped<StoredRecord> {
  if (record.v >= FORMAT_VERSION) return record;
  if ('entries' in record) return { ...record, entries: record.entries.map(withHasOwnKey) };
  if (!('type' in record)) return record;
  switch (record.type) {
    case 'job':
      return { ...record, job: withNotes(withResearchKind(record.job)) };
    case 'execution':
      return withClientOut(record);
    case 'task':
      return ['plan', 'gaps', 'write'].includes(record.task)
        ? { ...record, findings: withNotes(record.findings as object) }
        : record;
    case 'result':
      return isOfBatch(record) ? { ...record, outcome: withNotes(record.outcome) } : withNotes(record);
    default:
      return record;
  }
}

/** Completes a record of a run's log from the run so far, just before it is folded. */
export function completeFrom(run: RunState, record: Stamped<RunRecord>): void {
  if (record.v >= FORMAT_VERSION) return;
  if (record.type === 'execution') record.tasks = tasksOf(run.job, record);
  if (record.type === 'task' && record.task === 'cells') record.findings = fillingOf(run, record);
}

/** Gives a manifest's entry its `research`. That depends on the batch's tools module, which the page does not name. */
export function withResearchId(entry: ManifestEntry, toolsModule: string | undefined): ManifestEntry {
  if (entry.research !== undefined) return entry;
  // A manifest adds the worker's tools to a job that names none, after `identity` was made from it.
  const withoutTools = { job: { ...entry.job, tools: undefined }, vars: entry.vars };
  const written = { ...withoutTools.job, vars: entry.vars };
  const namesNoTools = entry.identity === fingerprintOf([written], toolsModule);
  return { ...entry, research: researchIdOf(namesNoTools ? withoutTools : entry, toolsModule) };
}

/** Whether each row of the batch names its newest earlier answer. In formats 1 and 2, rows do not. */
export function carriesAnswers({ execution }: BatchState): boolean {
  return execution?.series !== undefined;
}

/** Format 1 did not say whether the user gave a key, so there any key that is not the position counts. */
function withHasOwnKey(entry: ManifestEntry): ManifestEntry {
  return { ...entry, hasOwnKey: entry.hasOwnKey ?? entry.key !== entry.suffix };
}

/** 0.2.0 filled only the job's own columns, and took the model's word that it had looked. */
function fillingOf(run: RunState, { findings, isWhole }: TaskRecord): object {
  const { cells, ending } = findings as { cells: OlderCell[]; ending?: string };
  const mayHaveLooked = run.job.research.kind !== 'conversation' || hasLooked(run);
  const convert = (cell: OlderCell): object => {
    if (cell.doubt === 'not_filled') return { ...cell, ending, cause: isWhole ? 'refused' : 'unfinished' };
    return cell.value === null && !cell.doubt && !mayHaveLooked ? { ...cell, doubt: 'did_not_look' } : cell;
  };
  return { columns: run.job.columns ?? [], cells: cells.map(convert) };
}

function isOfBatch(record: ResultRecord | BatchResultRecord): record is BatchResultRecord {
  return record.overview.kind === 'batch';
}

/** Warnings were stored as sentences. */
function withNotes<T extends object>({ warnings, ...rest }: T & { warnings?: string[] }): T {
  return { ...rest, notes: textNotes(warnings) } as T;
}

/** A foreground command kept its `--out` with the set-up of its worker. */
function withClientOut<E extends { setup?: object; clientOut?: string }>(execution: E): E {
  const { out, ...setup } = (execution.setup ?? {}) as { out?: string };
  return out === undefined ? execution : { clientOut: out, ...execution, setup };
}

function withResearchKind({ deep, ...job }: FrozenJob & { deep?: DeepSettings | Reading }): FrozenJob {
  if (!deep) return { ...job, research: CONVERSATION };
  return { ...job, research: 'parts' in deep ? { kind: 'reading', ...deep } : { kind: 'deep', ...deep } };
}

/** An execution did not list its tasks. */
function tasksOf({ columns }: FrozenJob, { baseline, check }: RunTerms): WantedTask[] {
  const tasks: WantedTask[] = [];
  if (columns) tasks.push({ task: 'cells' });
  if (baseline) tasks.push({ task: 'compare', key: baseline.id });
  if (check) tasks.push({ task: 'check' });
  return tasks;
}
