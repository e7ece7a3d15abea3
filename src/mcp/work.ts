/** A run or a batch as an agent sees it: by its id, and only within the server's tag. */
import { NotFoundError } from '../core/errors.js';
import { hasNote } from '../core/job/notes.js';
import type { BatchDetails, BatchHandle, Longhaul, RunHandle, Overview, RunDetails } from '../index.js';
import { countedUsd } from '../render/money.js';

/** With its details as they were when it was read. */
export type Work =
  | { kind: 'run'; handle: RunHandle; details: RunDetails }
  | { kind: 'batch'; handle: BatchHandle; details: BatchDetails };

/** Work with another tag gets the same error as work that does not exist, so a caller cannot learn of it. */
export async function readWork(longhaul: Longhaul, id: string, tag: string | undefined): Promise<Work> {
  const work = await readAny(longhaul, id).catch(unlessMissing);
  const tags = work?.kind === 'batch' ? work.details.tags : [work?.details.tag];
  if (work && tags.every((each) => each === tag)) return work;
  throw new NotFoundError(`There is no work with the id ${id}. Use an id that this server's tools returned.`);
}

async function readAny(longhaul: Longhaul, id: string): Promise<Work> {
  const run = await longhaul.getRun(id).catch(unlessMissing);
  if (run) return { kind: 'run', handle: run, details: await run.details() };
  const batch = await longhaul.getBatch(id);
  return { kind: 'batch', handle: batch, details: await batch.details() };
}

export function unlessMissing(error: unknown): undefined {
  if (!(error instanceof NotFoundError)) throw error;
}

/**
 * `completed` means that all is there. So an answer that is still being checked is `running`, and work that was
 * stopped before its cells or its check is `incomplete`.
 */
export function statusOf({ details }: Work): Overview['status'] | RunDetails['status'] {
  const lacksTasks = details.status === 'completed' && details.nextCommand !== null;
  return details.tasks ?? (lacksTasks ? 'incomplete' : details.status);
}

/** Why it stopped early. A batch, and a run that has its answer, tell of the cap only in a note. */
export function reasonOf(work: Work): string | undefined {
  const { reason, result } = work.details;
  const isCapped = statusOf(work) === 'incomplete' && hasNote(result?.notes, 'spend_cap_reached');
  return isCapped ? 'spend_cap' : (reason ?? undefined);
}

/** In dollars, as a budget counts it. */
export function spentOn(work: Work): number {
  return countedUsd(work.kind === 'run' ? work.details.totals : work.details.result);
}
