/** The records that say what a run or a batch is, and who may work on it. The rules of `records.ts` apply. */
import type { Baseline } from '../job/changes.js';
import type { Column, RepairSettings } from '../job/columns.js';
import type { Correction } from '../job/corrections.js';
import type { CheckSettings, FrozenJob } from '../job/job.js';
import type { Limits } from '../job/limits.js';
import type { Overview } from '../job/result.js';
import type { TaskName, WantedTask } from './side-runs.js';

/** A record as it is stored: with its format version and the time it was written. */
export type Stamped<R> = R & { v: number; at: string };

/** The options of a command's own worker, so that `resume` can start a worker like it. */
export interface WorkerSetup {
  /** The path of a module that default-exports an array of tools. */
  toolsModule?: string;
  /** The path of a JSON file with `mcpServers`. */
  mcpConfig?: string;
  /** The variables that jobs may name as `${NAME}`. */
  allowEnv?: string[];
  /** The built-in simulator stands in for the API. */
  demo?: boolean;
}

/** Where an execution runs. */
export interface Placement {
  taskQueue: string;
  /**
   * For a command's own worker: its process, and its log file if it is in the background. Absent for standing workers.
   */
  owner?: { host: string; pid: number; startedAt: string; log?: string };
  setup?: WorkerSetup;
  /** The list of workflows in the Temporal UI, if its address is known. */
  workflowsUrl?: string;
  /** Whether the Temporal server may be sent text of prompts and answers. */
  preview?: boolean;
}

/** One start of a run or a batch, the first or a later one. Only the newest execution may spend. */
export interface Execution extends Placement {
  type: 'execution';
  token: string;
  economy: boolean;
}

/** What one execution of a run is to do. */
export interface RunTerms {
  limits: Limits;
  economy: boolean;
  /** The tasks that follow the answer, in order. `withTasks` derives them from the other terms. */
  tasks: WantedTask[];
  /** It only writes up what a stopped run has found, whatever the limits say. */
  wrapUp?: true;
  /** Its claims are checked once it has its answer. */
  check?: CheckSettings;
  /** Its answer is compared with this one. */
  baseline?: Baseline;
  /** The row's answer before this one, whether or not the two are compared. */
  previous?: Pick<Baseline, 'id' | 'fingerprint'>;
  /** The columns that are wanted of a reused run, in place of its job's own. */
  columns?: Column[];
  /** Its cells that are empty, in doubt or disputed are researched again. */
  repair?: RepairSettings;
  /** The cells of its row that a person has set. They are not researched again, and are compared as set. */
  corrections?: Correction[];
  /** A table follows its list, out of the same budget. */
  hasTable?: boolean;
  /** The batch that pays for its side runs, if the run is a reused one. */
  paidBy?: string;
  /** The URL that is called when the execution ends. */
  webhook?: string;
  /** Where the worker writes its results. */
  out?: string;
  /** Where the command that follows it writes them. */
  clientOut?: string;
}

export interface RunExecution extends Execution, RunTerms {
  /** Set when it takes over an interrupted execution's wall clock, in epoch milliseconds. */
  clockStartedAt?: number;
}

/** The run or batch that a run came from. */
export interface Parent {
  id: string;
  /** The run is a side run, and does this for its parent. */
  task?: TaskName;
  /** The run continues the conversation that is in this many of its parent's records. */
  records?: number;
  /** The run that has the conversation, where that is not the parent itself: a deep run's writer. */
  conversationOf?: string;
}

export interface JobRecord {
  type: 'job';
  fingerprint: string;
  job: FrozenJob;
  batch?: string;
  parent?: Parent;
}

/** What the logs of runs and of batches have in common. */
export interface Executed {
  id: string;
  header: Stamped<{ fingerprint: string; batch?: string }> | undefined;
  executions: Stamped<Execution>[];
  execution: Stamped<Execution> | undefined;
  result: { overview: Overview } | undefined;
}

/** Whether this execution is the newest, and has not ended. */
export function isOpen(state: Executed, token: string): boolean {
  return state.execution?.token === token && !state.result;
}

export function hasExecution(state: Executed, token: unknown): boolean {
  return state.executions.some((execution) => execution.token === token);
}

export function placementOf({ taskQueue, owner, setup, workflowsUrl, preview }: Placement): Placement {
  return { taskQueue, owner, setup, workflowsUrl, preview };
}

/** Whether Temporal is sent text of this run. Both the job and the execution must allow it. */
export function showsPreviews({
  job,
  execution,
}: {
  job: FrozenJob;
  execution: Placement | undefined;
}): boolean {
  return job.preview && execution?.preview === true;
}
