import { scheduleNamedBy } from '../client/locate.js';
import type { WaitOptions } from '../index.js';
import { withSession } from './session.js';

/** Waits while a schedule has a night that no worker has begun. True at once for a name that is no schedule's. */
export async function isNightStored(name: string, options: WaitOptions): Promise<boolean> {
  const schedule = await scheduleNamedBy(name);
  if (schedule === undefined) return true;
  const outcome = await withSession({ standing: true }, ({ schedules }) =>
    schedules.awaitNight(schedule, options),
  );
  return outcome === 'stored';
}
