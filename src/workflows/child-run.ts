import { type ChildWorkflowOptions, executeChild, uuid4, workflowInfo } from '@temporalio/workflow';
import { fairnessOf } from '../core/pool/fairness.js';
import type { Job } from '../core/job/job.js';
import {
  EXECUTION_MEMO,
  type Origin,
  type Ref,
  type ResearchInput,
  type RunOutcome,
} from '../core/protocol.js';
import type { Outcome, RunResult } from '../core/job/result.js';
import { bookkeeping } from './activities.js';
import { outcomeIn } from './failures.js';

/** Runs a job as a child workflow. A run that failed is an outcome like any other. */
export async function executeRun(
  { id, execution }: Ref,
  origin: Origin,
  options: Pick<
    ChildWorkflowOptions,
    'staticSummary' | 'staticDetails' | 'priority' | 'typedSearchAttributes'
  > = {},
): Promise<Outcome> {
  try {
    // By name, because `research` starts its own side runs through this function.
    return await executeChild<(input: ResearchInput) => Promise<RunOutcome>>('research', {
      ...options,
      workflowId: id,
      args: [{ execution, origin, opensLocally: true }],
      memo: { [EXECUTION_MEMO]: execution },
    });
  } catch (error) {
    const outcome = outcomeIn(error);
    if (outcome) return outcome;
    throw error;
  }
}

export interface ResearchOptions {
  /** The run's id. A finished run with this id and job is not paid for again. @default a new one */
  id?: string;
  economy?: boolean;
}

/**
 * Runs a job from inside your own workflow, as a child on the same task queue. The job and the result's text pass
 * through your workflow's history, so each must stay under Temporal's 2 MB limit on a payload.
 */
export async function runResearch<Output = unknown>(
  job: Job,
  options: ResearchOptions = {},
): Promise<RunResult<Output>> {
  const { id = idUnder(workflowInfo().workflowId), economy } = options;
  await executeRun({ id, execution: uuid4() }, { job, economy }, { priority: fairnessOf(job.tag) });
  return (await bookkeeping('Read the result').readRunResult(id)) as RunResult<Output>;
}

/** A workflow's id can be any text, but a run's id ends up in commands to paste. */
function idUnder(parentId: string): string {
  const stem = parentId.replace(/^[^a-z0-9]+/i, '').replace(/[^\w.:-]+/g, '-');
  return `${stem.slice(0, 100) || 'run'}.${uuid4().slice(0, 8)}`;
}
