import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { needsAttention } from '../src/render/attention.js';
import { distinctFileNames } from '../src/render/file-names.js';
import { renderReport } from '../src/render/html/page.js';
import { attempt, ordinaryJobs, reportJob, reportOf, troubledJobs } from './fixtures/reports.js';
import { scratchFile } from './fixtures/scratch-files.js';
import { chromiumPath, openBrowser } from './support/browser.js';

describe('what needs attention', () => {
  const keysOf = (jobs) => needsAttention(jobs).map(({ job }) => job.key);

  it('is nothing in an ordinary night, or one that is still running', () => {
    expect(keysOf([...ordinaryJobs(200), reportJob('live', { status: 'running' })])).toEqual([]);
  });

  it('lists each job once, the most urgent first, with its command', () => {
    const entries = needsAttention([...troubledJobs(), ...ordinaryJobs(6)], 'longhaul resume night');
    expect(entries.map(({ job, why, command }) => [job.key, why, command])).toEqual([
      ['broken', 'Failed (authentication): The API key was refused.', 'longhaul resume night-broken'],
      [
        'runaway',
        expect.stringMatching(/limit of continuations.*Took 12.*\$2.90/),
        'longhaul resume night-runaway',
      ],
      ['declined', expect.stringContaining('declined'), 'longhaul show night-declined'],
      ['late', expect.stringContaining('2 jobs never started'), 'longhaul resume night'],
      ['gaps', expect.stringContaining('1 lookup failed (url_not_accessible)'), 'longhaul show night-gaps'],
    ]);
  });

  it('finds several outliers that would hide each other in a mean', () => {
    const costly = ['a', 'b', 'c'].map((key) => reportJob(key, { costUsd: 5 }));
    expect(keysOf([...ordinaryJobs(7), ...costly])).toEqual(['a', 'b', 'c']);
  });

  it('takes no small difference for an outlier when all other jobs are alike', () => {
    const alike = Array.from({ length: 9 }, (_, n) => reportJob(`${n}`, { continuations: 0, costUsd: 0.01 }));
    expect(keysOf([...alike, reportJob('a', { continuations: 3, costUsd: 0.05 })])).toEqual([]);
  });
});

describe('file names', () => {
  it.each([
    [
      ['report.csv', '電池.md', 'Zürich', 'a.partial.md'],
      ['report.csv', '電池.md', 'Zürich', 'a.partial.md'],
    ],
    [
      ['a.md', 'A.md', 'a-2.md'],
      ['a.md', 'A-3.md', 'a-2.md'],
    ],
    [
      ['é', 'e\u0301', 'straße', 'STRASSE'],
      ['é', 'é-2', 'straße', 'STRASSE-2'],
    ],
    [
      ['a/b', 'a_b', '.env', '..', '-rf'],
      ['a_b-2', 'a_b', 'file.env', '_', 'rf'],
    ],
    [
      ['CON', 'nul.tar.gz', 'a. '],
      ['CON_', 'nul_.tar.gz', 'a'],
    ],
    [
      ['a', 'a.partial'],
      ['a', 'a_partial'],
    ],
    [
      ['a.partial.md', 'a.partial.md'],
      ['a.partial.md', 'a-2.partial.md'],
    ],
  ])('for %j are %j', (names, expected) => {
    expect(distinctFileNames(names)).toEqual(expected);
  });

  it('keep their extension when they are cut', () => {
    expect(distinctFileNames([`${'電'.repeat(300)}.partial.md`])).toEqual([`${'電'.repeat(50)}.partial.md`]);
  });

  it('are safe and distinct for any names, also with an ending added', () => {
    const piece = fc.oneof(
      fc.constantFrom('a', 'A', '.', '/', '\\', ' ', '-2', '.partial', '.md'),
      fc.string({ unit: 'binary' }),
    );
    const name = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(''));
    fc.assert(
      fc.property(fc.array(name), (names) => {
        const safe = distinctFileNames(names);
        const files = safe.flatMap((stem) => [`${stem}.md`, `${stem}.partial.md`]);
        expect(new Set(files.map((file) => file.normalize('NFD').toLowerCase())).size).toBe(names.length * 2);
        for (const file of safe) expect(file).not.toMatch(/^$|^[.\s-]|[.\s]$|[<>:"/\\|?*\p{Cc}]/u);
        for (const file of files) expect(Buffer.byteLength(file.normalize('NFD'))).toBeLessThan(256);
      }),
    );
  });
});

if (!chromiumPath) console.warn('Chromium is not on PATH, so the report is not tested in a browser.');

describe.skipIf(!chromiumPath)('the report in Chromium', { timeout: 60_000 }, () => {
  let browser;
  beforeAll(async () => {
    browser = await openBrowser();
  }, 60_000);
  afterAll(() => browser?.close());

  async function open(report, options = {}) {
    const page = await browser.newPage({ viewport: { width: 375, height: 800 }, offline: true, ...options });
    onTestFinished(() => page.close());
    const url = pathToFileURL(scratchFile('report.html', renderReport(report))).href;
    const noise = [];
    page.on('request', (request) => request.url() === url || noise.push(request.url()));
    page.on('console', (message) => noise.push(message.text()));
    await page.goto(url);
    return { page, noise };
  }
  const expandAll = (page) =>
    page.$$eval('details', (all) => all.forEach((details) => (details.open = true)));
  const pageWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth);

  function reportFullOf(text, markdown) {
    const options = {
      id: text,
      title: text,
      query: text,
      text: markdown,
      result: {
        warnings: [text],
        output: { text },
        error: text,
        message: text,
        files: [{ name: text, bytes: 1 }],
      },
      details: {
        model: text,
        url: `javascript:${text}`,
        failedLookups: [{ query: text, errorCode: text }],
        attempts: [attempt('lost', 50, text)],
      },
    };
    const jobs = [
      'completed',
      'failed',
      'aborted',
      'refused',
      'needs_approval',
      'interrupted',
      'not_started',
    ].map((status) => reportJob(text, { ...options, status, reason: text }));
    const url = `http://127.0.0.1/${text}`;
    return reportOf(jobs, { id: text, title: text, status: text, warnings: [text], nextCommand: text, url });
  }

  it('shows hostile text as text, and requests nothing', async () => {
    const html = `"'></title></pre><img src="http://127.0.0.1:9/a"><script>document.title=1</script>`;
    const markdown = [
      html,
      '![picture](http://127.0.0.1:9/b) [run](javascript:alert(1)) [file](file:///a) [near](//127.0.0.1/c)',
      '<data:text/html,a> [![nested](data:image/png;base64,AA)](#jobs)',
      '# Needs attention',
      '```"><img src=x>\ncode\n```',
    ].join('\n\n');
    const { page, noise } = await open(reportFullOf(html, markdown));
    await expandAll(page);

    expect(await page.locator('img, script, iframe, link, object, form, [style]').count()).toBe(0);
    expect(await page.locator('.answer p').first().textContent()).toBe(html);
    expect(await page.locator('h1').count()).toBe(1);
    const links = await page.$$eval('a', (all) => all.map((a) => `${a.getAttribute('href')} ${a.rel}`));
    expect(links.filter((link) => !/^(#job-\d+ |http:\/\/127.* noreferrer)$/.test(link))).toEqual([]);
    expect(noise).toEqual([]);
  });

  it('has a policy that stops a script, should one ever get in', async () => {
    const { page } = await open(reportOf(ordinaryJobs(1)));
    await expect(page.addScriptTag({ content: 'document.title = "ran"' })).rejects.toThrow(
      /Content Security/,
    );
  });

  it('fits a phone, however long its words, tables and code are', async () => {
    const word = 'W'.repeat(200);
    const markdown = `${word}\n\n    ${word}\n\n${'|column'.repeat(30)}|\n${'|-'.repeat(30)}|\n\n${'> '.repeat(18)}a`;
    const { page } = await open(reportFullOf(word, markdown));
    await expandAll(page);
    expect(await pageWidth(page)).toBe(375);
  });

  it('leads from what needs attention to the marked, unfinished text, without JavaScript', async () => {
    const { page } = await open(reportOf(troubledJobs()), { javaScriptEnabled: false });
    expect(await page.locator('h2').allTextContents()).toEqual(['Needs attention 5', 'Totals', 'Jobs 6']);
    expect(await page.locator('.unfinished').isVisible()).toBe(false);
    await page.locator('#attention a', { hasText: 'runaway' }).click();
    await page.locator('#job-2 .unfinished').waitFor();
    expect(await page.locator('#job-2 .mark').first().innerText()).toMatch(/^Unfinished/);
    expect(await page.locator('#job-2 .answer').count()).toBe(0);
  });

  it('links web sources and the Temporal UI, and only names attachments', async () => {
    const { page } = await open(
      reportOf([reportJob('a', { result: { output: { score: 0 } } })], { kind: 'run' }),
    );
    expect(await page.locator('article a').allInnerTexts()).toEqual(['Open in Temporal', '[1]', 'The rules']);
    expect(await page.locator('.answer').innerText()).toMatch(/audit\[2\]\.[^]*\nnotes\.txt$/);
    expect(JSON.parse(await page.locator('article pre').innerText())).toEqual({ score: 0 });
  });

  it('puts failed attempts between the segments, with repeats as one row', async () => {
    const { page } = await open(reportOf(troubledJobs().slice(0, 1)));
    expect(await page.locator('.timeline li > :first-child').allInnerTexts()).toEqual([
      '1. pause_turn',
      'Rejected attempt × 2',
      'Lost attempt',
      '2. pause_turn',
      '3. end_turn',
    ]);
  });

  it('adds up the totals and says when the budget was passed', async () => {
    const { page } = await open(reportOf([reportJob('a'), reportJob('b')], { budgetUsd: 0.5 }));
    const values = await page.locator('.value').allInnerTexts();
    expect(values).toEqual(['$0.80', '2', '65.4K', '12', '60%', '0']);
    expect(await page.locator('#totals').innerText()).toMatch(
      /\$0.30 over the budget of \$0.50[^]*saved \$0.50/,
    );
  });

  it('follows the light or dark setting', async () => {
    const { page } = await open(reportOf(ordinaryJobs(1)));
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    expect(await background()).toBe('rgb(246, 245, 241)');
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await background()).toBe('rgb(19, 21, 25)');
  });

  it.each([1, 12, 200, 10_000])('draws readable charts and lists every job of %i', async (count) => {
    const jobs = [...ordinaryJobs(count - 1), reportJob('costly', { costUsd: 40, continuations: 50 })];
    const { page, noise } = await open(reportOf(jobs));
    const labels = await page.$$eval('.plot text', (all) =>
      all.map((text) => text.getBoundingClientRect().toJSON()),
    );
    const overlap = (a, b) =>
      a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

    expect(await page.locator('.chart').count()).toBe(2);
    expect(await page.locator('.chart rect').count()).toBeLessThan(110);
    expect(labels.filter((a) => labels.some((b) => overlap(a, b)))).toEqual([]);
    expect(await page.locator('.job-row').count()).toBe(count);
    expect(await page.locator('.answer').count()).toBe(Math.min(count, 1000));
    expect(await page.locator(`#job-${count} .answer`).count()).toBe(1);
    expect(await pageWidth(page)).toBe(375);
    expect(noise).toEqual([]);
  });

  it('describes a batch in which nothing has started', async () => {
    const { page } = await open(reportOf(troubledJobs().slice(4), { budgetUsd: 0 }));
    expect(await page.locator('h1').innerText()).toBe('0 of 2 jobs completed');
    expect(await page.content()).not.toMatch(/NaN|Infinity|undefined|null/);
  });
});
