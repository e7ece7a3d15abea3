import { expect, it } from 'vitest';
import { evidenceMarkdown } from '../../src/render/markdown/answer.js';
import { supportOf } from '../../src/render/support.js';
import { foldedRun, resultFrom } from '../fixtures/runs.js';

const citation = {
  type: 'web_search_result_location',
  url: 'https://example.com',
  title: 'A',
  cited_text: 'q',
};
/** Text in double brackets is cited. */
const resultOf = (text, additions) =>
  resultFrom(
    foldedRun([
      {
        content: text
          .split(/\[\[|\]\]/)
          .map((part, index) => ({ type: 'text', text: part, citations: index % 2 ? [citation] : null })),
      },
    ]),
    additions,
  );

it.each([
  ['[[It has 44 staff.]] It raised $12m. It is small. Forty left.', ['It raised $12m.', 'Forty left.']],
  ['It has [[44 staff]] in all. Since 2019 it has [[grown]].', ['Since 2019 it has grown.']],
  ['1. First\n2. It has 3 plants\n- Up 4.5%\n\n## 3. More', ['It has 3 plants', 'Up 4.5%']],
  ['| A | [[12]] |\n|---|---|\n| B | 13 |', ['| B | 13 |']],
  ['[[社員は44人です。]]売上は1,200万円です。小さい会社です。', ['売上は1,200万円です。']],
  ['One of the CO2 makers, at https://example.com/2024.\n```\nport = 80\n```\n', []],
])('the uncited statements of %j', (text, uncited) => {
  expect(resultOf(text).uncited).toEqual(uncited);
});

it('their count stands beside the verdicts, and the evidence lists them', () => {
  const result = resultOf('[[It is small.]] It has 44 staff.', { verdicts: [{ verdict: 'supported' }] });
  expect(supportOf(result)).toBe('1 of 1 claim supported, 1 uncited statement');
  expect(evidenceMarkdown(result)).toContain('cite nothing:\n\n- “It has 44 staff.”');
});
