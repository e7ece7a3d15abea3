import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readLabelled } from '../../scripts/live/labelled.js';
import { numbersIn, statesNumber } from '../../src/evidence/numbers/read.js';
import { numberFinder, statedNumbers } from '../../src/evidence/numbers/rule.js';

const missing = (claim, page) =>
  statedNumbers(claim)
    .filter((figure) => !numberFinder(page)(figure))
    .map(({ text }) => text);

const readingsOf = (text) =>
  numbersIn(text).flatMap(({ values, isNegative }) => values.map((value) => (isNegative ? -value : value)));

describe('reading numbers', () => {
  it.each([
    ['1,200,000 or 1.200.000 or 1 200 000 or 1’200’000 or 12,00,000', Array(5).fill(1_200_000)],
    ['1,234.56 and 1.234,56 and 1\u202f234,56', Array(3).fill(1234.56)],
    ['0,5 and .5 and 0.125 and 2½', [0.5, 0.5, 0.125, 2.5]],
    ['$12m, 12 million, €12 Mio., 12 M€, **12** million, 12\nmillion, 1.2 crore', Array(7).fill(12e6)],
    ['1,200万 と 1200万 と 一千二百万 と １，２００万 と 1200만', Array(5).fill(12e6)],
    ['1億2000万円、3万5千人、1.5万亿元、三十五、二〇二四年', [120e6, 35_000, 1.5e12, 35, 2024]],
    ['1억 2000만 원', [120e6]],
    ['4.1bn, 2 mil millones, 40k, 8.2 billion', [4.1e9, 2e9, 40_000, 8.2e9]],
    ['forty-four, two hundred and fifty thousand, a dozen, half a million', [44, 250_000, 12, 500_000]],
    ['two and three, the twenty-first, seventeen', [2, 3, 21, 17]],
    ['١٢٣ and १२', [123, 12]],
    ['5 km, 12 mm, 3 t, 7 more, 10² and 4 kg', [5, 12, 3, 7, 10, 4]],
    ['3.5.2026, May 3,2019 and 4,5,6', [3, 5, 2026, 3, 2019, 4, 5, 6]],
    ['someone often weighs it', []],
  ])('reads %j', (text, values) => {
    expect(numbersIn(text).map((figure) => figure.values[0])).toEqual(values);
  });

  it.each([
    ['1,200', [1200, 1.2]],
    ['1.2m', [1_200_000, 1.2]],
    ['$1.2m', [1_200_000]],
    ['-4 %', [-4]],
    ['−$3.5bn', [-3.5e9]],
    ['10-12', [10, 12]],
    ['unknown', []],
  ])('gives the readings of the value %j', (text, readings) => {
    expect(readingsOf(text)).toEqual(readings);
  });

  it.each([
    ['It employs 44 people.', 44, true],
    ['It employs 44 people.', 44_000_000, false],
    ['It raised $44m.', 44_000_000, true],
    ['It raised $44m.', 44, false],
    ['The tower is 44m tall.', 44_000_000, false],
    ['The price is 4,870.', 4870, true],
    ['The price is 4,870.', 4.87, false],
    ['Growth was -5%.', 5, false],
    ['Growth was -5%.', -5, true],
    ['One of the makers of CO2 meters', 1, false],
  ])('whether %j plainly states %d', (text, value, expected) => {
    expect(statesNumber(text, value)).toBe(expected);
  });

  it('finds a number as any locale writes it', () => {
    const locale = fc.constantFrom('en', 'de', 'fr', 'de-CH', 'en-IN', 'ar-EG', 'sv', 'ja');
    const property = fc.property(fc.nat(), fc.nat(2), locale, (whole, decimals, name) => {
      const value = Number(`${whole}e-${decimals}`);
      expect(readingsOf(`about ${value.toLocaleString(name)} units`)).toContain(value);
    });
    fc.assert(property, { seed: 22, numRuns: 1000 });
  });

  it.each(['1', '1,', '1 ', '111 ', 'one ', '万', '1万', '十', ' '])('ends on %j repeated', (unit) => {
    expect(numbersIn(`${unit.repeat(30_000)} and 77`).at(-1).values).toEqual([77]);
  });
});

describe('the number rule', () => {
  it.each([
    ['It raised $12m.', 'a round of 12,000,000 dollars'],
    ['Sales were 12 million yen.', '売上は1,200万円'],
    ['It has 1200 staff.', 'Es hat 1.200 Mitarbeiter.'],
    ['It has 44 staff.', 'Forty-four people work there.'],
    ['It is 12 metres long.', 'Length: 12m'],
    ['Between $10 million and $12 million', 'costs $10–12 million'],
    ['In the 2018–19 season', 'from 2018 to 2019'],
    ['It ended in 2000.', 'the years 1999/00'],
    ['Signed on 2026-05-03', 'signed on 3 May 2026'],
    ['Signed on 3 May 2026', 'Date: 05/03/26'],
    ['2026年5月3日に署名', 'signed on May 3rd, 2026'],
    ['It makes 5 GWh.', 'Output reached 4.97 GWh.'],
    ['It raised $1.2 billion.', 'It raised $1,234 million.'],
    ['About 2,000 people', 'It has 1,987 employees.'],
    ['It sold 300.', 'Year Units\n12 300'],
    ['3. One maker of CO2 meters [4] (https://example.com/2024)', 'No figures here.'],
  ])('finds the numbers of %j in %j', (claim, page) => {
    expect(missing(claim, page)).toEqual([]);
  });

  it.each([
    ['It has 44 million users.', 'It has 44 users.', '44 million'],
    ['It has 44 users.', 'It has 44 million users.', '44'],
    ['It has 44 users.', 'It has 440, 144 or 4.4 users.', '44'],
    ['It has 200 users.', 'It has 1,200 users.', '200'],
    ['It has 50 staff.', 'It has 48 staff.', '50'],
    ['It has forty staff.', 'It has forty-four staff.', 'forty'],
    ['It raised $12m.', 'It raised $12.5m.', '12m'],
    ['It raised $1 billion.', 'It raised $1.4 billion.', '1 billion'],
    ['Founded around 2010', 'Founded in 2014', '2010'],
    ['About 100 people', 'It has 140 people.', '100'],
    ['From 10 to 15 days', 'It takes 10 to 12 days.', '15'],
    ['売上は1,200万円', '売上は1,200億円', '1,200万'],
  ])('misses a number of %j in %j', (claim, page, text) => {
    expect(missing(claim, page)).toEqual([text]);
  });
});

const LABELLED = resolve('../shared/labelled/wice-dev.jsonl.gz');

it.skipIf(!existsSync(LABELLED))(
  'stops at least 40% of the unsupported claims of WiCE that hold a number, and at most 6% of the supported',
  () => {
    const claims = readLabelled(LABELLED).filter(
      ({ claim }) => /\d/.test(claim) || statedNumbers(claim).length > 0,
    );
    const shareStopped = (isSupported) => {
      const some = claims.filter((each) => each.isSupported === isSupported);
      return some.filter(({ claim, page }) => missing(claim, page).length > 0).length / some.length;
    };
    expect(shareStopped(false)).toBeGreaterThanOrEqual(0.4);
    expect(shareStopped(true)).toBeLessThanOrEqual(0.06);
  },
);
