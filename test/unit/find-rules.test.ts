import { describe, expect, it } from 'vitest';
import { readFirstColumn } from '../../src/jobs/files/first-column.js';
import { foundIn, unseenIn } from '../../src/tasks/find/found.js';
import { keyOf, lookalikesIn, requestsFor } from '../../src/tasks/find/names.js';
import { scratchFile } from '../fixtures/scratch-files.js';

describe('names', () => {
  it.each([
    ['Ørnvik Energi A/S', 'ornvik energi'],
    ['Société Générale S.A.', 'SOCIETE GENERALE'],
    ['Müller GmbH & Co. KG', 'Muller'],
    ['Acme, Inc.', 'Acme Co., Ltd.'],
    ['Smith & Jones', 'Smith and Jones LLP'],
    ['Natrovia sp. z o.o.', 'Natrovia'],
    ['株式会社海洋電池', '海洋電池'],
    ['Na-Volt', 'NaVolt'],
  ])('%s is %s', (one, other) => expect(keyOf(one)).toBe(keyOf(other)));

  it.each([
    ['C', 'C++'],
    ['Model 1.5', 'Model 15'],
    ['Acme Energy', 'Acme'],
    ['AB Cells', 'Cells'],
    ['SA', 'AG'],
    ['宁德时代', '中科海钠'],
    ['バナナ', 'ハナナ'],
    ['★', '☆'],
  ])('%s is not %s', (one, other) => expect(keyOf(one)).not.toBe(keyOf(other)));

  it('are judged in small requests at 2,000, with those that look alike together, and only once', () => {
    const word = (number) => ((number + 1) * 2_654_435_761).toString(36).split('').reverse().join('');
    const all = Array.from({ length: 2000 }, (_, n) => ({
      name: `${word(n)} Energy`,
      url: `https://host.example/${n}`,
    }));
    all.push({ name: 'International Salt Machines' }, { name: 'ISM' }, { name: `${word(7)} Cells` });
    all.push({ name: 'Renamed', url: 'https://www.host.example/9/' });
    const sets = lookalikesIn(new Map(all.map((named) => [named.name, named])));
    const requests = requestsFor(sets, []);
    expect(Math.max(...requests.map(({ size }) => size))).toBeLessThanOrEqual(80);
    const areTogether = (...names) => requests.some((request) => names.every((name) => request.has(name)));
    expect(areTogether('International Salt Machines', 'ISM')).toBe(true);
    expect(areTogether(all[7].name, `${word(7)} Cells`)).toBe(true);
    expect(areTogether(all[9].name, 'Renamed')).toBe(true);
    expect(
      requestsFor(
        sets,
        requests.map((request) => [...request]),
      ),
    ).toEqual([]);
  });
});

describe('what has been found', () => {
  const seen = (name, match = 'yes', claims = [0], branch = 'a') => ({
    name,
    url: 'https://host.example',
    match,
    claims,
    branch,
  });
  const standingsOf = (...sightings) => foundIn(sightings, [], []).entities.map(({ standing }) => standing);

  it('goes by cited claims, and never by a shared host', () => {
    expect(standingsOf(seen('A'), seen('B'))).toEqual(['item', 'item']);
    expect(standingsOf(seen('A', 'yes', []))).toEqual(['uncited']);
    expect(standingsOf(seen('A', 'unknown'), seen('a'))).toEqual(['item']);
    expect(standingsOf(seen('A'), seen('A', 'no', []))).toEqual(['item']);
    expect(standingsOf(seen('A'), seen('A', 'no'))).toEqual(['disputed']);
    expect(standingsOf(seen('A', 'yes', []), seen('A', 'no'))).toEqual(['rejected']);
  });

  it('joins groups that overlap', () => {
    const same = [
      ['a', 'b'],
      ['c', 'b'],
      ['c', 'a'],
    ];
    expect(foundIn([seen('A'), seen('B'), seen('C')], same, []).entities).toHaveLength(1);
  });

  it('says how many are unseen only from names that few branches gave', () => {
    const by = (branch, names) => [...names].map((name) => seen(name, 'yes', [0], branch));
    const unseen = (...branches) => unseenIn(foundIn(branches.flat(), [], []));
    expect(unseen(by('a', 'klmnop'))).toBe(0);
    expect(unseen(by('a', 'klmnop'), by('b', 'klmnop'))).toBe(0);
    expect(unseen(by('a', 'klmnop'), by('b', 'pqrstu'))).toBe(0);
    expect(unseen(by('a', 'klmnop'), by('b', 'opqrst'))).toBeGreaterThan(
      unseen(by('a', 'klmnop'), by('b', 'mnopqr')),
    );
  });
});

it.each([
  ['list.csv', '\ufeffname,url\r\n"Acme, Inc.",x\r\nBirch,y\r\n'],
  ['list.csv', 'Acme, Inc.;x;1\nBirch;y;2\n'],
  ['list.csv', 'Acme, Inc.\nBirch\nCedar\n'],
  ['list.csv', 'Birch\nAcme, Inc.\n'],
  ['list.csv', 'Our makers,\n\nname,url\n"Acme, Inc.",x\nBirch,y\n'],
  ['list.csv', 'no,name,url\n1,"Acme, Inc.",x\n2,Birch,y\n'],
  ['list.tsv', 'Acme, Inc.\tx\nBirch\ty\n'],
  ['list.txt', 'Acme, Inc.\n\n Birch \n'],
])('reads the first column of %s: %j', async (name, text) => {
  const names = await readFirstColumn(scratchFile(name, text));
  expect(names).toEqual(expect.arrayContaining(['Acme, Inc.', 'Birch']));
  expect(names).not.toContain('x');
});
