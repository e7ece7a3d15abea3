import type { BatchLedger, PlannedJob } from './batch-protocol.js';

/** A batch's budget. Money is reserved before it is spent, and what a job leaves goes back. */
export class Budget {
  #reservedMicros = 0;

  constructor(
    private readonly totalMicros: number | null,
    private readonly ledger: Pick<BatchLedger, 'spentMicros' | 'jobsRun'>,
  ) {}

  /** Reserves all that the job's own limit lets it spend, if that fits. Returns the amount. */
  reserve(job: PlannedJob): number | undefined {
    const wanted = Math.max(0, job.limitMicros - job.spentMicros);
    return wanted <= this.#left() ? this.#take(wanted) : undefined;
  }

  /** With nothing running, the job may have whatever is left, if that covers an average job so far. */
  reserveRemainder(): number | undefined {
    const average = this.ledger.spentMicros / (this.ledger.jobsRun || 1);
    return this.#left() > 0 && this.#left() >= average ? this.#take(this.#left()) : undefined;
  }

  /** `spentMicros` is the job's total, earlier executions included. */
  release(job: PlannedJob, reservedMicros: number, spentMicros: number): void {
    this.#reservedMicros -= reservedMicros;
    this.ledger.spentMicros += spentMicros - job.spentMicros;
    if (job.spentMicros === 0 && spentMicros > 0) this.ledger.jobsRun += 1;
  }

  #left(): number {
    return (this.totalMicros ?? Infinity) - this.ledger.spentMicros - this.#reservedMicros;
  }

  #take(micros: number): number {
    this.#reservedMicros += micros;
    return micros;
  }
}
