/**
 * Side runs are the runs that Longhaul starts for another, to do one of its tasks. Each has a log of its own. The
 * parent's log says which there are, what they cost and what came of the task, so a result needs no other log.
 */
import type { DeepTaskName } from '../job/deep.js';
import type { RunTerms } from './executions.js';
import type { FrozenJob, Job } from '../job/job.js';
import type { Limits } from '../job/limits.js';
import type { Status, Totals } from '../job/result.js';
import type { RunState } from './run-state.js';
import { addUsage, sumUsd, toMicros, toUsd } from '../usage.js';

export type AnswerTaskName = 'cells' | 'compare' | 'check';

export type TaskName = AnswerTaskName | DeepTaskName;

/** A task that a run is to do once it has its answer. */
export interface WantedTask {
  task: TaskName;
  /** Tells it from the same task on other terms. */
  key?: string;
}

export interface PlannedSideRun {
  id: string;
  /** What it does, in a few words. */
  label: string;
  /** Whatever its task has to remember of it. */
  about: unknown;
}

export interface SideRunsRecord extends WantedTask {
  type: 'side_runs';
  runs: PlannedSideRun[];
  /** The batch that pays for them, where that is not the run's own. */
  paidBy?: string;
}

export interface SideSpend extends Pick<Totals, 'id' | 'usage' | 'costUsd' | 'lost'> {
  status: Status | 'interrupted';
}

export interface SideSpendRecord {
  type: 'side_spend';
  runs: SideSpend[];
}

/** What came of a task. A later record of the same task replaces it. */
export interface TaskRecord extends WantedTask {
  type: 'task';
  /** Nothing is missing that another try could get. */
  isWhole: boolean;
  findings: unknown;
}

export type SideRecord = SideRunsRecord | SideSpendRecord | TaskRecord;

export interface SideRun extends PlannedSideRun, WantedTask {
  paidBy?: string;
  /** As of the parent's last look. */
  spend?: SideSpend;
}

export class SideRuns {
  readonly #runs = new Map<string, SideRun>();
  readonly #tasks: TaskRecord[] = [];

  /** In the order planned. */
  get all(): SideRun[] {
    return [...this.#runs.values()];
  }

  of({ task, key }: WantedTask): SideRun[] {
    return this.all.filter((side) => side.task === task && side.key === key);
  }

  resultOf({ task, key }: WantedTask): TaskRecord | undefined {
    return this.#tasks.findLast((record) => record.task === task && record.key === key);
  }

  apply(record: SideRecord): void {
    if (record.type === 'task') {
      this.#tasks.push(record);
    } else if (record.type === 'side_runs') {
      const { task, key, paidBy } = record;
      for (const planned of record.runs) this.#runs.set(planned.id, { ...planned, task, key, paidBy });
    } else {
      for (const spend of record.runs) Object.assign(this.#runs.get(spend.id) ?? {}, { spend });
    }
  }
}

/** In the order in which they are done. The check is last, because it can use all the money that is left. */
export function wantedTasks(
  { columns }: Pick<Job, 'columns'> | FrozenJob,
  { check, baseline }: RunTerms,
): WantedTask[] {
  const wanted: WantedTask[] = [];
  if (columns) wanted.push({ task: 'cells' });
  if (baseline) wanted.push({ task: 'compare', key: baseline.id });
  if (check) wanted.push({ task: 'check' });
  return wanted;
}

export function missingTasks(run: RunState, terms: RunTerms): WantedTask[] {
  return wantedTasks(run.job, terms).filter((wanted) => !run.sideRuns.resultOf(wanted)?.isWhole);
}

const HELD_BACK = { share: 0.1, mostMicros: 250_000 };

/** The limits of a job's research, which leaves a part of the cost limit for the tasks after it. */
export function researchLimits(job: FrozenJob, terms: RunTerms): Limits {
  if (wantedTasks(job, terms).length === 0) return terms.limits;
  const limit = toMicros(terms.limits.maxCostUsd);
  return {
    ...terms.limits,
    maxCostUsd: toUsd(limit - Math.min(HELD_BACK.mostMicros, Math.round(limit * HELD_BACK.share))),
  };
}

/** A run's own totals, with those of its side runs. Segments and continuations are counted per run. */
export function withSideSpend<T extends Omit<SideSpend, 'id' | 'status'>>(own: T, sides: SideRun[]): T {
  const add = (sum: T, { spend }: SideRun): T =>
    spend
      ? {
          ...sum,
          usage: addUsage(sum.usage, spend.usage),
          costUsd: sumUsd([sum.costUsd, spend.costUsd]),
          lost: {
            attempts: sum.lost.attempts + spend.lost.attempts,
            usage: addUsage(sum.lost.usage, spend.lost.usage),
            costUsd: sumUsd([sum.lost.costUsd, spend.lost.costUsd]),
            estimatedCostUsd: sumUsd([sum.lost.estimatedCostUsd, spend.lost.estimatedCostUsd]),
          },
        }
      : sum;
  return sides.reduce(add, own);
}

export function costOf(sides: SideRun[]): number {
  return sumUsd(sides.map(({ spend }) => spend?.costUsd ?? 0));
}

/** What other batches have paid for a reused run, in dollars by batch. */
export function paidByOthers({ sideRuns }: RunState): Record<string, number> | undefined {
  const batches = new Set(sideRuns.all.flatMap(({ paidBy }) => paidBy ?? []));
  if (batches.size === 0) return undefined;
  return Object.fromEntries(
    [...batches].map((id) => [id, costOf(sideRuns.all.filter(({ paidBy }) => paidBy === id))]),
  );
}
