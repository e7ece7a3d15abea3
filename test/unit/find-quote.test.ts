import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { quoteFinder } from '../../src/evidence/find-quote.js';

describe('finding a quote', () => {
  const findQuote = (source, quote) => quoteFinder(source)(quote);

  it.each([
    ['Sample PDF\r\nThis is  simple.', 'PDF This is simple.', 'PDF\r\nThis is  simple.'],
    ['Its R&D wasn’t cheap', 'R&amp;D wasn&#x27;t cheap', 'R&D wasn’t cheap'],
    ['No rain during this month.', '... rain during this mon...', 'rain during this mon'],
    ['Acme did not raise money.', 'Acme did … raise money', 'Acme did not raise money'],
    ['He said... nothing more', 'said… nothing', 'said... nothing'],
    ['昨年の売上は\n12億円だった。', '売上は12億円', '売上は\n12億円'],
    ['The ﬁrst cafe\u0301 opened', 'first café', 'ﬁrst cafe\u0301'],
    ['😀 Launch 🚀 went well', 'Launch 🚀 went', 'Launch 🚀 went'],
    ['an inter-\nnational firm', 'an international firm', 'an inter-\nnational firm'],
    ['an inter\u00ad\r\nnational firm', 'an international firm', 'an inter\u00ad\r\nnational firm'],
    ['a well-\nknown inter-\n  national firm', 'well-known international', 'well-\nknown inter-\n  national'],
    ['It takes 10–\n12 days', 'takes 10-12 days', 'takes 10–\n12 days'],
    ['It raised **$12m** in _May_.', 'raised $12m in May', 'raised **$12m** in _May'],
    ['It raised $12m in May.', 'raised **$12m** in May', 'raised $12m in May'],
    [
      'Led by [Acme](https://a.example/x_(y) "A") .[3] Then',
      'by Acme. Then',
      'by [Acme](https://a.example/x_(y) "A") .[3] Then',
    ],
    ['| Plan | Price |\n|---|--:|\n| Pro | $40 |', 'Price Pro $40', 'Price |\n|---|--:|\n| Pro | $40'],
    ['## Plants\n- Lyon\n* Graz\n> • Oulu', 'Plants Lyon Graz Oulu', 'Plants\n- Lyon\n* Graz\n> • Oulu'],
    ['<td>Staff</td><td><b>44</b> people</td>', 'Staff 44 people', 'Staff</td><td><b>44</b> people'],
    ['It costs \\$40 \\(net\\) a month', 'costs $40 (net) a', 'costs \\$40 \\(net\\) a'],
  ])('finds in %j the quote %j', (source, quote, passage) => {
    expect(findQuote(source, quote)?.passage).toBe(passage);
  });

  it.each([
    ['It raised $120m.', 'It raised $12'],
    ['It raised $120m.', 'It raised $12...'],
    ['It raised $12.5m.', 'It raised $12'],
    ['Up 1.5 million users', '5 million users'],
    ['It is unprofitable today', 'profitable today'],
    ['They re-sign the deal', 'They resign the deal'],
    ['It is un-\nprofitable today', 'is profitable today'],
    ['The change was\n-5% in May', 'change was 5% in May'],
    ['It takes 10-\n12 days', 'takes 1012 days'],
    ['| Staff | 1 | 200 |', 'Staff 1200'],
    ['On floors 1, 200 people work', 'floors 1,200 people'],
    ['It holds 2*3 cells', 'holds 23 cells'],
    ['About 10<sup>2</sup> metres', 'About 102 metres'],
    ['The price is ~~$40~~ $30', 'The price is $40'],
    ['About 10² metres long', '102 metres long'],
    ['First part, second part', 'second part ... First part'],
    [`First part ${'filler '.repeat(200)}second part`, 'First part ... second part'],
    ['a b c d e f g h i', 'a ... b ... c ... d ... e ... f ... g ... h'],
    ...['', ' ', '...', 'the', '. , . , . , . , .', '&nbsp;&nbsp;'].map((quote) => [
      'the . , . , . , . , . ...',
      quote,
    ]),
  ])('does not find (%#)', (source, quote) => {
    expect(findQuote(source, quote)).toBeUndefined();
  });

  const word = fc.constantFrom(
    'alpha',
    'R&D',
    'café',
    '電池の規則',
    'カタカナ',
    '한국어',
    '👩‍🔬🚀',
    '$12m',
    "it's",
    'مرحبا',
    '𠮷野家',
  );
  const words = (minLength) => fc.array(word, { minLength, maxLength: 20 });
  const space = fc.constantFrom(' ', '\r\n', '  ', '\t', '&nbsp;', '\u3000');

  it('finds any run of words, however it was spaced, encoded or shortened', () => {
    const property = fc.property(
      words(0),
      words(8),
      words(0),
      space,
      fc.boolean(),
      (before, middle, after, gap, shorten) => {
        const kept = shorten ? [...middle.slice(0, 3), '…', ...middle.slice(-3), '...'] : middle;
        const quote = kept.map((each) => each.replace('&', '&amp;').normalize('NFD')).join(gap);
        const passage = findQuote([...before, ...middle, ...after].join(' '), quote)?.passage;
        expect(passage.startsWith(middle[0]) && passage.endsWith(middle.at(-1))).toBe(true);
      },
    );
    fc.assert(property, { seed: 14, numRuns: 500 });
  });

  it('never finds a quote with a word that the source lacks', () => {
    const property = fc.property(
      words(5),
      fc.nat(),
      fc.constantFrom('not', '$120m', '不', '🔥'),
      (all, at, added) => {
        expect(findQuote(all.join(' '), all.toSpliced(at % all.length, 0, added).join(' '))).toBeUndefined();
      },
    );
    fc.assert(property, { seed: 14, numRuns: 500 });
  });

  it.each(['[', '](', '<b ', '- ', ' ', '-', 'a-', '|'])('ends on markup that never closes: %j', (unit) => {
    expect(findQuote(`${unit.repeat(50_000)} the **last** words`, 'last words')).toBeDefined();
  });

  it('ends on text that repeats itself, where a quadratic search would not', () => {
    expect(findQuote('a'.repeat(400_000), `${'a'.repeat(100_000)}b${'a'.repeat(100_000)}`)).toBeUndefined();
  });
});
