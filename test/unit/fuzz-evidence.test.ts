import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { groupsOf } from '../../src/tasks/check/groups.js';
import { shorten } from '../../src/tasks/check/shorten.js';
import { quoteFinder } from '../../src/evidence/find-quote.js';
import { tagged } from '../../src/tasks/task.js';
import { placeMarks } from '../../src/render/markdown/place-marks.js';
import { holds, textOf } from '../support/fuzz.js';

const ODD = [
  '\ud83d',
  '\udc00',
  '\0',
  '\u200b',
  '\u0301',
  '\u00ad',
  'İ',
  'ﬁ',
  'ß',
  '\r',
  '\r\n',
  '\u2028',
  '\t',
];
const WORDS = [
  'word',
  'Graz',
  '12.5',
  ' ',
  ' ',
  '\n',
  '.',
  '電池の規則',
  '👩‍🔬',
  '𠮷',
  'ไทย',
  '&amp;',
  '&#x',
  '...',
  '…',
];

describe('groupsOf', () => {
  const urls = (most) => fc.uniqueArray(fc.nat(most).map(String), { minLength: 1, maxLength: 14 });
  const citations = (claims, sources) =>
    fc
      .array(urls(sources), { maxLength: claims, size: 'max' })
      .map((all) => new Map(all.map((cited, index) => [index * 2, cited])));

  it('puts each claim in one group, with just the sources of its claims, and within the limits', () =>
    holds([fc.oneof(citations(120, 3), citations(120, 60))], (cited) => {
      const groups = groupsOf(cited);
      expect(groups.flatMap(({ claims }) => claims).sort((a, b) => a - b)).toEqual([...cited.keys()]);
      for (const { claims, urls } of groups) {
        expect(urls.toSorted()).toEqual([...new Set(claims.flatMap((claim) => cited.get(claim)))].sort());
        expect(claims.length === 1 || (claims.length <= 40 && urls.length <= 12)).toBe(true);
      }
    }));

  it('sends no page twice while everything fits', () =>
    holds([citations(40, 11)], (cited) => {
      const sent = groupsOf(cited).flatMap(({ urls }) => urls);
      expect(sent).toEqual([...new Set(sent)]);
    }));
});

describe('shorten', () => {
  const GAP = '\n[…]\n';
  const filler = fc.tuple(textOf(WORDS, 8), fc.nat(500)).map(([text, times]) => text.repeat(times));
  const claim = (quote) => ({ text: 'It opened.', context: 'It opened in Graz.', evidence: [{ quote }] });

  it('keeps to its room, cuts no character, and gives only passages of the page, in order', () =>
    holds(
      [
        filler,
        filler,
        fc.array(textOf([...WORDS, ...ODD], 9), { minLength: 1, maxLength: 3 }),
        fc.integer({ min: 1100, max: 9000 }),
      ],
      (one, other, quotes, room) => {
        const page = one + other;
        const short = shorten(page, quotes.map(claim), room);
        if (page.length <= room) return expect(short).toBe(page);
        expect([[...short].length <= room + GAP.length, short.isWellFormed()]).toEqual([true, true]);
        expect(short.replaceAll(GAP, '')).not.toBe('');
        let from = 0;
        for (const passage of short.split(GAP)) {
          expect(page.includes(passage, from)).toBe(true);
          from = page.indexOf(passage, from) + passage.length;
        }
      },
    ));

  it('keeps what a claim quotes, wherever it stands', () =>
    holds([filler, filler], (before, after) => {
      const quote = 'The plant was opened by the mayor';
      expect(shorten(`${before} ${quote} ${after}`, [claim(quote)], 2100)).toContain(quote);
    }));
});

describe('tagged', () => {
  const text = textOf([...ODD, ...'<>/"\\ =', 'source', 'SOURCE', '</source>', '<claim number=1>', '\n'], 12);

  it('lets no text or attribute open or close a tag, and loses nothing of either', () =>
    holds([text, text], (body, title) => {
      const prompt = tagged('source', body, { title });
      expect(prompt.match(/<\/?[a-z]+/gi)).toEqual(['<source', '</source']);
      const [, attribute, inside] = /^<source title=("(?:[^"\\\n]|\\.)*")>\n([^]*)\n<\/source>$/.exec(prompt);
      const visible = (each) => each.toWellFormed().replaceAll('\u200b', '');
      expect([JSON.parse(attribute), inside].map(visible)).toEqual([title, body].map(visible));
      expect(prompt.isWellFormed()).toBe(true);
    }));
});

describe('finding a quote', () => {
  const findQuote = (source, quote) => quoteFinder(source)(quote);

  const text = textOf([...WORDS, ...ODD], 25);

  it('finds nothing, or a passage of the source that is found again in itself', () =>
    holds([text, text, text, fc.option(text)], (before, middle, after, other) => {
      const source = before + middle + after;
      const match = findQuote(source, other ?? middle);
      if (!match) return;
      expect(match.start >= 0 && match.start < match.end && match.end <= source.length).toBe(true);
      expect(match.passage).toBe(source.slice(match.start, match.end));
      expect(match.passage.isWellFormed() || !source.isWellFormed()).toBe(true);
      expect(findQuote(match.passage, other ?? middle)).toBeDefined();
    }));
});

describe('placeMarks', () => {
  const SYNTAX = [
    ...'|`~>-*_#[]()<\\=!',
    '```',
    '\n',
    '\n\n',
    '    ',
    '- ',
    '1. ',
    '|-|-|\n',
    '[a]: ',
    'https://a.b/',
    '<div>',
  ];

  it('places every mark once in any text, and loses none of the text', () =>
    holds(
      [textOf([...SYNTAX, ...WORDS, ...ODD], 25), fc.array(fc.nat(), { maxLength: 4 })],
      (text, places) => {
        const marks = places
          .map((at) => ({ at: at % (text.length + 1), text: '§' }))
          .sort((a, b) => a.at - b.at);
        const placed = placeMarks(text, marks);
        expect(placed.split('§').length - 1).toBe(marks.length);
        const letters = (each) => each.replaceAll('§', '').replace(/[^\p{L}\p{N}]/gu, '');
        expect(letters(placed)).toBe(letters(text));
        expect(placed.isWellFormed() || !text.isWellFormed()).toBe(true);
      },
    ));
});
