import type { PlannedJob, PoolLedger } from './protocol.js';
import type { Grant, PoolState } from './shares.js';

export type Spender = Pick<
  PlannedJob,
  'limitMicros' | 'spentMicros' | 'isOnlyTasks' | 'share' | 'leastMicros'
>;

/** A pool's budget. Money is reserved before it is spent, and what a job leaves goes back. */
export class Budget {
  #heldMicros = 0;

  constructor(
    private readonly totalMicros: number | null,
    private readonly ledger: Pick<PoolLedger, 'spentMicros' | 'jobsRun'>,
  ) {}

  get money(): Pick<PoolState, 'leftMicros' | 'heldMicros'> {
    return {
      leftMicros: (this.totalMicros ?? Infinity) - this.ledger.spentMicros,
      heldMicros: this.#heldMicros,
    };
  }

  reserve({ heldMicros }: Grant): void {
    this.#heldMicros += heldMicros;
  }

  /**
   * What the job may spend, or undefined if it cannot start now. It gets all that its own limit allows, if that fits.
   * If no other job is running, it may get the rest of the budget instead, if that covers an average job.
   */
  grant(job: Spender, isAlone: boolean): number | undefined {
    const { spentMicros, jobsRun } = this.ledger;
    const left = this.money.leftMicros - this.#heldMicros;
    const wanted = Math.max(0, job.limitMicros - job.spentMicros);
    if (job.leastMicros && left < job.leastMicros) return undefined;
    if (job.share !== undefined) return left > 0 ? Math.min(wanted, Math.ceil(left * job.share)) : undefined;
    if (wanted <= left) return wanted;
    return isAlone && left > 0 && (job.isOnlyTasks || left >= spentMicros / (jobsRun || 1))
      ? left
      : undefined;
  }

  /** `spentMicros` is the job's total, earlier executions included. */
  release(job: Spender, { heldMicros }: Grant, spentMicros: number): void {
    this.#heldMicros -= heldMicros;
    this.ledger.spentMicros += spentMicros - job.spentMicros;
    if (job.spentMicros === 0 && spentMicros > 0) this.ledger.jobsRun += 1;
  }
}
