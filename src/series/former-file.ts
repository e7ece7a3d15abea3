/** A series is known by its file's path, so a file that was moved begins a new one. This finds the one that it has left. */
import { existsSync } from 'node:fs';
import { isUnreadable } from '../core/errors.js';
import type { FormerFile } from '../core/job/buying.js';
import { rowNameOf } from '../jobs/row-identity.js';
import { correctionsOf } from '../store/corrections.js';
import { newestOf, seriesOf } from '../store/series.js';
import type { BatchLog, Store } from '../store/store.js';
import { matchRows } from './matching.js';
import { isYounger, LAST, type SeriesRequest } from './request.js';

/**
 * For a file that has had no batch: the other file whose corrections or answers it would leave behind. Only two are
 * looked at: that of the batch which the output folder shows, and that of the last batch with the very same jobs.
 */
export async function formerFileOf(
  store: Store,
  request: SeriesRequest,
  shownId: string | undefined,
): Promise<FormerFile | undefined> {
  const { series } = request;
  if (series.file === undefined || request.reuse !== undefined || (await newestOf(store, series)))
    return undefined;
  try {
    const ofFolder = await leftBehindIn(store, await store.begunBatch(shownId), request);
    if (ofFolder && (ofFolder.isGone || ofFolder.corrections > 0)) return ofFolder;
    const ofJobs = await leftBehindIn(store, await newestOf(store, { ...series, file: undefined }), request);
    return ofJobs?.isGone ? ofJobs : undefined;
  } catch (error) {
    // Damage in another file's batches must not block this one.
    if (!isUnreadable(error)) throw error;
    return undefined;
  }
}

/** What the series of `member` has that the request could have used, if anything. */
async function leftBehindIn(
  store: Store,
  member: BatchLog | undefined,
  { series, entries, maxAgeMs, since, again }: SeriesRequest,
): Promise<FormerFile | undefined> {
  const { file, tag } = member?.state.header ?? {};
  if (!member || file === undefined || file === series.file || tag !== series.tag) return undefined;
  const newest = (await newestOf(store, seriesOf(member.state))) ?? member;
  const { state: edits } = await correctionsOf(store, newest.state);
  const inForce = new Set(entries.flatMap((entry) => edits.inForce(rowNameOf(entry))));
  const corrections = [...inForce].filter(({ confirmedAt }) => !confirmedAt).length;
  const former = { file, batch: newest.state.id, corrections, isGone: !existsSync(file) };
  if (corrections > 0) return former;

  const needsAnswers = since === LAST || (!again && isYounger(newest.state.plan.at, maxAgeMs));
  if (!needsAnswers) return undefined;
  const { pairs } = matchRows(entries, await store.allJobsOf(newest));
  return [...pairs.values()].some(({ isAlike }) => isAlike) ? former : undefined;
}
