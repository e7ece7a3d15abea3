import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  CancellationScope,
  condition,
  defineQuery,
  isCancellation,
  rootCause,
  setCurrentDetails,
  setHandler,
  sleep,
} from '@temporalio/workflow';
import {
  type BatchLedger,
  type BatchProgress,
  type OpenedBatch,
  type PlannedJob,
  PROGRESS_QUERY,
} from '../core/batch-protocol.js';
import { Budget } from '../core/budget.js';
import { countedMicros } from '../core/ledger.js';
import type { Ref } from '../core/protocol.js';
import type { Outcome } from '../core/result.js';
import { dollars } from '../core/text.js';
import { toUsd } from '../core/usage.js';
import { executeRun } from './child-run.js';
import { INDEXED_AS_RUNNING } from './run-visibility.js';

const ACCOUNT_FAILURES = ['authentication', 'billing', 'spend_limit'];
const MAX_ACCOUNT_FAILURES = 3;
const MAX_WARNINGS = 20;
const TRIES_AT_A_TAKEN_ID = 10;

/** The jobs of a batch that are running, held within its concurrency and its budget. */
export class JobPool {
  isHalted = false;
  readonly #running = new Set<string>();
  readonly #budget: Budget;

  constructor(
    private readonly ref: Ref,
    private readonly settings: OpenedBatch,
    private readonly ledger: BatchLedger,
  ) {
    this.#budget = new Budget(settings.budgetMicros, ledger);
    setHandler(defineQuery<BatchProgress>(PROGRESS_QUERY), () => this.#progress());
  }

  /** Waits until the job can start and starts it, or passes it over if the budget will never cover it. */
  async offer(job: PlannedJob): Promise<void> {
    await condition(() => this.#running.size < this.settings.concurrency);
    while (!this.isHalted) {
      const running = this.#running.size;
      const reserved =
        this.#budget.reserve(job) ?? (running === 0 ? this.#budget.reserveRemainder() : undefined);
      if (reserved !== undefined) return void this.#run(job, reserved);
      if (running === 0) {
        this.ledger.done += 1;
        this.#warn('The budget ran out before every job had run. Raise --budget to carry on.');
        return;
      }
      this.#warn(
        "The budget held concurrency down, because a job starts only when its whole cost limit fits. Lower the jobs' --max-cost or raise --budget.",
      );
      await condition(() => this.#running.size < running);
    }
  }

  /** Children hear of a cancellation by themselves, and each stores its result. */
  drain(): Promise<void> {
    return CancellationScope.nonCancellable(() => condition(() => this.#running.size === 0));
  }

  halt(warning: string): void {
    if (!this.isHalted) this.#warn(warning);
    this.isHalted = true;
  }

  async #run(job: PlannedJob, reserved: number): Promise<void> {
    this.#running.add(job.id);
    // A job whose cost cannot be known keeps its whole reservation.
    let spent = job.spentMicros + reserved;
    try {
      const outcome = await this.#execute(job, job.spentMicros + reserved);
      spent = countedMicros(outcome);
      this.#watchAccount(outcome);
    } catch (error) {
      if (!isCancellation(error))
        this.#warn(`${job.id} ended without a result: ${rootCause(error) ?? 'unknown cause'}`);
    }
    this.#budget.release(job, reserved, spent);
    this.#running.delete(job.id);
    this.ledger.done += 1;
    const { done, jobs, spentUsd } = this.#progress();
    setCurrentDetails(`${done} of ${jobs} jobs done · ${dollars(spentUsd)} spent`);
  }

  /** After a crash, Temporal takes a moment to end the children of the execution before this one. */
  async #execute({ id, index, label }: PlannedJob, maxCostMicros: number): Promise<Outcome> {
    const origin = { batch: this.ref.id, index, maxCostMicros };
    const options = {
      staticSummary: label,
      typedSearchAttributes: this.settings.searchable ? INDEXED_AS_RUNNING : undefined,
    };
    for (let tries = 1; ; tries += 1) {
      try {
        return await executeRun({ id, execution: this.ref.execution }, origin, options);
      } catch (error) {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError) || tries >= TRIES_AT_A_TAKEN_ID)
          throw error;
        await sleep(tries * 500);
      }
    }
  }

  #watchAccount(outcome: Outcome): void {
    const isAccountFailure = outcome.status === 'failed' && ACCOUNT_FAILURES.includes(outcome.reason);
    this.ledger.accountFailures = isAccountFailure ? this.ledger.accountFailures + 1 : 0;
    if (isAccountFailure && this.ledger.accountFailures >= MAX_ACCOUNT_FAILURES) {
      this.halt(
        `No more jobs were started after ${MAX_ACCOUNT_FAILURES} ${outcome.reason} failures in a row: ${outcome.error}`,
      );
    }
  }

  #warn(warning: string): void {
    const { warnings } = this.ledger;
    if (!warnings.includes(warning)) warnings.splice(0, warnings.push(warning) - MAX_WARNINGS);
  }

  #progress(): BatchProgress {
    const { jobs, budgetMicros } = this.settings;
    const { done, spentMicros, warnings } = this.ledger;
    const budgetUsd = budgetMicros === null ? null : toUsd(budgetMicros);
    return { jobs, done, running: [...this.#running], spentUsd: toUsd(spentMicros), budgetUsd, warnings };
  }
}
