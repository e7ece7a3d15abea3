import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  rootCause,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import { addTurn, type LoopState, type RequestPurpose } from '../core/conversation/loop-state.js';
import type { Origin, Ref, ResearchInput, RunOutcome, Step, ToolOutcome } from '../core/protocol.js';
import type { AbortReason, Branch, Ending } from '../core/job/result.js';
import { bookkeeping, refOf, storing, storingStep, work } from './activities.js';
import { deliver } from './deliver.js';
import { deliverOlderRun, type RunSettings, runSettingsFrom } from './older-histories.js';
import { RunVisibility } from './run-visibility.js';
import { WallClock } from './wall-clock.js';

const PURPOSES: Record<RequestPurpose, string> = {
  open: 'start',
  carry_on: 'continue after a pause',
  tool_results: 'send tool results',
  go_on: 'continue after a cut',
  nudge: 'ask again for an answer',
  finish: 'ask for the whole answer',
  format: 'format the output',
  wrap_up: 'wrap up',
};

/** A run as its workflow sees it: the accumulated usage, and the steps that add to it. */
export class Run {
  loop: LoopState;
  readonly clock: WallClock;
  /** A side run gets one try in an execution. */
  readonly triedSideRuns: string[] = [];
  /** A Message Batch may be open. */
  #hasMessageBatch: boolean;
  /** The server has recorded the opening. Until then, a crash would repeat it, and find the run ended and not delivered. */
  #isUnderWay = false;
  #branches: Branch[] = [];
  readonly #visibility: RunVisibility;

  private constructor(
    readonly ref: Ref,
    readonly settings: RunSettings,
    deadline: number | undefined,
  ) {
    this.clock = new WallClock(settings, deadline);
    this.loop = settings.tally;
    this.#hasMessageBatch = settings.ordered;
    this.#visibility = new RunVisibility(settings);
    this.#visibility.show(settings.stored?.status ?? 'running', this.loop, settings.stored);
  }

  static async open({ execution, origin, deadline, opensLocally = false }: ResearchInput): Promise<Run> {
    const ref = refOf(execution);
    if (origin) assertStartedBy(origin);
    const opened = await storingStep({ summary: 'Read the log', isLocal: opensLocally }, ({ openRun }) =>
      openRun({ ...ref, origin }),
    );
    return new Run(ref, runSettingsFrom(opened), deadline);
  }

  /** Continuing as new would drop a cancellation that has just arrived. */
  get historyIsLong(): boolean {
    const isLong = workflowInfo().historyLength >= this.settings.pace.eventsPerExecution;
    return isLong && !CancellationScope.current().consideredCancelled;
  }

  /** One activity a call, side by side. All of them end before a failure of one is passed on. */
  async runTools(names: string[]): Promise<ToolOutcome[]> {
    const calls = names.map((name, index) =>
      work(this.settings.pace, `Tool: ${name.slice(0, 64)}`).runTool({
        ...this.ref,
        next: this.loop.segments + 1,
        index,
      }),
    );
    await Promise.allSettled(calls);
    return Promise.all(calls);
  }

  /** Gets the next segment, or the limit that forbade it. A Message Batch, or a turn at the API, is awaited on timers. */
  async request(ask: RequestPurpose): Promise<AbortReason | undefined> {
    const { firstLookMs, longestLookMs } = this.settings.pace;
    let step = await this.#callModel(ask, PURPOSES[ask]);
    for (let waitMs = firstLookMs; step.outcome === 'waiting'; waitMs = Math.min(waitMs * 2, longestLookMs)) {
      // Histories of 0.2.0 have no `lookInMs`.
      const { queued, lookInMs = waitMs } = step;
      // Jitter keeps the runs of one night from all looking at once.
      const sleepMs = Math.ceil((queued?.waitMs ?? lookInMs) * (0.75 + Math.random() / 2));
      if (queued?.isUnsent) this.clock.startIn(sleepMs);
      await sleep(sleepMs);
      step = await this.#callModel(ask, queued ? PURPOSES[ask] : 'look at the Message Batch');
    }
    return step.outcome === 'limit' ? step.reason : undefined;
  }

  showBranches(branches: Branch[]): void {
    this.#branches = branches;
    this.#visibility.showBranches(branches);
  }

  showEnded(sideRun: string, { status, costUsd }: RunOutcome): void {
    this.showBranches(
      this.#branches.map((branch) => (branch.id === sideRun ? { ...branch, status, costUsd } : branch)),
    );
  }

  /** A wrap-up that fails leaves the run as it was. The result's warnings say why. */
  async wrapUp(): Promise<void> {
    if (!this.loop.last || this.loop.wrappedUp) return;
    await this.request('wrap_up').catch(ignoreFailure);
    if (this.loop.retriesWrapUp) await this.request('wrap_up').catch(ignoreFailure);
  }

  async finish(ending: Ending): Promise<RunOutcome> {
    const problem = await this.#withdraw().then(
      () => undefined,
      (error: unknown) => {
        ignoreFailure(error);
        return rootCause(error);
      },
    );
    const { attention, plan, ...outcome } = await storingStep(
      { summary: `Store the result: ${ending.status}`, isLocal: this.#isUnderWay && !this.settings.isOlder },
      ({ finishRun }) => finishRun({ ...this.ref, ending, problem }),
    );
    // The branches that were running have ended with it.
    this.showBranches(
      this.#branches.map((branch) =>
        branch.status === 'running' ? { ...branch, status: 'cancelled' } : branch,
      ),
    );
    this.#visibility.show(outcome.status, this.loop, outcome, { attention, plan });
    await this.#deliver();
    // If this fails, `wait` says that `resume` starts the table.
    if (this.settings.startsTable)
      await bookkeeping('Start the table').startListTable(this.ref).catch(ignoreFailure);
    return outcome;
  }

  /** After the result, so that whoever hears of `needs_approval` can approve at once. */
  async #deliver(): Promise<void> {
    if (this.settings.isOlder) return deliverOlderRun(this.ref, this.settings);
    const notes = await deliver(this.ref, this.settings.deliveries);
    if (notes.length > 0) await storing('Store a warning').warnOfRun({ ...this.ref, notes });
  }

  /** Cancels an open Message Batch and waits for its end, because it may have been billed all the same. */
  async #withdraw(): Promise<void> {
    const { firstLookMs, withdrawalMs } = this.settings.pace;
    const deadline = Date.now() + withdrawalMs;
    for (let waitMs = firstLookMs; this.#hasMessageBatch && Date.now() < deadline; waitMs *= 1.5) {
      const segment = this.loop.segments + 1;
      const step = await bookkeeping('Cancel the Message Batch').withdrawOrder({ ...this.ref, segment });
      this.#count(step);
      if (step.outcome === 'waiting') await sleep(Math.ceil(waitMs));
    }
  }

  async #callModel(ask: RequestPurpose, purpose: string): Promise<Step> {
    const segment = this.loop.segments + 1;
    this.#hasMessageBatch ||= this.settings.economy;
    const step = await work(this.settings.pace, `Segment ${segment}: ${purpose}`).callModel({
      ...this.ref,
      segment,
      ask,
    });
    this.#count(step);
    return step;
  }

  #count(step: Step): void {
    this.#isUnderWay = true;
    this.#hasMessageBatch = step.outcome === 'waiting';
    if (step.outcome === 'segment') this.loop = addTurn(this.loop, step.turn);
    if ('lost' in step) this.loop = { ...this.loop, lost: step.lost };
    this.#visibility.show('running', this.loop);
  }
}

/** Only its pool may start a batch's job or a side run, since the pool keeps the budget. */
function assertStartedBy(origin: Origin): void {
  if ('job' in origin) return;
  const pool = 'batch' in origin ? origin.batch : origin.parent;
  if (workflowInfo().parent?.workflowId !== pool)
    throw ApplicationFailure.nonRetryable(`Only ${pool} can start this run.`, 'not_in_store');
}

function ignoreFailure(error: unknown): void {
  if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
}
