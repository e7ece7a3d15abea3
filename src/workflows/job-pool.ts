import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  CancellationScope,
  condition,
  isCancellation,
  rootCause,
  sleep,
  TemporalFailure,
} from '@temporalio/workflow';
import type {
  PlannedJob,
  PoolLedger,
  PoolNote,
  PoolProgress,
  PoolRules,
  PoolSettings,
} from '../core/pool/protocol.js';
import { Budget } from '../core/pool/budget.js';
import { fairnessOf } from '../core/pool/fairness.js';
import { isOwnTrouble, watchForHalt } from '../core/pool/halt.js';
import { countedMicros } from '../core/conversation/lost-attempts.js';
import type { Outcome } from '../core/job/result.js';
import type { Origin } from '../core/protocol.js';
import { toUsd } from '../core/usage.js';
import { executeRun } from './child-run.js';
import { attributesAtStart } from './run-visibility.js';

export interface PoolOptions {
  /** The token that its children's executions get. */
  execution: string;
  /** Carried through continue-as-new. */
  ledger?: PoolLedger;
  /** Tells a child where its job is, and the most that it may spend in all. */
  originOf: (job: PlannedJob, maxCostMicros: number) => Origin;
  onJobEnd?: (ledger: PoolLedger, job: PlannedJob, outcome: Outcome | undefined) => void;
}

/** Runs jobs as child workflows, within a concurrency and a budget. Children end with their parent. */
export class JobPool {
  isHalted = false;
  readonly ledger: PoolLedger;
  readonly #running = new Set<string>();
  readonly #budget: Budget;
  readonly #rules: PoolRules;

  constructor(
    private readonly settings: PoolSettings,
    private readonly options: PoolOptions,
  ) {
    const { spentMicros, jobsRun, budgetMicros, rules } = settings;
    this.ledger = options.ledger ?? {
      next: 0,
      done: 0,
      spentMicros,
      jobsRun,
      accountFailures: 0,
      warnings: [],
    };
    this.#budget = new Budget(budgetMicros, this.ledger);
    this.#rules = rules;
  }

  get progress(): Omit<PoolProgress, 'jobs'> {
    const { budgetMicros } = this.settings;
    const { done, spentMicros, notes, warnings } = this.ledger;
    const budgetUsd = budgetMicros === null ? null : toUsd(budgetMicros);
    return { done, running: [...this.#running], spentUsd: toUsd(spentMicros), budgetUsd, notes, warnings };
  }

  /** Starts each job as soon as it fits, and returns when all that were started have ended. */
  async run(source: AsyncIterable<PlannedJob> | Iterable<PlannedJob>): Promise<void> {
    try {
      for await (const job of source) await this.#offer(job);
    } catch (error) {
      if (!(error instanceof TemporalFailure)) throw error;
      if (!isCancellation(error))
        this.#halt({ kind: 'source_failed', error: rootCause(error) ?? error.message });
    }
    // Children hear of a cancellation by themselves, and each stores its result.
    await CancellationScope.nonCancellable(() => condition(() => this.#running.size === 0));
  }

  /** Waits until the job can start and starts it, or passes it over if the budget will never cover it. */
  async #offer(job: PlannedJob): Promise<void> {
    await condition(() => this.#running.size < this.settings.concurrency);
    while (!this.isHalted) {
      const running = this.#running.size;
      const reserved = this.#budget.reserve(job, running === 0);
      if (reserved !== undefined) return void this.#runJob(job, reserved);
      if (running === 0) {
        this.ledger.done += 1;
        this.#note({ kind: 'budget_ran_out' });
        return;
      }
      this.#note({ kind: 'budget_limits_concurrency' });
      await condition(() => this.#running.size < running);
    }
  }

  async #runJob(job: PlannedJob, reserved: number): Promise<void> {
    this.#running.add(job.id);
    // A job whose cost cannot be known keeps its whole reservation.
    let spent = job.spentMicros + reserved;
    let outcome: Outcome | undefined;
    try {
      outcome = await this.#execute(job, job.spentMicros + reserved);
      spent = countedMicros(outcome);
      const isNoNews = job.hasOwnTrouble && isOwnTrouble(outcome);
      const reasonToHalt = !isNoNews && watchForHalt(this.ledger, outcome, this.#rules.halt);
      if (reasonToHalt) this.#halt(reasonToHalt);
    } catch (error) {
      if (!isCancellation(error))
        this.#note({ kind: 'no_result', id: job.id, error: rootCause(error) ?? 'unknown cause' });
    }
    this.#budget.release(job, reserved, spent);
    this.#running.delete(job.id);
    this.ledger.done += 1;
    this.options.onJobEnd?.(this.ledger, job, outcome);
  }

  async #execute(job: PlannedJob, maxCostMicros: number): Promise<Outcome> {
    const { execution, originOf } = this.options;
    const options = {
      staticSummary: job.label,
      staticDetails: job.details,
      priority: fairnessOf(job.tag),
      typedSearchAttributes: attributesAtStart(this.settings, job.tag),
    };
    for (let tries = 1; ; tries += 1) {
      try {
        return await executeRun({ id: job.id, execution }, originOf(job, maxCostMicros), options);
      } catch (error) {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError) || tries >= this.#rules.triesAtTakenId)
          throw error;
        await sleep(tries * this.#rules.takenIdWaitMs);
      }
    }
  }

  #halt(note: PoolNote): void {
    if (!this.isHalted) this.#note(note);
    this.isHalted = true;
  }

  #note(note: PoolNote): void {
    const notes = this.ledger.notes ?? [];
    if (notes.some((known) => JSON.stringify(known) === JSON.stringify(note))) return;
    this.ledger.notes = [...notes, note].slice(-this.#rules.maxNotes);
  }
}
