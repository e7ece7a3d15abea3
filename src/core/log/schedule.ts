/** The records of a schedule's log. Temporal's Schedule is a copy of the newest, and can be made again from it. */
import type { Stamped } from './executions.js';

/** The values from `start` to `end`, in steps. */
export interface CalendarRange<Unit> {
  start: Unit;
  end: Unit;
  step: number;
}

/** A cron expression as Temporal reads it. Months and days of the week are names in capitals. */
export interface Calendar {
  minute: CalendarRange<number>[];
  hour: CalendarRange<number>[];
  dayOfMonth: CalendarRange<number>[];
  month: CalendarRange<string>[];
  dayOfWeek: CalendarRange<string>[];
}

export interface Timetable {
  calendars: Calendar[];
  timeZone: string;
}

/** The settings of a schedule that are not in its template. */
export interface ScheduleSettings {
  /** The folder of the template that nights are made from. */
  version: string;
  taskQueue: string;
  paused: boolean;
  /** When it was added, unpaused or given other times. No earlier night is due. */
  activeSince: string;
}

export interface ScheduleRecord extends ScheduleSettings, Timetable {
  type: 'schedule';
  /** The id of the Temporal namespace that was given the schedule. A new database has another. */
  namespaceId: string;
}

/** The user has asked for a night now. When that night begins, a second record names it. */
export interface TriggerRecord {
  type: 'trigger';
  night?: string;
}

export type ScheduleLogRecord = ScheduleRecord | TriggerRecord;

export class ScheduleState {
  current: Stamped<ScheduleRecord> | undefined;
  trigger: TriggerRecord | undefined;

  /** The user has asked for a night, and none has begun for that yet. */
  get hasOpenTrigger(): boolean {
    return this.trigger !== undefined && this.trigger.night === undefined;
  }

  apply(record: Stamped<ScheduleLogRecord>): void {
    if (record.type === 'schedule') this.current = record;
    else this.trigger = record;
  }
}

/** Times at which a schedule was due and no night began, as ISO times. */
export interface MissedNights {
  count: number;
  first: string;
  last: string;
}
