import { CancellationScope, sleep } from '@temporalio/workflow';
import type { OpenedRun } from '../core/protocol.js';

/** The wall budget, as a workflow timer: unlike an execution timeout, it lets the run store what it has. */
export class WallClock {
  deadline: number;
  ranOut = false;

  constructor(
    private readonly settings: OpenedRun,
    carriedDeadline: number | undefined,
  ) {
    this.deadline = carriedDeadline ?? (settings.clockStartedAt ?? Date.now()) + settings.limits.wallBudgetMs;
  }

  /** Runs `work`, and cancels it when the time is up. */
  async bound<T>(work: () => Promise<T>): Promise<T> {
    const working = new CancellationScope();
    const ticking = new CancellationScope();
    ticking
      .run(() => this.#waitForDeadline())
      .then(
        () => {
          this.ranOut = true;
          working.cancel();
        },
        () => undefined,
      );
    try {
      return await working.run(work);
    } finally {
      ticking.cancel();
    }
  }

  async #waitForDeadline(): Promise<void> {
    const { limits, pace } = this.settings;
    for (;;) {
      await sleep(Math.max(1, this.deadline - Date.now()), { summary: 'Wall budget' });
      if (Date.now() - this.deadline < pace.outageMs) return;
      // The budget ran out while no worker was there to use it.
      this.deadline = Date.now() + limits.wallBudgetMs;
    }
  }
}
