import { type Located, locateOrNight, scheduleNamedBy } from '../client/locate.js';
import { LonghaulError } from '../core/errors.js';
import type { WaitOptions } from '../index.js';
import { withSession } from './session.js';
import { warn } from './terminal.js';

/** Waits while a schedule has a night that no worker has begun. True at once for a name that is no schedule's. */
export async function isNightStored(name: string, options: WaitOptions): Promise<boolean> {
  const schedule = await scheduleNamedBy(name);
  if (schedule === undefined) return true;
  const outcome = await withSession({ standing: true }, ({ schedules }) =>
    schedules.awaitNight(schedule, options),
  );
  return outcome === 'stored';
}

/** `locateOrNight`, with a warning if that may not be the latest night. The store is enough, so Temporal need not answer. */
export async function locateShown(name: string, options: WaitOptions): Promise<Located> {
  const isStored = await isNightStored(name, options).catch(() => undefined);
  const unbegun = `No worker has begun the latest night yet. To wait for it: longhaul wait ${name}`;
  const found = await locateOrNight(name).catch((error: unknown) => {
    throw isStored === false ? new LonghaulError(unbegun, { cause: error }) : error;
  });
  const doubt = isStored === false ? unbegun : 'Temporal does not answer, so a later one may be due.';
  if (!isStored) warn(`warning: This is the night ${found.id}. ${doubt}`);
  return found;
}
