import { setTimeout as sleep } from 'node:timers/promises';
import { vi } from 'vitest';

/** If the day is about to end, waits for the next. A test's dates would change under it, and so would a cap's month. */
export async function awayFromMidnight(timeZone, minutes = 2) {
  const dayIn = (ms) => new Date(vi.getRealSystemTime() + ms).toLocaleDateString('sv-SE', { timeZone });
  while (dayIn(0) !== dayIn(minutes * 60_000)) await sleep(1000);
}
