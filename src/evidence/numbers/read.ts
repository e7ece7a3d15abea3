/** Reads the numbers in a text, however they are written: 1,200 or 1.200, $12m, 1,200万, forty-four, 2018–19. */
import { decodeHTMLStrict } from 'entities/decode';
import { ENGLISH_RUN, englishNumbers, HAN_DIGIT, HAN_UNIT, hanNumber, SCALES } from './words.js';

export interface Figure {
  /** As written, with its scale. */
  text: string;
  /** What it can mean, without its sign, the likeliest first: "1,200" is 1200, or 1.2 in German. */
  values: number[];
  /** What its last digit is worth in the likeliest reading: 100,000 for "1.2 million". */
  step: number;
  /**
   * `quantity` is written in digits, and `words` is spelled out. An `incidental` one is seldom meant as a figure:
   * "one", "first", the 2 of "CO2", or the month of a date.
   */
  kind: 'quantity' | 'words' | 'incidental';
  isNegative: boolean;
  /** The letter after it could be a scale or a unit: "12m" may be 12 million or 12 metres. */
  hasDoubtfulScale: boolean;
  /** A word such as "about" or "over" stands before it. */
  isRough: boolean;
  /** The separate numbers that it stands for if its spaces do not group digits, as in a table's row "12 300". */
  parts: number[];
}

/** Digits, and where they stand. */
interface Place {
  digits: string;
  before: string;
  after: string;
}

/** How many characters around a number can bear on its meaning. */
const REACH = 48;

const DIGITS = String.raw`\d{1,3}(?: \d{3}){1,6}(?!\d)(?:[.,]\d+)?|\d+(?:[.,']\d+)*|(?<![\p{L}\d.)\]])\.\d+`;
const HAN_AMOUNT = String.raw`\d{1,4}(?:,\d{3})?(?:\.\d{1,6})?`;
const HAN = `(?:${HAN_AMOUNT} ?${HAN_UNIT}{1,3}(?: (?=${HAN_AMOUNT}${HAN_UNIT}))?){1,6}(?:${HAN_AMOUNT})?`;
const HAN_WORDS = `(?:${HAN_DIGIT}|十)(?:${HAN_DIGIT}|${HAN_UNIT}){0,24}`;
const NUMBER = new RegExp(
  `(?<han>${HAN})|(?<digits>${DIGITS})|(?<hanWords>${HAN_WORDS})|(?<english>${ENGLISH_RUN})`,
  'giu',
);

const CURRENCY = /(?:\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|AUD|CAD|SEK|NOK|DKK|Rs\.?)) ?$/u;
const SCALE_LETTERS = new Map(Object.entries({ k: 3, m: 6, mm: 6, b: 9, t: 12 }));
const ROUGHLY =
  /(?:\b(?:about|around|roughly|nearly|almost|approx(?:imately|\.)?|some|circa|ca\.|over|under|than|least|close to|estimated|rund|etwa|environ)|[~≈<>約约近])\s?\D{0,4}$/iu;
const RANGE_TO = /^(?: ?[-–—~〜] ?| (?:to|and|or|bis|à) )\p{Sc}?(\d+(?:[.,]\d+)*)/u;
const FRACTIONS = new Map(Object.entries({ '¼': 0.25, '½': 0.5, '¾': 0.75 }));

/** In reading order. */
export function numbersIn(original: string): Figure[] {
  const text = withPlainDigits(original);
  const figures: Figure[] = [];
  let readUpTo = 0;
  for (const { 0: written, index, groups = {} } of text.matchAll(NUMBER)) {
    // The "million" of "12 million" has been read with its digits.
    if (index < readUpTo) continue;
    const before = text.slice(Math.max(0, index - REACH), index);
    const after = text.slice(index + written.length, index + written.length + REACH);
    const found = groups.digits ? fromDigits({ digits: written, before, after }) : fromWords(written, groups);
    const isNegative = /(?:^|[\s(:=\p{Sc}])[-−]\p{Sc}?$/u.test(before);
    const isRough = ROUGHLY.test(before);
    const isMonth = after.startsWith('月');
    for (const each of found)
      figures.push({ ...each, isNegative, isRough, kind: isMonth ? 'incidental' : each.kind });
    readUpTo = index + (found.length === 1 ? (found[0]?.text.length ?? 0) : 0);
  }
  return figures;
}

/** Whether the text plainly gives this very value: in its likeliest reading, with its sign, and not rounded. */
export function statesNumber(text: string, value: number): boolean {
  return numbersIn(text).some(
    ({ values, isNegative, hasDoubtfulScale, kind }) =>
      values[0] === Math.abs(value) && isNegative === value < 0 && !hasDoubtfulScale && kind !== 'incidental',
  );
}

/** ASCII digits and separators for those of any script, single spaces, and no emphasis. */
function withPlainDigits(text: string): string {
  return decodeHTMLStrict(text)
    .replace(/[*\u00ad\u200b-\u200f\u2060]/g, '')
    .replace(/[^\P{Nd}0-9]/gu, asciiDigit)
    .replace(/(?<=\d)[．٫](?=\d)/g, '.')
    .replace(/(?<=\d)(?:٬|，(?=\d{3}(?!\d)))/g, ',')
    .replace(/(?<=\d)’(?=\d)/g, "'")
    .replace(/\s+/g, (space) => (/[\n\t]/.test(space) ? '\n' : ' '))
    .replace(/\n(?=\p{L})/gu, ' ');
}

/** Unicode keeps each script's digits in a row, from zero to nine. */
function asciiDigit(digit: string): string {
  const code = digit.codePointAt(0) ?? 0;
  let zero = code;
  while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero -= 1;
  return String((code - zero) % 10);
}

function figure(text: string, values: number[], kind: Figure['kind'], step = 1): Figure {
  return { text, values, step, kind, isNegative: false, hasDoubtfulScale: false, isRough: false, parts: [] };
}

function fromWords(written: string, { han, english }: Record<string, string | undefined>): Figure[] {
  if (english)
    return englishNumbers(written).map(({ text, value, isOrdinal }) => {
      const isVague = isOrdinal || /^(?:one|zero|dozen|hundred|thousand|[a-z]+illion)$/.test(text);
      return figure(text, [value], isVague ? 'incidental' : 'words', value >= 1e6 ? 1e6 : 1);
    });
  const { value, lastPower } = hanNumber(written);
  // A single character is most often part of a word, as in 一部 or 四川.
  const kind = han ? 'quantity' : written.length > 1 ? 'words' : 'incidental';
  return [figure(written, [value], kind, 10 ** lastPower)];
}

function fromDigits(place: Place): Figure[] {
  const { digits, before, after } = place;
  const decimals = decimalsOf(digits);
  if (decimals.length === 0) return fromList(place);

  const isMoney = CURRENCY.test(before);
  const scale = scaleAt(after, isMoney);
  const powers = scale?.powers ?? powersFromRange(after, isMoney);
  const fraction = FRACTIONS.get(after.charAt(0)) ?? 0;
  const values = powers.flatMap((power) => decimals.map((each) => Number(`${each}e${power}`) + fraction));
  const step = 10 ** ((powers[0] ?? 0) - (decimals[0]?.split('.')[1]?.length ?? 0));
  const inDate = readingsInDate(place);
  const isInName = /[\p{sc=Latin}_]$/u.test(before) && !isMoney && !/\bFY$/.test(before);
  const kind = isInName || inDate.isMonth ? 'incidental' : 'quantity';
  return [
    {
      ...figure(digits + (scale?.text ?? ''), [...new Set([...values, ...inDate.values])], kind, step),
      hasDoubtfulScale: powers.length > 1,
      parts: digits.includes(' ') ? digits.split(' ').map((part) => Number(part.replace(',', '.'))) : [],
    },
  ];
}

/**
 * The number in JavaScript's notation, once for each way to read its separators. Empty if the digits are not one
 * number.
 */
function decimalsOf(digits: string): string[] {
  const plain = digits.replace(/[ ']/g, '');
  if (/'(?!\d{3}(?!\d))/.test(digits) || /^\d\d?,(?:19|20)\d\d$/.test(plain)) return [];
  const readings: string[] = [];
  // India groups by two above a thousand.
  if (/^(?:\d*|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.\d+)?$/.test(plain))
    readings.push(plain.replaceAll(',', ''));
  if (/^(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?$/.test(plain))
    readings.push(plain.replaceAll('.', '').replace(',', '.'));
  return [...new Set(readings)];
}

/** Numbers with nothing but separators between them: 3.5.2026, 1.2.3 or 4,5,6. */
function fromList({ digits, before, after }: Place): Figure[] {
  return [...digits.matchAll(/\d+/g)].flatMap(({ 0: part, index }) =>
    fromDigits({
      digits: part,
      before: (before + digits.slice(Math.max(0, index - REACH), index)).slice(-REACH),
      after: digits.slice(index + part.length, index + part.length + REACH) + after,
    }),
  );
}

/** The scale that begins `after`, and the powers of ten that it can stand for. */
function scaleAt(after: string, isMoney: boolean): { text: string; powers: number[] } | undefined {
  const [text, gap = '', word = ''] = /^([ -]?)(\p{L}+)(?![\p{L}\p{N}])/u.exec(after) ?? [];
  if (text === undefined) return undefined;
  const power = SCALES.get(word.toLowerCase());
  if (power !== undefined) {
    // Spanish counts billions as "mil millones".
    const next = power <= 3 ? /^ (\p{L}+)/u.exec(after.slice(text.length)) : null;
    const further = SCALES.get(next?.[1]?.toLowerCase() ?? '');
    if (next && further) return { text: text + next[0], powers: [power + further] };
    return { text, powers: word === 'mil' ? [3, 6] : [power] };
  }
  const letter = SCALE_LETTERS.get(word.toLowerCase());
  if (letter === undefined || gap === '-') return undefined;
  if (isMoney || /^ ?\p{Sc}/u.test(after.slice(text.length))) return { text, powers: [letter] };
  if (/^(?:mm|t)$/i.test(word)) return undefined;
  if (word === 'k' && gap === '') return { text, powers: [letter] };
  return { text, powers: gap === '' ? [letter, 0] : [0, letter] };
}

/** The 10 of "10 to 12 million" may have the scale of the 12. */
function powersFromRange(after: string, isMoney: boolean): number[] {
  const end = RANGE_TO.exec(after);
  if (!end) return [0];
  const rest = after.slice(end[0].length);
  const unit = new RegExp(`^${HAN_UNIT}+`, 'u').exec(rest)?.[0];
  const powers = unit ? [hanNumber(`1${unit}`).lastPower] : (scaleAt(rest, isMoney)?.powers ?? []);
  return [...new Set([0, ...powers])];
}

/** What else digits mean in a date or a span of years. */
function readingsInDate({ digits, before, after }: Place): { values: number[]; isMonth?: boolean } {
  if (!/^\d\d?$/.test(digits)) return { values: [] };
  const value = Number(digits);
  if (/\b\d{4}[-/.]$/.test(before) && /^[-/.]\d\d?\b/.test(after)) return { values: [], isMonth: true };

  // In 3/5/2026, either of the first two can be the day.
  const other =
    /^[-/.](\d\d?)[-/.]\d{2,4}\b/.exec(after) ??
    (/^[-/.]\d{2,4}\b/.test(after) ? /\b(\d\d?)[-/.]$/.exec(before) : null);
  if (other) return { values: value <= 12 ? [Number(other[1])] : [] };

  const firstYear = /\b((?:1\d|20)\d\d) ?[-–—/] ?$/.exec(before)?.[1];
  if (firstYear) {
    const unit = 10 ** digits.length;
    const year = Math.floor(Number(firstYear) / unit) * unit + value;
    return { values: [year > Number(firstYear) ? year : year + unit] };
  }
  const isShortYear = digits.length === 2 && /(?:['’‘]|\bFY ?|\b\d\d?[-/.]\d\d?[-/.])$/.test(before);
  return { values: isShortYear ? [2000 + value, 1900 + value] : [] };
}
