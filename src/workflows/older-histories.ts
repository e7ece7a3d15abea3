/** What the histories of 0.1.0 and 0.2.0 need in order to replay. Their settings are converted as they are read. */
import { patched, rootCause } from '@temporalio/workflow';
import { textNotes } from '../core/job/notes.js';
import { PAGE_SIZE } from '../core/log/batch.js';
import type { OpenedBatch, PlannedJob, PoolLedger, PoolRules } from '../core/pool/protocol.js';
import type { OpenedRun, Ref } from '../core/protocol.js';
import { bookkeeping, storing } from './activities.js';

/** The steps before which 0.2.0 wrote a marker. */
type MarkedStep = 'write-up' | 'side-runs' | 'run-deliveries' | 'ending-memo' | 'clock-starts-after-queue';

export interface RunSettings extends OpenedRun {
  /** An earlier release opened the run. */
  isOlder?: true;
  /** It has a folder or a webhook, which that release served in one step. */
  hasDeliveries?: boolean;
}

type OlderRun = Omit<OpenedRun, 'research' | 'tasks' | 'hasAnswer'> & {
  isDeep?: true;
  hasAnswer?: true;
  tasks?: OpenedRun['tasks'];
};

type OlderBatch = Omit<OpenedBatch, 'rules' | 'pageSize' | 'fullAt'> & {
  rules?: PoolRules & { history: OpenedBatch['fullAt'] };
  tagSearchable?: boolean;
  pace: { jobsPerExecution: number };
};

/** What 0.1.0 had compiled into its workflows. */
const FIRST_POOL_RULES: PoolRules = {
  halt: { reasons: ['authentication', 'billing', 'spend_limit'], inARow: 3 },
  maxNotes: 20,
  triesAtTakenId: 10,
  takenIdWaitMs: 500,
};

export function runSettingsFrom(opened: OpenedRun | OlderRun): RunSettings {
  if ('research' in opened) return opened;
  const { isDeep, hasAnswer = false, tasks = [] } = opened;
  // Only a conversation could be written up.
  const research = isDeep && !opened.writeUp ? 'deep' : 'conversation';
  return { ...opened, research, hasAnswer, tasks, isOlder: true };
}

export function batchSettingsFrom(opened: OpenedBatch | OlderBatch): OpenedBatch {
  if ('fullAt' in opened) return opened;
  const { rules, pace, searchable, tagSearchable = false } = opened;
  return {
    ...opened,
    pageSize: PAGE_SIZE,
    rules: rules ?? FIRST_POOL_RULES,
    fullAt: rules?.history ?? { jobs: pace.jobsPerExecution },
    searchable: searchable && tagSearchable,
  };
}

/** Always true for a run of this release. An older history has the step only if it has the marker. */
export function takesStep({ isOlder }: RunSettings, step: MarkedStep): boolean {
  return !isOlder || patched(step);
}

/** 0.2.0 had another name for `isOnlyTasks`. */
export function plannedJobsFrom(jobs: (PlannedJob & { needsLittle?: boolean })[]): PlannedJob[] {
  return jobs.map(({ needsLittle, ...job }) => ({ isOnlyTasks: needsLittle, ...job }));
}

/** A ledger of 0.1.0 has its notes as sentences. */
export function ledgerFrom({ warnings, ...ledger }: PoolLedger & { warnings?: string[] }): PoolLedger {
  return { ...ledger, notes: [...(ledger.notes ?? []), ...textNotes(warnings)] };
}

export async function deliverOlderRun(ref: Ref, settings: RunSettings): Promise<void> {
  if (!settings.hasDeliveries || !takesStep(settings, 'run-deliveries')) return;
  try {
    await bookkeeping('Deliver the result').deliverRun(ref);
  } catch (error) {
    await storing('Store a warning').warnOfRun({ ...ref, warning: rootCause(error) ?? 'A delivery failed.' });
  }
}
