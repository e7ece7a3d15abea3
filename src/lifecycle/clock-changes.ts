/** Temporal goes by the clock on the wall, so a time that a clock change skips or repeats is skipped or repeated. */
import type { CalendarSpecDescription, Range } from '@temporalio/client';

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
const MONTHS = 'JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER'.split(
  ' ',
);
const DAYS = 'SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY'.split(' ');

/** One warning for each clock change of the coming year that affects the schedule. */
export function clockChangeWarnings(
  calendars: CalendarSpecDescription[],
  timeZone: string,
  now = Date.now(),
): string[] {
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  const offsetAt = (moment: number): number =>
    Date.parse(`${format.format(moment).replace(' ', 'T')}Z`) - moment;
  const warnings: string[] = [];
  const today = now - (now % MINUTE);
  for (let day = today; day < today + 366 * DAY; day += DAY) {
    const [before, after] = [offsetAt(day), offsetAt(day + DAY)];
    if (before === after) continue;
    let change = day;
    while (offsetAt(change) === before) change += MINUTE;
    // The affected times on the wall, written as if they were UTC.
    const times = Array.from(
      { length: Math.abs(after - before) / MINUTE },
      (_, minute) => new Date(change + Math.min(before, after) + minute * MINUTE),
    );
    const due = times.find((time) => calendars.some((calendar) => isDue(calendar, time)));
    if (!due) continue;
    const effect =
      after > before
        ? 'does not exist, so that night will not run'
        : 'comes twice, so that night may run twice';
    const when = due.toISOString().slice(0, 16).replace('T', ' ');
    warnings.push(
      `The clocks change in ${timeZone}: ${when} ${effect}. Choose another hour, such as 4, or the time zone UTC.`,
    );
  }
  return warnings;
}

function isDue({ minute, hour, dayOfMonth, month, dayOfWeek }: CalendarSpecDescription, time: Date): boolean {
  return (
    covers(minute, time.getUTCMinutes()) &&
    covers(hour, time.getUTCHours()) &&
    covers(dayOfMonth, time.getUTCDate()) &&
    covers(month, time.getUTCMonth(), MONTHS) &&
    covers(dayOfWeek, time.getUTCDay(), DAYS)
  );
}

function covers(ranges: Range<number | string>[], value: number, names: string[] = []): boolean {
  const numberOf = (bound: number | string): number =>
    typeof bound === 'number' ? bound : names.indexOf(bound);
  return ranges.some(
    ({ start, end, step }) =>
      value >= numberOf(start) && value <= numberOf(end) && (value - numberOf(start)) % step === 0,
  );
}
