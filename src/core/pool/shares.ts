/**
 * Shares a batch's budget, so that every job gets a turn and the money still ends in finished jobs. A job's first turn
 * has a share. One that uses it up gets a second turn at the end, with what is left.
 */

/** The rules come from an activity, so that changing them never breaks replay. */
export interface ShareRules {
  /** What one request can cost. Until a job has finished, this much is held for each that runs. */
  requestMicros: number;
  /** Until a job has finished, running jobs may hold this part of the money, and one job `firstJobPart`. */
  trialPart: number;
  firstJobPart: number;
  /** After that, a share is at least this many times the cost of an average job. */
  timesAverage: number;
}

export const SHARE_RULES: ShareRules = {
  requestMicros: 1_000_000,
  trialPart: 0.5,
  firstJobPart: 0.25,
  timesAverage: 2,
};

export interface Sharer {
  limitMicros: number;
  spentMicros: number;
  isOnlyTasks?: boolean;
}

interface Tally {
  jobs: number;
  micros: number;
}

/** Carried through continue-as-new. */
export interface ShareLedger<Job> {
  /** How many jobs have not been offered their first turn. */
  waiting: number;
  /**
   * What the finished jobs cost. Jobs that had only tasks left cost far less than research, so they are counted apart.
   */
  finished: Record<'research' | 'tasks', Tally>;
  /** The jobs that have used up their share, oldest first. */
  stopped: Job[];
}

export interface Grant {
  /** What the job may spend. */
  micros: number;
  /** What is held for it while it runs. */
  heldMicros: number;
}

/** The pool's money and load when it considers a job. */
export interface PoolState {
  /** What has not been spent, and the part of that which running jobs hold. */
  leftMicros: number;
  heldMicros: number;
  running: number;
  concurrency: number;
}

/**
 * `before` is what earlier executions of the batch spent. Its average counts as one finished job, so that new jobs soon
 * outweigh it.
 */
export function newShareLedger<Job>(
  waiting: number,
  before: { spentMicros: number; jobsRun: number },
): ShareLedger<Job> {
  const research =
    before.jobsRun > 0 ? { jobs: 1, micros: before.spentMicros / before.jobsRun } : { jobs: 0, micros: 0 };
  return { waiting, finished: { research, tasks: { jobs: 0, micros: 0 } }, stopped: [] };
}

export class Shares<Job extends Sharer> {
  constructor(
    private readonly rules: ShareRules,
    private readonly ledger: ShareLedger<Job>,
  ) {}

  /** A job's first turn, if it can start now. If it cannot while nothing is running, it never will. */
  grant(job: Job, pool: PoolState): Grant | undefined {
    const { waiting, stopped } = this.ledger;
    const wanted = Math.max(0, job.limitMicros - job.spentMicros);
    // Money goes to finishing what has been begun before it goes to new jobs.
    const owed = stopped.reduce((sum, each) => sum + (this.#averageFor(each) ?? 0), 0);
    const free = Math.floor(pool.leftMicros - pool.heldMicros - owed);
    const even = Math.floor(free / Math.max(1, waiting));
    if (wanted <= even) return { micros: wanted, heldMicros: wanted };

    const isAlone = pool.running === 0;
    const average = this.#averageFor(job);
    if (average === undefined) return free > 0 ? this.#trial(wanted, free, even, pool) : undefined;
    const share = Math.min(wanted, Math.max(even, Math.ceil(average * this.rules.timesAverage)));
    if (share <= free) return { micros: share, heldMicros: share };
    const isWorthStarting = free > 0 && (job.isOnlyTasks === true || free >= average - job.spentMicros);
    return isAlone && isWorthStarting ? { micros: free, heldMicros: free } : undefined;
  }

  /** The job has started, or has been passed over. */
  offered(): void {
    this.ledger.waiting -= 1;
  }

  /** `totalMicros` is what the job has cost, earlier executions included. */
  finished(job: Job, totalMicros: number): void {
    const micros = job.isOnlyTasks ? totalMicros - job.spentMicros : totalMicros;
    if (micros <= 0) return;
    const tally = this.#tallyOf(job);
    tally.jobs += 1;
    tally.micros += micros;
  }

  stopped(job: Job): void {
    this.ledger.stopped.push(job);
  }

  takeStopped(): Job[] {
    return this.ledger.stopped.splice(0);
  }

  /**
   * A stopped job that should get its second turn before any new job starts. That is so in two cases. If most jobs use
   * up their share, more new jobs would only spread the money thinner. And if a new job `isStuck` for lack of money,
   * the stopped job may not need all that is kept for it.
   */
  takeOverdue(running: number, isStuck: boolean): Job | undefined {
    const { stopped, finished } = this.ledger;
    const others = finished.research.jobs + finished.tasks.jobs + running;
    return isStuck || stopped.length > Math.max(1, others) ? stopped.shift() : undefined;
  }

  /** Nothing is known yet of what a job costs, so a part of the money stays back to finish those that are begun. */
  #trial(wanted: number, free: number, even: number, pool: PoolState): Grant | undefined {
    const { requestMicros, trialPart, firstJobPart } = this.rules;
    const { waiting, stopped } = this.ledger;
    const isOnlyJob = waiting <= 1 && stopped.length + pool.running === 0;
    if (isOnlyJob) return { micros: free, heldMicros: free };

    const trialMicros = pool.leftMicros * trialPart;
    const atOnce = Math.min(pool.concurrency, pool.running + waiting);
    const least = Math.min(requestMicros, pool.leftMicros * firstJobPart);
    const share = Math.max(1, Math.floor(Math.max(least, Math.min(even, trialMicros / atOnce))));
    if (wanted <= share) return wanted <= free ? { micros: wanted, heldMicros: wanted } : undefined;
    const heldMicros = Math.min(wanted, Math.max(share, requestMicros));
    const fits = pool.running === 0 || pool.heldMicros + heldMicros <= trialMicros;
    return fits ? { micros: share, heldMicros } : undefined;
  }

  #averageFor(job: Job): number | undefined {
    const { jobs, micros } = this.#tallyOf(job);
    return jobs > 0 ? micros / jobs : undefined;
  }

  #tallyOf({ isOnlyTasks }: Job): Tally {
    return this.ledger.finished[isOnlyTasks ? 'tasks' : 'research'];
  }
}
