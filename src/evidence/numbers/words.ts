/** Numbers that are spelled out in English, Chinese or Japanese, and the words that scale a number. */

const SMALL =
  'zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen';
const SMALL_ORDINALS =
  'zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth';
const TENS = 'twenty thirty forty fifty sixty seventy eighty ninety';

const CARDINALS = new Map([...counting(SMALL, 0, 1), ...counting(TENS, 20, 10)]);
const ORDINALS = new Map([
  ...counting(SMALL_ORDINALS, 0, 1),
  ...counting(TENS.replaceAll('ty', 'tieth'), 20, 10),
]);
const MULTIPLIERS = new Map([
  ['dozen', 12],
  ['hundred', 100],
  ['thousand', 1e3],
  ['million', 1e6],
  ['billion', 1e9],
  ['trillion', 1e12],
]);

/** By power of ten: the words that multiply the digits before them, in the languages that sources are often in. */
const SCALE_WORDS: Record<number, string> = {
  2: 'hundred',
  3: 'thousand tausend tsd mille mila mil duizend тыс тысяч тысячи',
  5: 'lakh lakhs',
  6: 'million millions millionen millón millones milione milioni milhão milhões miljoen miljoner mio mln mn млн миллион миллиона миллионов',
  7: 'crore crores',
  9: 'billion billions milliard milliards milliarde milliarden miliardo miliardi miljard miljarder bilhão bilhões mrd mld bln bn млрд миллиард миллиарда миллиардов',
  12: 'trillion trillions billionen billón billones trn tn трлн',
};

export const SCALES = new Map(
  Object.entries(SCALE_WORDS).flatMap(([power, words]) =>
    words.split(' ').map((word): [string, number] => [word, Number(power)]),
  ),
);

const ENGLISH_WORD = `(?:${[...ORDINALS.keys(), ...CARDINALS.keys(), ...MULTIPLIERS.keys()].join('|')})\\b`;
/** A run of number words. It may hold several numbers, as "two and three" does. */
export const ENGLISH_RUN = `\\b(?:half a )?${ENGLISH_WORD}(?:(?: and |[ -])${ENGLISH_WORD}){0,20}`;

interface SpelledNumber {
  text: string;
  value: number;
  isOrdinal: boolean;
}

/** The numbers in a match of `ENGLISH_RUN`. */
export function englishNumbers(run: string): SpelledNumber[] {
  const numbers: SpelledNumber[] = [];
  let rest = run.toLowerCase().split(/[ -]/);
  while (rest.length > 0) {
    const { length, value } = leadingNumber(rest);
    const words = rest.slice(0, length);
    numbers.push({ text: words.join(' '), value, isOrdinal: words.some((word) => ORDINALS.has(word)) });
    rest = rest.slice(rest[length] === 'and' ? length + 1 : length);
  }
  return numbers;
}

/** How many of the words make one number, and its value. */
function leadingNumber(words: string[]): { length: number; value: number } {
  let total = 0;
  let group = 0;
  // What may still be added: less than ten after "forty", and less than a hundred after "hundred".
  let room = Infinity;
  let length = 0;
  for (const [index, word] of words.entries()) {
    const multiplier = MULTIPLIERS.get(word);
    const small = CARDINALS.get(word) ?? ORDINALS.get(word);
    if (word === 'half') group = 0.5;
    else if (multiplier !== undefined) {
      group = (group || 1) * multiplier;
      if (multiplier >= 1000) [total, group] = [total + group, 0];
      room = multiplier === 12 ? 0 : 100;
    } else if (small !== undefined && small < room) {
      group += small;
      room = small >= 20 ? 10 : 0;
    } else if (small !== undefined || (word === 'and' && room !== 100)) break;
    if (word !== 'and') length = index + 1;
    if (ORDINALS.has(word)) break;
  }
  return { length, value: total + group };
}

const HAN_DIGITS = new Map([
  ...counting('〇 一 二 三 四 五 六 七 八 九', 0, 1),
  ['零', 0],
  ['两', 2],
  ['兩', 2],
]);
/** Korean writes the same units in its own letters. */
const HAN_UNITS = new Map(
  Object.entries({
    十: 1,
    百: 2,
    백: 2,
    千: 3,
    천: 3,
    万: 4,
    萬: 4,
    만: 4,
    億: 8,
    亿: 8,
    억: 8,
    兆: 12,
    조: 12,
  }),
);

export const HAN_DIGIT = `[${[...HAN_DIGITS.keys()].join('')}]`;
export const HAN_UNIT = `[${[...HAN_UNITS.keys()].join('')}]`;

/** The value of 1,200万, 1億2000万 or 三十五, and the power of ten of its last digit. */
export function hanNumber(text: string): { value: number; lastPower: number } {
  const terms: { digits: string; power: number }[] = [];
  let digits = '';
  for (const character of text.replace(/[, ]/g, '')) {
    const power = HAN_UNITS.get(character);
    if (power === undefined) {
      digits += String(HAN_DIGITS.get(character) ?? character);
      continue;
    }
    // A unit multiplies all before it that is smaller: 三千五百万 is 3,500 times 万.
    const smaller = terms.slice(terms.findLastIndex((term) => term.power >= power) + 1);
    for (const term of smaller) term.power += power;
    if (digits !== '' || smaller.length === 0) terms.push({ digits: digits || '1', power });
    digits = '';
  }
  if (digits !== '') terms.push({ digits, power: 0 });
  const last = terms.at(-1) ?? { digits: '', power: 0 };
  return {
    value: terms.reduce((sum, term) => sum + Number(`${term.digits}e${term.power}`), 0),
    lastPower: last.power - (last.digits.split('.')[1]?.length ?? 0),
  };
}

function counting(words: string, from: number, step: number): [string, number][] {
  return words.split(' ').map((word, index) => [word, from + index * step]);
}
