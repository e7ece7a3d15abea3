import type { BatchJobResult } from '../core/job/batch-result.js';
import type { Change } from '../core/job/changes.js';
import type { Cell } from '../core/job/columns.js';
import type { CompletedResult, RunDetails } from '../core/job/result.js';
import type { RowName } from '../jobs/row-identity.js';

type OwnCells = [title: string, value: string][];

/** One job, with all that a report's files show of it. */
export interface ReportJob extends BatchJobResult {
  title: string;
  /** The values that fill its prompt. */
  vars?: Record<string, string>;
  /** The cell that names a row without a template. */
  namingCell?: string;
  /** Identifies the row in its series, if it has columns. */
  rowName?: RowName;
  /** Its cells in the user's own sheet. */
  row?: OwnCells;
  /** All that is known of its `change`. */
  comparison?: Change;
  /** Null when the job has not started, or has a `problem`. */
  details: RunDetails | null;
  /** It failed or ran out of the batch's money, and needs no higher limit of its own. */
  goesOnWithBatch?: boolean;
  /** If a repair could help one of its cells. */
  repairCommand?: string | null;
  /** The result of its `lastAnswer`. */
  lastResult?: CompletedResult;
  /** For a job with columns: its cells as its last few answers had them, newest first. */
  readEarlier?: () => Promise<Map<string, Cell>[]>;
}

/** The whole answer that a row shows: its own, or else its last one. */
export function completedResultOf({ details, lastResult }: ReportJob): CompletedResult | undefined {
  return details?.result?.status === 'completed' ? details.result : lastResult;
}

/** The cells that a row shows. A row without an answer has only those that a person has set. */
export function cellsShownFor(job: ReportJob): Record<string, Cell> | undefined {
  return completedResultOf(job)?.cells ?? job.cells;
}

/** The user's own cells of a row. A job that came from no sheet gets its key, and its variables or its question. */
export function ownCellsOf({
  key,
  row,
  vars,
  title,
}: Pick<ReportJob, 'key' | 'row' | 'vars' | 'title'>): OwnCells {
  const variables = Object.entries(vars ?? {});
  return (
    row ?? [['id', key], ...(variables.length > 0 ? variables : ([['prompt', title]] satisfies OwnCells))]
  );
}
