/**
 * Side runs are the runs that Longhaul starts for another, to do one of its tasks. Each has a log of its own. The
 * parent's log says which there are, what they cost and what came of the task, so a result needs no other log.
 */
import type { RequestNote } from '../job/notes.js';
import type { Branch, LiveStatus, Lost, Status, Totals } from '../job/result.js';
import { addUsage, type Spending, sumUsd } from '../usage.js';

/** A key of the map in `tasks/index.ts`. */
export type TaskName = string;

/** A task that a run is to do once it has its answer. */
export interface WantedTask {
  task: TaskName;
  /** Tells apart two uses of one task, such as comparisons with two baselines. */
  key?: string;
  /** The task has become due again, so this many of its stored results no longer count. */
  staleResults?: number;
}

export interface PlannedSideRun {
  id: string;
  /** What it does, in a few words. */
  label: string;
  /** What the task needs to know about the side run later. Each task has its own shape. */
  about: unknown;
}

export interface SideRunsRecord extends WantedTask {
  type: 'side_runs';
  runs: PlannedSideRun[];
  /** The batch that planned them, where that is not the run's own. */
  paidBy?: string;
}

/** One payer's part of a cost. */
export interface Charge {
  costUsd: number;
  lost: Omit<Lost, 'usage'>;
}

export type Charges = Record<string, Charge>;

export interface SideSpend extends Pick<Totals, 'id' | 'usage' | 'costUsd' | 'lost'> {
  status: Status | 'interrupted';
  /** It has failed, and would fail in the same way again. */
  isDeadEnd?: true;
  /** Format 2 did not keep it, so such a side run is counted again when it is read. */
  spending?: Spending;
  /** By the token of each execution that has worked on it. */
  charges?: Charges;
  /** Notes on what was left out of its requests. */
  concessions?: RequestNote[];
}

export interface SideSpendRecord {
  type: 'side_spend';
  runs: SideSpend[];
}

/** The result of a task. A later record of the same task replaces it. */
export interface TaskRecord extends WantedTask {
  type: 'task';
  /** The task is done: another try could add nothing. */
  isWhole: boolean;
  findings: unknown;
}

export type SideRecord = SideRunsRecord | SideSpendRecord | TaskRecord;

export interface SideRun extends PlannedSideRun, WantedTask {
  paidBy?: string;
  /** What the parent last read from the side run's log. */
  spend?: SideSpend;
}

export function isSameTask(a: WantedTask, b: WantedTask): boolean {
  return a.task === b.task && a.key === b.key;
}

export class SideRuns {
  readonly #runs = new Map<string, SideRun>();
  readonly #tasks: (TaskRecord & { at: string })[] = [];

  /** In the order planned. */
  get all(): SideRun[] {
    return [...this.#runs.values()];
  }

  of(wanted: WantedTask): SideRun[] {
    return this.all.filter((side) => isSameTask(side, wanted));
  }

  resultOf(wanted: WantedTask): (TaskRecord & { at: string }) | undefined {
    return this.#tasks.findLast((record) => isSameTask(record, wanted));
  }

  /** All results of a task, whatever their keys, oldest first. */
  resultsOf(task: TaskName): TaskRecord[] {
    return this.#tasks.filter((record) => record.task === task);
  }

  /** The tasks that are done. */
  get done(): WantedTask[] {
    return this.#tasks
      .filter((record) => record.isWhole && this.resultOf(record) === record)
      .map(({ task, key }) => ({ task, key }));
  }

  /** Those of the `wanted` tasks that are not done. */
  missing(wanted: WantedTask[]): WantedTask[] {
    return wanted.filter((task) => {
      const current = this.resultsOf(task.task).slice(task.staleResults);
      return !current.findLast((record) => isSameTask(record, task))?.isWhole;
    });
  }

  apply(record: SideRecord & { at: string }): void {
    if (record.type === 'task') {
      this.#tasks.push(record);
    } else if (record.type === 'side_runs') {
      const { task, key, paidBy } = record;
      for (const planned of record.runs) this.#runs.set(planned.id, { ...planned, task, key, paidBy });
    } else {
      this.count(record.runs);
    }
  }

  count(spends: SideSpend[]): void {
    for (const spend of spends) {
      const side = this.#runs.get(spend.id);
      if (side) side.spend = spend;
    }
  }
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

/** `live` is the status to give a side run that has begun and not ended. */
export function statusAndCostOf(
  spend: SideSpend | undefined,
  live: LiveStatus,
): Pick<Branch, 'status' | 'costUsd'> {
  if (!spend) return { status: 'not_started', costUsd: 0 };
  return { status: spend.status === 'interrupted' ? live : spend.status, costUsd: spend.costUsd };
}

export function costOf(sides: SideRun[]): number {
  return sumUsd(sides.map(({ spend }) => spend?.costUsd ?? 0));
}
