import { lostOf } from '../conversation/lost-attempts.js';
import type { FrozenJob } from '../job/job.js';
import type { Outcome, Totals } from '../job/result.js';
import { toMicros, toUsd } from '../usage.js';
import type { Attempt } from './conversation-records.js';
import { Conversation } from './conversation.js';
import type { JobRecord, RunExecution, Stamped } from './executions.js';
import type { PlanReviewRecord, RunRecord, StoredEnding } from './records.js';
import { SideRuns, withSideSpend } from './side-runs.js';

/**
 * A job and all that has been done for it: its log, folded. Applying the same records always gives the same state.
 * Its research is its own conversation or the work of side runs, and its tasks come after that.
 */
export class RunState {
  header: Stamped<JobRecord> | undefined;
  readonly executions: Stamped<RunExecution>[] = [];
  /** The newest execution's result, once it has ended. */
  result: Stamped<StoredEnding> | undefined;
  /** The newest result of an earlier execution. */
  earlierResult: StoredEnding | undefined;
  /** Empty if side runs do the research. */
  readonly conversation = new Conversation();
  readonly sideRuns = new SideRuns();
  readonly planReviews: PlanReviewRecord[] = [];
  /** The user's decision on the plan or on the branches' tool calls, if one was made since the run last stopped. */
  review: PlanReviewRecord | undefined;
  /** For a follow-up: the run whose conversation it continues, as that was when it was asked. */
  continues: RunState | undefined;
  elapsedMs = 0;
  lastRecordAt = 0;

  constructor(readonly id: string) {}

  get job(): FrozenJob {
    if (!this.header) throw new Error(`The log of ${this.id} has no job.`);
    return this.header.job;
  }

  /** The model that it works with, which is not the job's if the API did not serve that one. */
  get model(): string {
    const { params, fallbackModel = params.model } = this.job;
    const attempts = [...this.conversation.unstored.values()];
    return attempts.some(({ failure }) => failure?.concession === 'model') ? fallbackModel : params.model;
  }

  /** The runs that share this conversation: the first run, then each follow-up, up to this one. */
  get lineage(): RunState[] {
    return [...(this.continues?.lineage ?? []), this];
  }

  get execution(): Stamped<RunExecution> | undefined {
    return this.executions.at(-1);
  }

  /** A later task, such as a check, never makes a completed job unfinished. */
  get hasCompleted(): boolean {
    return (this.result ?? this.earlierResult)?.outcome.status === 'completed';
  }

  /** The user's decision, if the run has stopped for approval and has got one. */
  get decision(): { approved: boolean } | undefined {
    return this.review ?? this.conversation.carried.at(-1)?.approval;
  }

  /** What it has spent, its side runs included. `inFlight` is the attempt that a live worker is still making. */
  totals(inFlight?: Attempt): Totals {
    const { segments, usage, micros, last } = this.conversation.loop;
    const lost = lostOf(this.conversation, inFlight);
    const own = {
      id: this.id,
      stopReason: last?.stopReason ?? null,
      stopSequence: this.conversation.carried.at(-1)?.message.stop_sequence ?? null,
      segments,
      continuations: Math.max(0, segments - 1),
      elapsedMs: this.elapsedMs,
      usage,
      costUsd: toUsd(micros + toMicros(lost.costUsd)),
      lost,
    };
    return withSideSpend(own, this.sideRuns.all);
  }

  apply(record: Stamped<RunRecord>): void {
    const at = Date.parse(record.at);
    if (this.execution && !this.result && record.type !== 'execution')
      this.elapsedMs += Math.max(0, at - this.lastRecordAt);
    this.lastRecordAt = at;

    switch (record.type) {
      case 'job':
        this.header = record;
        break;
      case 'execution':
        if (this.result?.outcome.status === 'truncated') this.conversation.pardon();
        this.executions.push(record);
        this.earlierResult = this.result ?? this.earlierResult;
        this.result = undefined;
        break;
      case 'side_runs':
      case 'side_spend':
      case 'task':
        this.sideRuns.apply(record);
        break;
      case 'plan_review':
        this.planReviews.push(record);
        this.review = record;
        break;
      case 'result':
        this.result = record;
        this.review = undefined;
        break;
      default:
        this.conversation.apply(record, this.execution?.token);
        if (this.result) this.result = { ...this.result, outcome: this.#recounted(this.result.outcome) };
    }
  }

  /** A worker that was given up for lost can store its response after the run has ended. */
  #recounted(outcome: Outcome): Outcome {
    return { ...outcome, ...this.totals(), elapsedMs: outcome.elapsedMs };
  }
}
