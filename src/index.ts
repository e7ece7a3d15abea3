/** `longhaul`: the client and its types. Importing it does not load Temporal's native worker. */
export { backgroundWorker } from './client/background.js';
export type { WorkerSetup } from './core/log/executions.js';
export type { WaitOptions, WaitOutcome } from './lifecycle/wait.js';
export type { BatchDetails, BatchHandle } from './client/batch-handle.js';
export type { BatchOptions, BatchResumeOptions } from './lifecycle/batches.js';
export { connect, type Longhaul, type TypedJob } from './client/connect.js';
export type { ConnectOptions } from './lifecycle/context.js';
export type { Progress } from './client/progress.js';
export type { DecisionOptions, RunHandle } from './client/run-handle.js';
export type { FindOptions } from './lifecycle/find.js';
export type { RepairOptions } from './lifecycle/repair.js';
export type { AskOptions } from './lifecycle/ask.js';
export type { CheckOptions } from './lifecycle/check.js';
export type { ResumeOptions, RunOptions } from './lifecycle/runs.js';
export type { BatchSettingOptions } from './lifecycle/batch-plan.js';
export type { DryRun, JobDryRun } from './lifecycle/costs/dry-run.js';
export type { Schedule, ScheduleOptions, Schedules } from './lifecycle/schedules/commands.js';
export type { HistoryEntry } from './series/history.js';
export type { SpendOptions, SpendRow } from './queries/spend.js';
export type { SpendCap } from './queries/spend-caps.js';
export type { SpendCapOptions } from './lifecycle/costs/spend-cap.js';
export type { BatchProgress } from './core/pool/protocol.js';
export type { BatchResult } from './core/job/batch-result.js';
export type { Cell } from './core/job/columns.js';
export type { AuditResult } from './core/job/audit.js';
export { LonghaulError } from './core/errors.js';
export type { DeepSettings } from './core/job/research.js';
export type { BatchJob, CheckSettings, Job } from './core/job/job.js';
export type { LimitOptions } from './core/job/limits.js';
export type { Note } from './core/job/notes.js';
export type { Claim, Evidence, Source, Verdict } from './core/job/claims.js';
export type {
  Branch,
  CompletedResult,
  Overview,
  RefusedResult,
  RunDetails,
  RunResult,
  Status,
  UnfinishedResult,
} from './core/job/result.js';
export type { Usage } from './core/usage.js';
export { type CallContext, callContext, type Durability, durable, type Tool } from './tools/durable.js';
