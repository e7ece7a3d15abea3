import { type Located, locateOrNight, scheduleNamedBy } from '../client/locate.js';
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
  const doubt = await isNightStored(name, options).then(
    (isStored) => !isStored && `No worker has begun the next yet. To wait for it: longhaul wait ${name}`,
    () => 'Temporal does not answer, so a later one may be due.',
  );
  const found = await locateOrNight(name);
  if (doubt) warn(`warning: This is the night ${found.id}. ${doubt}`);
  return found;
}
