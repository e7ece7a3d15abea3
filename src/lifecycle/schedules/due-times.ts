/**
 * When a schedule is due. A time of day is due once, even where a clock change skips or repeats it. Temporal goes by
 * the local clock alone, so it is told of those days as exceptions.
 */
import type { DayOfWeek, Month, ScheduleSpec } from '@temporalio/client';
import type { Calendar, CalendarRange, Timetable } from '../../core/log/schedule.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const DAY = 24 * 60 * MINUTE;

// Temporal exports these lists too, but importing them would load its client.
const MONTHS = 'JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER'.split(
  ' ',
) as Month[];
const DAYS = 'SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY'.split(' ') as DayOfWeek[];

interface DueTime {
  at: number;
  /** The time of the calendar, written as if it were UTC, where a clock change skips or repeats it. */
  changed?: Date;
}

/** The times after `from` and up to `to`, in order, in epoch milliseconds. */
export function dueTimes(timetable: Timetable, from: number, to: number): number[] {
  const times = new Set<number>();
  for (const { at } of timesBetween(timetable, from, to)) times.add(at);
  return [...times].sort((a, b) => a - b);
}

/** What to add to Temporal's spec, so that between these times it matches `dueTimes`. */
export function clockChangeExceptions(
  timetable: Timetable,
  from: number,
  to: number,
): Required<Pick<ScheduleSpec, 'skip' | 'intervals'>> {
  const exceptions: Required<Pick<ScheduleSpec, 'skip' | 'intervals'>> = { skip: [], intervals: [] };
  const calendars = timetable.calendars.filter((calendar) => !isHourly(calendar));
  for (const { at, changed } of timesBetween({ ...timetable, calendars }, from, to)) {
    if (!changed) continue;
    // Intervals count from 1970, so this one matches that instant, and then nothing for decades.
    exceptions.intervals.push({ every: at });
    exceptions.skip.push({
      year: changed.getUTCFullYear(),
      month: MONTHS[changed.getUTCMonth()],
      dayOfMonth: changed.getUTCDate(),
      hour: changed.getUTCHours(),
      minute: changed.getUTCMinutes(),
    });
  }
  return exceptions;
}

function* timesBetween({ calendars, timeZone }: Timetable, from: number, to: number): Generator<DueTime> {
  const offsetAt = offsetsIn(timeZone);
  for (const calendar of calendars) {
    const hours = valuesOf(calendar.hour, 24);
    const minutes = hours.flatMap((hour) =>
      valuesOf(calendar.minute, 60).map((minute) => hour * 60 + minute),
    );
    for (let day = from - (from % DAY) - DAY; day <= to + DAY; day += DAY) {
      if (!isOnDay(calendar, new Date(day))) continue;
      const [before, after] = [offsetAt(day - DAY), offsetAt(day + 2 * DAY)];
      for (const minute of minutes) {
        const local = day + minute * MINUTE;
        const instants = [...new Set([local - before, local - after])].filter(
          (instant) => before === after || instant + offsetAt(instant) === local,
        );
        // A skipped time runs as if the clocks had not changed yet. A repeated time runs on its first turn, a second
        // late, because Temporal is told to skip the time itself.
        const times: DueTime[] =
          instants.length === 1 || isHourly(calendar)
            ? instants.map((at) => ({ at }))
            : [{ at: local - before + (instants.length > 1 ? SECOND : 0), changed: new Date(local) }];
        yield* times.filter(({ at }) => at > from && at <= to);
      }
    }
  }
}

/** A schedule that is due in every hour is not affected by a clock change, and needs no exception. */
function isHourly({ hour }: Calendar): boolean {
  return valuesOf(hour, 24).length === 24;
}

/** How far the zone's clock is ahead of UTC at an instant. */
function offsetsIn(timeZone: string): (instant: number) => number {
  const clock = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  return (instant) => Date.parse(`${clock.format(instant).replace(' ', 'T')}Z`) - instant;
}

/** Unlike cron, Temporal wants both the day of the month and the day of the week to match. */
function isOnDay({ dayOfMonth, month, dayOfWeek }: Calendar, day: Date): boolean {
  return (
    covers(dayOfMonth, day.getUTCDate()) &&
    covers(month, day.getUTCMonth(), MONTHS) &&
    covers(dayOfWeek, day.getUTCDay(), DAYS)
  );
}

function valuesOf(ranges: CalendarRange<number>[], count: number): number[] {
  return Array.from({ length: count }, (_, value) => value).filter((value) => covers(ranges, value));
}

function covers(ranges: CalendarRange<number | string>[], value: number, names: string[] = []): boolean {
  const numberOf = (bound: number | string): number =>
    typeof bound === 'number' ? bound : names.indexOf(bound);
  return ranges.some(
    ({ start, end, step }) =>
      value >= numberOf(start) && value <= numberOf(end) && (value - numberOf(start)) % step === 0,
  );
}
