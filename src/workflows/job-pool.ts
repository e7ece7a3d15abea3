import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  CancellationScope,
  condition,
  isCancellation,
  rootCause,
  sleep,
  TemporalFailure,
} from '@temporalio/workflow';
import type { CapNote, PoolNote } from '../core/job/notes.js';
import type { PlannedJob, PoolLedger, PoolProgress, PoolRules, PoolSettings } from '../core/pool/protocol.js';
import { Budget } from '../core/pool/budget.js';
import { fairnessOf } from '../core/pool/fairness.js';
import { isOwnTrouble, watchForHalt } from '../core/pool/halt.js';
import { type Grant, newShareLedger, Shares } from '../core/pool/shares.js';
import { countedMicros } from '../core/conversation/lost-attempts.js';
import type { Outcome } from '../core/job/result.js';
import type { Origin, RunOutcome } from '../core/protocol.js';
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
  readonly #shares: Shares<PlannedJob> | undefined;
  readonly #rules: PoolRules;

  constructor(
    private readonly settings: PoolSettings,
    private readonly options: PoolOptions,
  ) {
    const { spentMicros, jobsRun, budgetMicros, rules, sharing } = settings;
    this.ledger = options.ledger ?? {
      next: 0,
      done: 0,
      spentMicros,
      jobsRun,
      shares: sharing && newShareLedger(sharing.jobs, settings),
      accountFailures: 0,
    };
    this.#budget = new Budget(budgetMicros, this.ledger);
    this.#shares = sharing && this.ledger.shares && new Shares(sharing.rules, this.ledger.shares);
    this.#rules = rules;
  }

  get progress(): Omit<PoolProgress, 'jobs'> {
    const { budgetMicros } = this.settings;
    const { done, spentMicros, notes } = this.ledger;
    const budgetUsd = budgetMicros === null ? null : toUsd(budgetMicros);
    return { done, running: [...this.#running], spentUsd: toUsd(spentMicros), budgetUsd, notes };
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

  /** Once every job has had its turn: those that used up their share go on, with what is left. */
  async runSecondTurns(): Promise<void> {
    if (this.#shares) await this.run(this.#shares.takeStopped());
  }

  /** Waits until the job can start and starts it, or passes it over if the budget or the cap will never cover it. */
  async #offer(job: PlannedJob): Promise<void> {
    await condition(() => this.#running.size < this.settings.concurrency);
    while (!this.isHalted) {
      if (this.ledger.cappedTags?.includes(job.tag ?? '') && !job.wasInterrupted) {
        if (!job.isSecondTurn) this.#shares?.offered();
        this.ledger.done += 1;
        return;
      }
      const running = this.#running.size;
      const grant = this.#grantFor(job, running);
      const isStuck = !grant && running === 0;
      const overdue = job.isSecondTurn ? undefined : this.#shares?.takeOverdue(running, isStuck);
      if (overdue) {
        await this.#offer(overdue);
        await condition(() => this.#running.size < this.settings.concurrency);
        continue;
      }
      if (!job.isSecondTurn && (grant || isStuck)) this.#shares?.offered();
      if (grant) return void this.#runJob(job, grant);
      if (isStuck) {
        this.ledger.done += 1;
        this.#note({ kind: 'budget_ran_out' });
        return;
      }
      if (!this.#shares || job.needsWholeLimit) this.#note({ kind: 'budget_limits_concurrency' });
      await condition(() => this.#running.size < running);
    }
  }

  #grantFor(job: PlannedJob, running: number): Grant | undefined {
    const { concurrency } = this.settings;
    if (this.#shares && getsShare(job))
      return this.#shares.grant(job, { ...this.#budget.money, running, concurrency });
    // A job on its second turn takes whatever is left of the budget, as a job with only tasks does.
    const micros = this.#budget.grant(
      { ...job, isOnlyTasks: job.isSecondTurn ?? job.isOnlyTasks },
      running === 0,
    );
    return micros === undefined ? undefined : { micros, heldMicros: micros };
  }

  async #runJob(job: PlannedJob, grant: Grant): Promise<void> {
    this.#running.add(job.id);
    this.#budget.reserve(grant);
    const maxCostMicros = job.spentMicros + grant.micros;
    // A job whose cost cannot be known keeps its whole reservation.
    let spent = maxCostMicros;
    let outcome: RunOutcome | undefined;
    try {
      outcome = await this.#execute(job, maxCostMicros);
      spent = countedMicros(outcome);
      const isNoNews = job.hasOwnTrouble && isOwnTrouble(outcome);
      const reasonToHalt = !isNoNews && watchForHalt(this.ledger, outcome, this.#rules.halt);
      if (reasonToHalt) this.#halt(reasonToHalt);
      if (outcome.cap) this.#noteCap(outcome.cap, job);
    } catch (error) {
      if (!isCancellation(error))
        this.#note({ kind: 'no_result', id: job.id, error: rootCause(error) ?? 'unknown cause' });
    }
    this.#budget.release(job, grant, spent);
    this.#running.delete(job.id);
    const hadLess = getsShare(job) && maxCostMicros < job.limitMicros && spent < job.limitMicros;
    if (this.#shares && hadLess && outcome && needsMoreMoney(outcome)) {
      this.#shares.stopped({ ...job, spentMicros: spent, isSecondTurn: true });
    } else {
      if (outcome?.status === 'completed') this.#shares?.finished(job, spent);
      this.ledger.done += 1;
    }
    this.options.onJobEnd?.(this.ledger, job, outcome);
  }

  async #execute(job: PlannedJob, maxCostMicros: number): Promise<RunOutcome> {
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

  /** Jobs with another tag may be under another cap, so they still get their turn. */
  #noteCap(note: CapNote, { tag = '' }: PlannedJob): void {
    this.#note(note);
    if (note.kind === 'spend_cap_reached')
      this.ledger.cappedTags = [...new Set(this.ledger.cappedTags).add(tag)];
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

function getsShare({ isSecondTurn, needsWholeLimit }: PlannedJob): boolean {
  return !isSecondTurn && !needsWholeLimit;
}

function needsMoreMoney(outcome: RunOutcome): boolean {
  return outcome.status === 'aborted' ? outcome.reason === 'max_cost' : outcome.hasTasksLeft === true;
}
