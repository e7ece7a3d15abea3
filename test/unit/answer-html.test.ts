import { describe, expect, it } from 'vitest';
import { askedIn, followUpPrompt } from '../../src/tasks/follow-up.js';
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
    ['Siemens Energy AG ירדה', '<p dir="rtl">'],
    ['It was sold to a rival. Acme נרכשה השנה. That is all.', 'rival. \u2067Acme נרכשה השנה.\u2069 That'],
    [
      'The filing of last year says: **Acme** בע"מ נרכשה',
      '<strong>\u2067Acme</strong> בע&quot;מ נרכשה\u2069<',
    ],
    ['It says “Acme נרכשה” and no more than that.', '“\u2067Acme נרכשה\u2069”'],
    [
      'It has a new owner, as of this year. It is אוניברסיטת בן גוריון.',
      'year. It is אוניברסיטת בן גוריון.<',
    ],
    ['https://example.com/aを参照。**次**', '>https://example.com/a</a>を参照。<strong>次'],
    ['詳細はhttps://example.com/a参照。', '>https://example.com/a</a>参照。'],
    ['https://example.com/wiki/電池、など', '>https://example.com/wiki/電池</a>、など'],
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
    expect(html).toMatch(/<pre class="as-written">[^]*The &lt;end&gt;\.<\/span><button[^>]*>\[1\]/);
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
    expect(html).toMatch(
      /Use list\[1\] <span class=.claim live.>same<.*>First<.* and <span class=.claim live.>same<.*>Second</,
    );
  });

  const marked = (html, pattern) =>
    Array.from(html.matchAll(pattern), ([, words]) => words)
      .join('')
      .trim();
  const CLAIM = /<span class="claim \w+">([^<]*)/g;
  it.each([
    ['Sales doubled, and ', 'it has 77 staff.', 'it has 77 staff.'],
    ['It has staff. ', 'It has staff', 'It has staff'],
    ['It raised ', '$12m from **R&D** [funds](https://example.com/x)', '$12m from R&amp;D funds'],
    ['Intro\n\n', '- one\n- two', 'onetwo'],
    ['売上は倍増し、', '従業員は77人。', '従業員は77人。'],
  ])('underlines no more than the cited stretch of %j + %j', (uncited, cited, shown) => {
    expect(
      marked(htmlOf(text(uncited), text(cited, [RULES]), text(' And so on.')).split('note key')[0], CLAIM),
    ).toBe(shown);
  });

  it('marks the figures that cite nothing, and no others', () => {
    const html = htmlOf(
      text('CO2 fell 12% and '),
      text('it has 12 sites', [RULES]),
      text(', for 1,500 people.'),
    );
    expect(marked(html, /<mark class="uncited" [^>]*>([^<]*)/g)).toBe('12%1,500');
  });

  it("lists where a deep run's money went", () => {
    const side = (task, label, costUsd, status = 'completed') => ({
      id: label,
      task,
      label,
      costUsd,
      status,
    });
    const sideRuns = [
      side('plan', 'Plan the research', 0.02),
      side('branches', 'Branch 1', 0.3),
      side('branches', 'Branch 2', 0.4),
      side('write', 'Write the report', 0.1, 'failed'),
      side('check', 'Read a page', 0.01),
      side('check', 'Check 3 claims', 0.02),
    ];
    const html = jobHtml(
      reportJob('a', { details: { sideRuns, branches: [{ id: 'Branch 2', question: 'Why?' }] } }),
      1,
    );
    expect(html.replace(/<[^>]*>/g, ' ').replace(/\s+/g, ' ')).toContain(
      'Plan the research completed $0.02 Branch 1 completed $0.30 Branch 2 Why? completed $0.40 Write the report failed $0.10 Check, in 2 runs completed $0.03',
    );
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

it("takes the user's own words for a follow-up's question", () => {
  const question = 'Since when?\n\n(In 2026.)';
  expect(askedIn(followUpPrompt(question, '2026-03-02', 'A write-up.'))).toBe(question);
});
