import { CancellationScope, sleep } from '@temporalio/workflow';
import { type RunSettings, takesStep } from './older-histories.js';

/** The wall budget, as a workflow timer: unlike an execution timeout, it lets the run store what it has. */
export class WallClock {
  deadline: number;
  ranOut = false;

  constructor(
    private readonly settings: RunSettings,
    carriedDeadline: number | undefined,
  ) {
    this.deadline = carriedDeadline ?? (settings.clockStartedAt ?? Date.now()) + settings.limits.wallBudgetMs;
  }

  /**
   * Starts the wall budget again in `ms` from now. The timer that is running is not reset: when it fires, it sleeps
   * again.
   */
  startIn(ms: number): void {
    this.deadline = Date.now() + ms + this.settings.limits.wallBudgetMs;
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
      const { deadline } = this;
      await sleep(Math.max(1, deadline - Date.now()), { summary: 'Wall budget' });
      if (this.deadline !== deadline && takesStep(this.settings, 'clock-starts-after-queue')) continue;
      if (Date.now() - deadline < pace.outageMs) return;
      // The budget ran out while no worker was there to use it.
      this.deadline = Date.now() + limits.wallBudgetMs;
    }
  }
}
