/** A schedule's nights. Temporal names each after its schedule and the time that it was due. */
import type { Store } from './store.js';

const NIGHT = /^(.+)-(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)$/;

export function scheduleOf(batchId: string): string | undefined {
  return NIGHT.exec(batchId)?.[1];
}

/** When the night was due, in epoch milliseconds. NaN for any other batch. */
export function dueTimeOf(batchId: string): number {
  return Date.parse(NIGHT.exec(batchId)?.[2] ?? '');
}

/** The ids of a schedule's nights, newest first. */
export async function nightsOf(store: Store, schedule: string | undefined): Promise<string[]> {
  if (schedule === undefined) return [];
  return (await store.ids('batches'))
    .filter((id) => scheduleOf(id) === schedule)
    .sort()
    .reverse();
}

/** The name of a night's folder under its schedule's `out`. */
export function folderOfNight(id: string): string {
  return id.replaceAll(':', '-');
}
