/** A series is all batches of one file path, tag and task queue. A schedule's nights belong to the series of its file. */
import { createHash } from 'node:crypto';
import type { BatchState } from '../core/log/batch.js';
import { scheduleOf } from './nights.js';

/**
 * Equal for all batches and nights of one file and tag. It leaves the queue out, so that what is kept under this name
 * for a foreground batch reaches the nights of its schedule.
 */
export function seriesNameOf({ id, plan: { file, tag, fingerprint } }: BatchState): string {
  const schedule = scheduleOf(id);
  const source = file !== undefined ? { file } : schedule !== undefined ? { schedule } : { fingerprint };
  return createHash('sha256')
    .update(JSON.stringify({ ...source, tag }))
    .digest('hex')
    .slice(0, 32);
}
