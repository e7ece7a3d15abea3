/** What status a batch has, and what it has cost. */
import type { ExecutionEnd } from '../core/pool/protocol.js';
import type { BatchJobResult, BatchResult } from '../core/job/batch-result.js';
import { isLive, type Overview } from '../core/job/result.js';
import { tally } from '../core/mapping.js';
import { sumUsd } from '../core/usage.js';
import type { BatchLog } from '../store/store.js';
import type { Reader } from './reader.js';

/** The status and the cost of one job, or of several jobs that have the same status. */
export type StatusAndCost = Pick<BatchJobResult, 'status' | 'costUsd'>;

/** `end` is how the batch is about to end, if it is. */
export async function overviewOfBatch(
  reader: Reader,
  log: BatchLog,
  jobs: StatusAndCost[],
  end?: ExecutionEnd,
): Promise<Overview> {
  const { id, plan, result } = log.state;
  const stopped = end
    ? (end.status ?? 'incomplete')
    : (result?.overview.status ?? (await reader.liveStatus(log)));
  return {
    id,
    kind: 'batch',
    title: plan.title,
    reason: null,
    continuations: null,
    startedAt: plan.at,
    batch: null,
    tag: plan.tag,
    status: statusOf(stopped, jobs),
    costUsd: sumUsd(jobs.map(({ costUsd }) => costUsd)),
  };
}

/**
 * Jobs can be resumed or approved one by one after their batch has ended, so their statuses decide that of the batch.
 */
function statusOf(stopped: Overview['status'], jobs: StatusAndCost[]): Overview['status'] {
  if (isLive(stopped)) return stopped;
  if (jobs.every(({ status }) => status === 'completed')) return 'completed';
  return stopped === 'completed' ? 'incomplete' : stopped;
}

export function countsOf(jobs: BatchJobResult[]): BatchResult['counts'] {
  return Object.fromEntries(tally(jobs.map(({ status }) => status)));
}
