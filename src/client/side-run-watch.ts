import type { BranchAbout } from '../core/job/deep.js';
import type { Branch } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import type { Context } from '../lifecycle/context.js';
import { syncUnlessOutage } from '../lifecycle/store-outage.js';
import type { RunLog } from '../store/store.js';

/** A side run has started or ended. */
export interface SideRunProgress {
  type: 'side_run';
  id: string;
  /** A branch's question, and otherwise what the side run does. */
  label: string;
  isBranch: boolean;
  status: Branch['status'];
  costUsd: number;
}

/** Tells when each of a run's side runs starts and ends. It reads their own logs, which are ahead of their parent's. */
export class SideRunWatch {
  readonly #logs = new Map<string, RunLog>();
  readonly #reported = new Map<string, string>();

  constructor(
    private readonly context: Context,
    private readonly run: RunState,
  ) {}

  async *changes(): AsyncGenerator<SideRunProgress> {
    for (const { id, label, task, about } of this.run.sideRuns.all) {
      if (this.#reported.get(id) === 'completed') continue;
      const log = this.#logs.get(id) ?? this.context.store.run(id);
      if (!(await syncUnlessOutage(this.context, log))) continue;
      const { state: side } = log;
      const status = side.result?.outcome.status ?? (side.execution ? 'running' : 'not_started');
      if (status === 'completed') this.#logs.delete(id);
      else this.#logs.set(id, log);
      const isBranch = task === 'branches';
      // Branches are reported before they start, so that the whole plan is shown. Other side runs count only in this
      // execution.
      const isNews =
        this.#reported.get(id) !== status &&
        (isBranch || side.execution?.token === this.run.execution?.token);
      this.#reported.set(id, status);
      if (isNews)
        yield {
          type: 'side_run',
          id,
          label: isBranch ? (about as BranchAbout).question : label,
          isBranch,
          status,
          costUsd: side.totals().costUsd,
        };
    }
  }
}
