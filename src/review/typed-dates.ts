/** A date as a person, or their spreadsheet, writes it. */

/** Which comes first in a date such as 03/04/2026. */
export type DayOrder = 'day' | 'month';

/** A spreadsheet takes the year 29 for 2029, and 30 for 1930. */
const LAST_SHORT_YEAR = 29;
const LANGUAGES = ['en', 'de', 'fr', 'es', 'it', 'nl', 'pt', 'sv'];
const TIME = /[T\s]+\d\d?:\d\d(:\d\d(\.\d+)?)?\s*([ap]m|z|[+-]\d\d:?\d\d)?$/i;
const FILLER =
  /(?<=\d)(st|nd|rd|th|er)\b|\b(of|de|the)\b|^(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b/g;

const MONTH_NAMES = LANGUAGES.flatMap((language) => {
  const format = new Intl.DateTimeFormat(language, { month: 'long', timeZone: 'UTC' });
  return Array.from({ length: 12 }, (_, index) => format.format(Date.UTC(2001, index)).toLowerCase());
});

/** The days that the text can mean, as YYYY-MM-DD. There are two if it does not say which number is the month. */
export function daysIn(typed: string, order?: DayOrder): string[] {
  const text = typed.normalize('NFKC').toLowerCase().replace(TIME, '').replace(FILLER, ' ');
  const parts = text.replace(/[年月日]/g, ' ').match(/\d+|\p{L}+/gu) ?? [];
  const [first = '', second = '', third = ''] = parts;
  if (parts.length !== 3) return [];

  if (/^\d{4}$/.test(first)) return dayOf(first, second, third);
  if (!/^\d/.test(first)) return dayOf(third, first, second);
  const dayFirst = dayOf(third, second, first);
  // Nobody who writes dates with dots puts the month first.
  if (!/^\d/.test(second) || text.includes('.')) return dayFirst;
  const monthFirst = dayOf(third, first, second);
  const preferred = order === undefined ? [] : { day: dayFirst, month: monthFirst }[order];
  return preferred.length > 0 ? preferred : [...new Set([...dayFirst, ...monthFirst])];
}

/** None, if there is no such day. */
function dayOf(yearText: string, monthText: string, dayText: string): string[] {
  if (!/^(\d\d|\d{4})$/.test(yearText) || !/^\d\d?$/.test(dayText)) return [];
  const short = Number(yearText);
  const year = yearText.length === 4 ? short : short + (short > LAST_SHORT_YEAR ? 1900 : 2000);
  const month = monthOf(monthText);
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, Number(dayText));
  return date.getUTCMonth() === month - 1 ? [date.toISOString().slice(0, 10)] : [];
}

/** From 1, and NaN for a word that names no month, or two. */
function monthOf(text: string): number {
  if (/^\d\d?$/.test(text)) return Number(text);
  const months = new Set(
    MONTH_NAMES.flatMap((name, index) => (name.startsWith(text) ? (index % 12) + 1 : [])),
  );
  const [month = NaN] = months;
  return text.length >= 3 && months.size === 1 ? month : NaN;
}
