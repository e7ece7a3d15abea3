import { describe, expect, it } from 'vitest';
import { claimsOf } from '../../src/evidence/claims.js';
import { storedSourcesOf } from '../../src/evidence/stored-sources.js';
import { passageUrl } from '../../src/render/links.js';
import { evidenceMarkdown } from '../../src/render/markdown/answer.js';
import { blocks } from '../../src/testing/blocks.js';
import { foldedRun, resultFrom } from '../fixtures/runs.js';

const { text, fetch, search, toolUse } = blocks;
const [a, b] = ['a', 'b'].map((name) => ({ url: `https://example.com/${name}`, title: `Page ${name}` }));
const resultOf = (content, options) => resultFrom(foldedRun([{ content }], options));
const urlsOf = ({ claims }) => claims.flatMap(({ evidence }) => evidence.map(({ url }) => url));
const attachment = (title, data) => ({ type: 'document', title, source: { type: 'text', data } });
const pdf = Buffer.from('%PDF-1.7');

describe('claims', () => {
  it('keep the quote of every kind of citation, and the page of a PDF', () => {
    const found = {
      type: 'search_result',
      source: 'kb://1',
      title: 'Wiki',
      content: [text('Founded in 1993.')],
    };
    const content = [
      fetch(a.url, { title: a.title, text: 'Intro. It raised $12m. End.' }),
      fetch(b.url, { pdf }),
      text('One', [{ ...a, quote: 'R&amp;D grew' }]),
      text(' two', [{ document: 1, title: a.title, quote: 'It raised $12m. ' }]),
      text(' three', [{ document: 0, title: 'notes.md', quote: 'My notes' }]),
      text(
        ' four',
        [7, 31].map((page) => ({ document: 2, page, quote: `On ${page}` })),
      ),
      text(' five', [{ searchResult: 0, url: 'kb://1', title: 'Wiki', quote: 'Founded in 1993.' }]),
    ];
    const run = foldedRun(
      [{ content: [toolUse('wiki', {})], stop: 'tool_use', toolOutput: [found] }, { content }],
      {
        opening: [attachment('notes.md', 'My notes')],
      },
    );
    const { claims, markdown } = resultFrom(run);
    expect(claims.map(({ evidence }) => evidence)).toEqual([
      [{ ...a, quote: 'R&D grew' }],
      [{ ...a, quote: 'It raised $12m.' }],
      [{ url: 'attachment:notes.md', title: 'notes.md', quote: 'My notes' }],
      [7, 31].map((page) => ({ url: b.url, title: b.url, quote: `On ${page}`, page })),
      [{ url: 'kb://1', title: 'Wiki', quote: 'Founded in 1993.' }],
    ]);
    expect(claims[1]).toEqual({ text: 'two', evidence: expect.any(Array), verdict: null });
    expect(markdown).toContain(
      `three[2] four[[3, p. 7]](<${b.url}#page=7>)[[3, p. 31]](<${b.url}#page=31>) five[4]`,
    );
    expect([...storedSourcesOf(run)].map(([url, source]) => [url, source.text ?? source.pdf.length])).toEqual(
      [
        ['attachment:notes.md', 'My notes'],
        [a.url, 'Intro. It raised $12m. End.'],
        [b.url, 8],
        ['kb://1', 'Founded in 1993.'],
      ],
    );
  });

  it.each(['Annual report', undefined])('lead to the right one of two pages titled %s', (title) => {
    const pages = [
      fetch(a.url, { title, text: 'Sales rose. See notes.' }),
      fetch(b.url, { title, text: 'Sales fell. See notes.' }),
    ];
    const cite = (document, quote) => text('It. ', [{ document, title, quote }]);
    const result = resultOf([
      ...pages,
      cite(0, 'Sales rose.'),
      cite(1, 'See notes.'),
      cite(1, 'Sales\nrose.'),
      cite(5, 'See notes.'),
      cite(0, 'Nowhere.'),
    ]);
    expect(urlsOf(result)).toEqual([a.url, b.url, a.url, null, null]);
    expect(result.markdown).toContain('It.[source unknown]');
    expect(result.warnings).toEqual([expect.stringContaining('source of 2 quotes is unknown')]);
  });

  it('tell two PDFs of one title apart by position, unless the count is in doubt', () => {
    const rest = [fetch(a.url, { pdf }), fetch(b.url, { pdf }), text('It.', [{ document: 1, page: 2 }])];
    expect(urlsOf(resultOf(rest))).toEqual([b.url]);
    expect(urlsOf(resultOf([fetch('https://example.com/gone', { error: 'unavailable' }), ...rest]))).toEqual([
      null,
    ]);
  });

  it('tell two attachments of one name apart', () => {
    const opening = [attachment('a.md', 'First'), attachment('a.md', 'Second')];
    const result = resultOf(
      ['First', 'Second'].map((word, document) => text(word, [{ document, title: 'a.md' }])),
      { opening },
    );
    expect(urlsOf(result)).toEqual(['attachment:a.md', 'attachment:a.md (document 2)']);
  });

  it('are numbered in reading order, but a run of format 1 keeps its numbers', () => {
    const content = [fetch(b.url, b), text('Yes.', [a])];
    const sources = [
      { ...a, cited: true },
      { ...b, cited: false },
    ];
    expect(resultOf(content).sources).toEqual(sources);
    expect(resultOf(content).markdown).toMatch(/\n2\. \[Page b\].* \(consulted, not cited\)$/);
    expect(resultOf(content, { job: { references: undefined } }).sources).toEqual(sources.toReversed());
  });

  it('come with their sentence', () => {
    const content = [
      text('First. Acme Inc. has '),
      text('raised $1.5m', [a]),
      text(' so far. '),
      text('Whole.', [a]),
      text(' Last.\n前。売上は'),
      text('増えた', [a]),
      text('。後。'),
    ];
    expect(claimsOf(foldedRun([{ content }])).map(({ context }) => context)).toEqual([
      'Acme Inc. has raised $1.5m so far.',
      'Whole.',
      '売上は増えた。',
    ]);
  });

  it('are kept in a write-up', () => {
    const run = foldedRun([
      { content: [text('Looking.', [b]), fetch(a.url, { text: 'Sales rose.' })], stop: 'pause_turn' },
      { content: [text('Up.', [{ document: 0, quote: 'Sales rose.' }])], ask: 'wrap_up' },
    ]);
    const result = resultFrom(run, { ending: { status: 'aborted', reason: 'max_cost' } });
    expect(result).toMatchObject({ writeUp: true, partial: 'Up.', claims: [{ evidence: [{ url: a.url }] }] });
    expect(result.partialMarkdown).toMatch(/^Up\.\[\[1\]\]/);
  });

  it('show their verdicts, and warn of any but supported', () => {
    const run = foldedRun([
      {
        content: ['A.', ' B.', ' C.', ' D.'].map((claim) => text(claim, [{ url: 'kb://1', title: 'Wiki' }])),
      },
    ]);
    const verdicts = [
      { verdict: 'supported', passage: 'A indeed' },
      { verdict: 'contradicted', passage: 'Not *B*' },
      { verdict: 'unsupported' },
      { verdict: 'unchecked', note: 'The page was cut.' },
    ];
    const result = resultFrom(run, { verdicts, notes: [{ kind: 'text', text: 'More.' }] });
    expect(result).toMatchObject({ answer: 'A. B. C. D.', claims: verdicts });
    expect(result.markdown).toMatch(
      /^A.\[1\] B.\[1\] \(contradicted\) C.\[1\] \(unsupported\) D.\[1\] \(unchecked\)\n/,
    );
    expect(result.warnings).toEqual([
      'Claim 2, "B", is contradicted. The source says: "Not *B*"',
      'Claim 3, "C", is unsupported: its source does not say so.',
      '1 claim is unchecked. The page was cut.',
      'More.',
    ]);
    expect(evidenceMarkdown(result)).toMatch(
      /1 of 4 claims supported[^]*\*\*contradicted\*\* by “Not \\\*B\\\*”/,
    );
  });
});

it('a stored page has its date, and counts as cut when it comes near the limit of a fetch', () => {
  const content = [
    fetch(a.url, { text: 'Short.', retrievedAt: '2026-01-02' }),
    fetch(b.url, { text: 'word '.repeat(60) }),
  ];
  const stored = storedSourcesOf(foldedRun([{ content }], { tools: [{ max_content_tokens: 100 }] }));
  expect([...stored.values()]).toMatchObject([
    { retrievedAt: '2026-01-02', mayBeCut: false },
    { mayBeCut: true },
  ]);
});

it('a run warns of failed searches, and of searches that left no citation', () => {
  expect(resultOf([search('q', { error: 'too_many_requests' }), text('From memory.')]).warnings).toEqual([
    '1 lookup failed (too_many_requests), so the answer may have gaps.',
  ]);
  expect(resultOf([search('q'), text('Uncited.')]).warnings).toEqual([
    expect.stringContaining('cites nothing'),
  ]);
  expect(resultOf([search('q'), text('Cited.', [a])]).warnings).toEqual([]);
});

it('a link to a passage holds whole words of the quote', () => {
  expect(passageUrl({ ...a, quote: '... A well-run firm, this mon...' })).toBe(
    `${a.url}#:~:text=A%20well%2Drun%20firm%2C%20this`,
  );
  expect(passageUrl({ url: 'javascript:alert(1)', quote: 'Words' })).toBeUndefined();
});
