import { describe, expect, it } from 'vitest';
import { jobHtml } from '../../src/render/html/job.js';
import { renderMarkdown } from '../../src/render/html/markdown.js';
import { blocks } from '../../src/testing/blocks.js';
import { reportJob, RULES, written } from '../fixtures/reports.js';

const { text } = blocks;
const htmlOf = (...content) => jobHtml(reportJob('a', { result: written(content) }), 1);

describe('an answer in the report', () => {
  it.each([
    ['これは**「電池」**は', '<strong>「電池」</strong>'],
    ['Tesla شركة سيارات كهربائية', '<p dir="rtl">'],
    ['- BYD شركة صينية\n- CATL شركة بطاريات', '<ul dir="rtl">'],
    ['سلام is a word for peace', '<p dir="ltr">'],
    ['See https://example.com/a.', '<a href="https://example.com/a" target="_blank" rel="noreferrer">'],
    ['Edit notes.md today', '>Edit notes.md today<'],
  ])('shows %j with %s', (markdown, html) => {
    expect(renderMarkdown(markdown)).toContain(html);
  });

  it.each([
    ['a list 60 deep', Array.from({ length: 60 }, (_, n) => `${'  '.repeat(n)}- item`).join('\n')],
    ['quotations 500 deep', `${'> '.repeat(500)}quote`],
    ['sparse tables', `${'|a'.repeat(250)}|\n${'|-'.repeat(250)}|\n${'b\n'.repeat(250)}\n`.repeat(40)],
    [
      'one long address used often',
      `[a]: https://example.com/${'x'.repeat(30_000)}\n\n${'[a] '.repeat(5000)}`,
    ],
  ])('is shown as written, with its references, when it has %s', (_, hard) => {
    const html = htmlOf(text(`${hard}\n\n`), text('The <end>.', [RULES]));
    expect(html).toMatch(/<pre class="as-written">[^]*The &lt;end&gt;\.<button[^>]*>\[1\]/);
    expect(html.length).toBeLessThan(5 * hard.length + 5000);
  });

  it('gives each claim its own passage, and takes no look-alike for a reference', () => {
    const cite = (quote) => [{ url: 'kb://1', title: 'Wiki', quote }];
    const html = htmlOf(
      text('Use list[1] '),
      text('same', cite('First')),
      text(' and '),
      text('same', cite('Second')),
    );
    expect(html).toMatch(/Use list\[1\] same<span><button.*>First<.* and same<span><button.*>Second</);
  });

  it('prints an output once', () => {
    const html = jobHtml(
      reportJob('a', { text: '{"price":31415}', result: { output: { price: 31415 } } }),
      1,
    );
    expect(html.match(/31415/g)).toHaveLength(1);
  });

  it('calls a write-up a write-up', () => {
    expect(jobHtml(reportJob('a', { status: 'aborted', result: { writeUp: true } }), 1)).toContain(
      '>Write-up: ',
    );
  });
});
