import { dollars, duration } from '../../core/text.js';
import type { BatchProgress } from '../../index.js';

const BAR_WIDTH = 24;
/** The time left is estimated only after this many jobs have ended. */
const FEWEST_TIMED = 3;

/** A batch's progress on one line. The time left goes by the jobs that were seen running, and have ended. */
export class ProgressBar {
  #since: number | undefined;
  #running: string[] = [];
  #timed = 0;
  #msEach: number | undefined;

  next({ jobs, done, running, spentUsd, budgetUsd, waiting }: BatchProgress, now = Date.now()): string {
    if (running.length > 0) this.#since ??= now;
    const ended = this.#running.filter((id) => !running.includes(id)).length;
    this.#running = running;
    this.#timed += ended;
    if (ended > 0 && this.#timed >= FEWEST_TIMED) this.#msEach = (now - (this.#since ?? now)) / this.#timed;

    const filled = '#'.repeat(Math.floor((BAR_WIDTH * done) / jobs)).padEnd(BAR_WIDTH, '-');
    const parts = [
      `[${filled}] ${done}/${jobs} done`,
      `${running.length} running`,
      budgetUsd === null ? dollars(spentUsd) : `${dollars(spentUsd)} of ${dollars(budgetUsd)}`,
      this.#msEach !== undefined && done < jobs && `about ${duration(this.#msEach * (jobs - done))} left`,
      waiting,
    ];
    return parts.filter(Boolean).join(' · ');
  }
}
