import { describe, expect, it } from 'vitest';
import { cellsNeeded, lowerBound } from '../../src/core/job/audit.js';
import { readingsOf, shows } from '../../src/review/typed-values.js';

const column = (type, description = '') => ({ name: 'c', type, description });

describe('a typed value', () => {
  it.each([
    ['1,200', [1200]],
    ['1 200', [1200]],
    ['1\u202f200,5', [1200.5]],
    ["1'200", [1200]],
    ['１２００', [1200]],
    ['1.200.000', [1_200_000]],
    ['3,5', [3.5]],
    ['1.234', [1.234]],
    ['0.250', [0.25]],
    ['1.2m', [1_200_000]],
    ['€1.2 million', [1_200_000]],
    ['USD 40k', [40_000]],
    ['-$5', [-5]],
    ["'-5", [-5]],
    ['−5', [-5]],
    ['1.2E+06', [1_200_000]],
    ['50 people', [50]],
    ['twelve', [12]],
    ['n/a', [null]],
    ['Not found', [null]],
    ['1.200', [1.2, 1200]],
    ['12 m', [12, 12_000_000]],
    ['(500)', [-500, 500]],
    ['25%', [25, 0.25]],
    ['lots', []],
    ['about 50', []],
    ['50+', []],
    ['10-12', []],
    ['ask Ann on the 3rd', []],
    ['2026-03-04', []],
    ['#N/A', []],
  ])('%s is the number %j', (text, readings) => {
    expect(readingsOf({ text }, column('number'))).toEqual(readings);
  });

  it('is a number by what its file and its column say', () => {
    expect(readingsOf({ text: '1,200', hasDecimalComma: true }, column('number'))).toEqual([1200, 1.2]);
    expect(readingsOf({ text: '€1,200', number: 1200.4 }, column('number'))).toEqual([1200.4]);
    expect(readingsOf({ text: '7%', number: 0.07 }, column('number', 'Share, in percent'))).toEqual([7]);
  });

  it.each([
    '2026-03-04',
    '2026/3/4',
    '2026-03-04 00:00:00',
    '2026-03-04T10:00:00Z',
    '4.3.2026',
    '4 March 2026',
    'Wednesday, March 4th, 2026',
    '4-Mar-26',
    '4. März 2026',
    '4 de marzo de 2026',
    '2026年3月4日',
  ])('%s is 4 March', (text) => {
    expect(readingsOf({ text }, column('date'))).toEqual(['2026-03-04']);
  });

  it.each([
    ['date', '03/04/2026', ['2026-04-03', '2026-03-04']],
    ['date', '3/25/2026', ['2026-03-25']],
    ['date', '25/3/2026', ['2026-03-25']],
    ['date', '2026-02-30', []],
    ['date', 'March 2026', []],
    ['date', '46085', []],
    ['boolean', 'Yes', [true]],
    ['boolean', 'FALSCH', [false]],
    ['boolean', 'maybe', []],
    [['Seed', 'None'], ' seed', ['Seed']],
    [['Seed', 'None'], 'none', ['None']],
    [['Seed', 'None'], 'late', []],
    ['text', "'=1+1", ['=1+1']],
    ['text', 'none', ['none']],
  ])('of the type %s: %s is %j', (type, text, readings) => {
    expect(readingsOf({ text }, column(type))).toEqual(readings);
  });

  it.each([
    ['text', '007', '7', true],
    ['text', '7', '007', false],
    ['text', '1.10', '1.1', true],
    ['text', '50%', '50.00%', true],
    ['text', '50%', '50', false],
    ['text', 'true', 'TRUE', true],
    ['text', '4 March 2026', '04-Mar-26', true],
    ['text', 'Acme', 'ACME', false],
    ['number', 123_456_789_012, '1.23457E+11', true],
    ['number', 1 / 3, '0.333333333', true],
    ['number', 1.26, '1.3', false],
    ['date', '2026-03-04', '3/4/2026', true],
  ])('of a %s column, %j, saved by a spreadsheet as %s, is unchanged: %s', (type, value, text, isSame) => {
    expect(shows({ text, isUntyped: true }, column(type), value)).toBe(isSame);
  });
});

describe("an audit's bound", () => {
  it.each([
    [20, 20, 0.8608],
    [29, 29, 0.9018],
    [59, 59, 0.9504],
    [47, 50, 0.8521],
    [95, 100, 0.8977],
    [1, 1, 0.05],
    [0, 30, 0],
  ])('for %i of %i is %d', (right, judged, bound) => {
    expect(lowerBound(right, judged)).toBeCloseTo(bound, right === 1 ? 3 : 8);
  });

  it('says how many more right cells would reach a share, and no fewer would', () => {
    for (const [share, right, judged] of [
      [0.9, 20, 20],
      [0.95, 29, 30],
      [0.9, 5000, 10_000],
    ]) {
      const more = cellsNeeded(share, right, judged);
      expect(lowerBound(right + more, judged + more)).toBeGreaterThanOrEqual(share);
      expect(lowerBound(right + more - 1, judged + more - 1)).toBeLessThan(share);
    }
    expect([cellsNeeded(0.9, 20, 20), cellsNeeded(0.9, 59, 59)]).toEqual([9, 0]);
  });
});
