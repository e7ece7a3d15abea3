import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { describe, expect, it } from 'vitest';
import { placeMarks } from '../../src/render/markdown/place-marks.js';

const MARK = '[[1]](<https://example.com/mark>)';
const place = (text) => placeMarks(text.replace('^', ''), [{ at: text.indexOf('^'), text: '[1]' }]);

describe('a reference', () => {
  it.each([
    ['|a|b|\n|-|-|\n| 1 | 2 |^\n| 3 | 4 |', '|a|b|\n|-|-|\n| 1 | 2[1] |\n| 3 | 4 |'],
    ['|a|b|\n|-|-|^\n|1|2|', '|a|b[1]|\n|-|-|\n|1|2|'],
    ['```\ncode\n```^\nNext', '```\ncode\n```\n[1]\n\nNext'],
    ['- ```js\n  co^de', '- ```js\n  code\n  ```\n  [1]'],
    ['Run `npm^ ci` now', 'Run `npm ci`[1] now'],
    ['See https://example.com/a^', 'See https://example.com/a [1]'],
    ['Title\n===^', 'Title[1]\n==='],
    ['One\n\n-^ two', 'One[1]\n\n- two'],
  ])('in %j gives %j', (text, expected) => {
    expect(place(text)).toBe(expected);
  });

  it('stays visible and leaves the blocks whole, wherever it falls and wherever the text is cut', () => {
    const block = fc.constantFrom(
      'Plain words! And `some code` with [a link](https://example.com/a_(b)).',
      '売上は😀増えた。\\* R&amp;D\\\nnext line',
      '## Heading ##',
      'Title\n---',
      '***',
      '| a | b |\n|---|--:|\n| 1 | `x` |\n| \\| | |\n| 1 | 2 | extra |',
      'a | b\n-|-\n1 | 2',
      '```js\nlet a;\n\nlet b;\n```',
      '````\n```\n````',
      '~~~\ncode\n~~~\n2. after',
      'Before\n\n    indented\n    code',
      '- one\n- two\n  1. deep\n\n     ```\n     code\n     ```\n- three',
      '> quote\n> ```\n> code\n> ```\n> | a |\n> |---|\n> | 1 |',
    );
    const markdown = new MarkdownIt();
    const shape = (text) =>
      markdown
        .parse(text, {})
        .filter(({ type }) => !/^(paragraph|inline)/.test(type))
        .map(({ type, content }) => type + content.trimEnd());
    const property = fc.property(
      fc.array(block, { minLength: 1, maxLength: 5 }),
      fc.array(fc.nat(999), { maxLength: 6 }),
      fc.nat(60),
      (parts, places, cut) => {
        const whole = parts.join('\n\n');
        const text = whole.slice(0, Math.max(1, whole.length - cut)).trimEnd();
        const marks = places
          .map((at) => ({ at: 1 + (at % text.length), text: MARK }))
          .sort((a, b) => a.at - b.at);
        const placed = `${placeMarks(text, marks)}\n\n# End`;
        const html = markdown.render(placed);
        expect(html.split('<a href="https://example.com/mark">[1]</a>').length - 1).toBe(marks.length);
        expect(html).toMatch(/<h1>End<\/h1>\n$/);
        expect(shape(placed).slice(0, -2)).toEqual(shape(text));
      },
    );
    fc.assert(property, { seed: 13, numRuns: 2000 });
  });
});
